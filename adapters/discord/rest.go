package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

const (
	// patience bounds a handshake or a write to the socket, and requestTimeout a REST call.
	patience       = 20 * time.Second
	requestTimeout = time.Minute

	tokenAdvice = "copy a new one from Bot > Reset Token at https://discord.com/developers/applications"
)

var errToken = fmt.Errorf("%w: Discord rejected the bot token; %s", chat.ErrMisconfigured, tokenAdvice)

// rest calls the HTTP API. It never retries and never sleeps.
type rest struct {
	api       *discordgo.Session
	base      string
	allowance allowance

	mu sync.Mutex
	// spent holds, for each route with no requests left, when it has some again.
	spent map[string]time.Time
}

func newREST(origin *url.URL, token string, client *http.Client) (*rest, error) {
	api, err := discordgo.New("Bot " + token)
	if err != nil {
		return nil, err
	}
	api.Client, api.MaxRestRetries, api.ShouldRetryOnRateLimit = client, 0, false
	api.LogLevel = discordgo.LogError - 1 // Silent.
	return &rest{api: api, base: origin.JoinPath("api", "v"+discordgo.APIVersion).String(), allowance: newAllowance(), spent: map[string]time.Time{}}, nil
}

// path joins segments so that none can be read as several.
func path(segments ...string) string {
	var joined strings.Builder
	for _, segment := range segments {
		joined.WriteString("/" + url.PathEscape(segment))
	}
	return joined.String()
}

func (r *rest) get(ctx context.Context, path string, result any) error {
	return r.do(ctx, http.MethodGet, path, nil, result)
}

// do sends the request and any files, and decodes the answer. Request and result may be nil.
func (r *rest) do(ctx context.Context, method, path string, request, result any, files ...*discordgo.File) error {
	contentType, body, err := encode(request, files)
	if err != nil {
		return err
	}
	route := method + path
	if wait := r.wait(route); wait > 0 {
		return &chat.RateLimitedError{RetryAfter: wait}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// A shared discordgo bucket would sleep past the context, so this one only reads the headers.
	limiter := discordgo.NewRatelimiter()
	bucket := limiter.LockBucket(route)
	r.allowance.spend()
	answer, err := r.api.RequestWithLockedBucket(method, r.base+path, contentType, body, bucket, 0, discordgo.WithContext(ctx))
	r.hold(route, limiter.GetWaitTime(bucket, 1))
	if err != nil {
		r.allowance.note(err)
		return classify(err)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(answer, result)
}

func encode(request any, files []*discordgo.File) (contentType string, body []byte, err error) {
	if len(files) > 0 {
		return discordgo.MultipartBodyWithJSON(request, files)
	}
	if request != nil {
		body, err = json.Marshal(request)
	}
	return "application/json", body, err
}

func (r *rest) wait(route string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Until(r.spent[route])
}

func (r *rest) hold(route string, wait time.Duration) {
	if wait <= 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(r.spent, func(_ string, until time.Time) bool { return until.Before(now) })
	r.spent[route] = now.Add(wait)
}

// refusal is Discord's final word on a request.
type refusal struct{ discordgo.APIErrorMessage }

func (r *refusal) Error() string { return fmt.Sprintf("refused: %s (code %d)", r.Message, r.Code) }

func (r *refusal) Unwrap() error {
	if r.Code == discordgo.ErrCodeMissingAccess {
		return chat.ErrRemoved
	}
	return chat.ErrUndeliverable
}

// refused reports whether err is a refusal with this code.
func refused(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// classify puts an error in the contract's terms and drops its URL, which may hold an interaction's token.
func classify(err error) error {
	if limited, ok := errors.AsType[*discordgo.RateLimitError](err); ok {
		return &chat.RateLimitedError{RetryAfter: limited.RetryAfter}
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return transport.Err
	}
	failed, ok := errors.AsType[*discordgo.RESTError](err)
	if !ok {
		return err
	}
	switch status := failed.Response.StatusCode; {
	case status == http.StatusUnauthorized:
		return errToken
	case status < 500 && failed.Message != nil:
		return &refusal{*failed.Message}
	case status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: too large", chat.ErrUndeliverable)
	default: // An outage, or something in between that is not Discord.
		return fmt.Errorf("HTTP %s", failed.Response.Status)
	}
}
