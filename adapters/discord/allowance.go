package discord

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"
	"golang.org/x/time/rate"
)

// Discord takes 50 requests a second from a bot, and bans an address at 10,000 invalid ones in ten minutes:
// https://docs.discord.com/developers/topics/rate-limits. Catching up stops short of the first, and at half of the second.
const (
	requestsPerSecond              = 40
	invalidBurst, invalidPerSecond = 2500, 4
	// longestYield leaves the readers a request a second between them, however much is being sent.
	longestYield = maxReaders * time.Second
)

// invalidStatuses are those that count towards the ban.
var invalidStatuses = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}

// allowance counts every request against those limits. Only catching up waits for it, and so gets what the rest leaves.
type allowance struct{ requests, invalid *rate.Limiter }

func newAllowance() allowance {
	return allowance{rate.NewLimiter(requestsPerSecond, 1), rate.NewLimiter(invalidPerSecond, invalidBurst)}
}

// spend counts a request. The debt stays within a second, which is all that Discord remembers.
func (a allowance) spend() {
	if a.requests.Tokens() > -requestsPerSecond {
		a.requests.Reserve()
	}
}

// note counts a request that failed with this error of the library's, if it was invalid.
func (a allowance) note(err error) {
	_, limited := errors.AsType[*discordgo.RateLimitError](err)
	if failed, ok := errors.AsType[*discordgo.RESTError](err); limited || ok && slices.Contains(invalidStatuses, failed.Response.StatusCode) {
		a.invalid.Reserve()
	}
}

// wait returns once the requests so far are paid for. A ban gives no warning, so it is avoided even without pacing.
func (a allowance) wait(ctx context.Context, paced bool) error {
	if err := a.invalid.WaitN(ctx, 0); err != nil || !paced {
		return err
	}
	for began := time.Now(); a.requests.Tokens() < 0 && time.Since(began) < longestYield; {
		if err := a.requests.WaitN(ctx, 0); err != nil {
			return err
		}
	}
	return nil
}
