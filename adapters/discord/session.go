package discord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"deputy/core/chat"
)

const allIntents = discordgo.IntentGuilds | discordgo.IntentGuildMessages |
	discordgo.IntentDirectMessages | discordgo.IntentMessageContent

// Discord resets the token of a bot that identifies 1,000 times in a day. A process has a few Identifies in hand, since each
// outage of the database costs one, and earns another every longestGap. That keeps it below 300; the reserve stops one that keeps restarting.
const (
	longestGap      = 5 * time.Minute
	identifyBurst   = 12
	identifyReserve = 200
)

// errReconnect is a routine end of a connection, after which Listen makes another by itself.
var errReconnect = errors.New("asked to reconnect")

// session is what it takes to carry on where the last connection stopped.
type session struct {
	token   string
	intents discordgo.Intent

	// id is empty when there is nothing to resume.
	id, resumeURL string
	sequence      int64

	// repaid is when all the Identifies so far will have been earned back.
	identified, repaid time.Time
	gap, shortestGap   time.Duration
}

// address returns where to connect, once it is safe to.
func (s *session) address(ctx context.Context, rest *rest) (string, error) {
	if s.id != "" && s.resumeURL != "" {
		return s.resumeURL, nil
	}
	if s.id == "" {
		if err := sleep(ctx, time.Until(s.identified.Add(s.gap))); err != nil {
			return "", err
		}
	}
	var gateway discordgo.GatewayBotResponse
	if err := rest.get(ctx, "/gateway/bot", &gateway); err != nil {
		return "", err
	}
	if limit := gateway.SessionStartLimit; s.id == "" && limit.Remaining <= identifyReserve {
		return "", fmt.Errorf("only %d of today's logins are left and using them up would reset the token: %w",
			limit.Remaining, &chat.RateLimitedError{RetryAfter: time.Duration(limit.ResetAfter) * time.Millisecond})
	}
	return gateway.URL, nil
}

// greet resumes the session if there is one, and otherwise starts one.
func (s *session) greet(socket *socket) error {
	if s.id != "" {
		return socket.write(opResume, struct {
			Token    string `json:"token"`
			ID       string `json:"session_id"`
			Sequence int64  `json:"seq"`
		}{s.token, s.id, s.sequence})
	}
	s.identifying(time.Now())
	type properties struct {
		OS      string `json:"os"`
		Browser string `json:"browser"`
		Device  string `json:"device"`
	}
	return socket.write(opIdentify, struct {
		Token      string           `json:"token"`
		Intents    discordgo.Intent `json:"intents"`
		Properties properties       `json:"properties"`
	}{s.token, s.intents, properties{runtime.GOOS, "deputy", "deputy"}})
}

// identifying notes a new session, and puts off the next one.
func (s *session) identifying(now time.Time) {
	owed := max(s.repaid.Sub(now), 0) + longestGap
	s.identified, s.repaid, s.sequence = now, now.Add(owed), 0
	s.gap = max(owed-(identifyBurst-1)*longestGap, s.shortestGap)
}

// ended acts on the close code in err, if there is one, and returns what it means for Listen.
// See https://discord.com/developers/docs/topics/opcodes-and-status-codes.
func (s *session) ended(err error) error {
	closed, ok := errors.AsType[*websocket.CloseError](err)
	if !ok {
		return err
	}
	switch closed.Code {
	case 4003, 4007, 4009: // Not authenticated, bad sequence, timed out.
		s.id = ""
	case 4004:
		return errToken
	case 4010, 4011:
		return fmt.Errorf("%w: this bot needs sharding, which Deputy lacks; use one that is in under 2,500 servers", chat.ErrMisconfigured)
	case 4012, 4013:
		return fmt.Errorf("%w: Discord refuses this API version or its intents (close %d); upgrade Deputy", chat.ErrMisconfigured, closed.Code)
	case 4014:
		if s.intents&discordgo.IntentMessageContent == 0 {
			return fmt.Errorf("%w: Discord refuses the basic intents; check the bot's page in the Developer Portal", chat.ErrMisconfigured)
		}
		slog.Warn("Discord's Message Content intent is off, so the bot reads only DMs, commands and messages that " +
			"mention it by name: follow-ups in threads, mentions of its role and what others say arrive empty. " +
			"Turn on Bot > Message Content Intent in the Developer Portal and restart.")
		s.id, s.intents = "", s.intents&^discordgo.IntentMessageContent
		return errReconnect
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
