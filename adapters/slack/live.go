package slack

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/slack-go/slack"

	"deputy/core/chat"
)

const (
	workingReaction = "eyes"
	maxStreams      = 10_000
)

// Working adds or removes a reaction. A command has no message to put it on.
func (a *Adapter) Working(ctx context.Context, place chat.Place, message string, on bool) (time.Duration, error) {
	if message == "" {
		return 0, nil
	}
	react := a.api.RemoveReactionContext
	if on {
		react = a.api.AddReactionContext
	}
	err := react(ctx, workingReaction, slack.NewRefToMessage(place.Channel, message))
	return 0, explain("react to a message", except(err, "already_reacted", "no_reaction", "message_not_found"))
}

// Delete removes a message that the bot sent.
func (a *Adapter) Delete(ctx context.Context, place chat.Place, id string) error {
	err := a.afterStream(ctx, place.Channel, id, func() error {
		_, _, err := a.api.DeleteMessageContext(ctx, place.Channel, id)
		return err
	})
	return explain("delete a message", except(err, "message_not_found"))
}

// Stream shows a draft in a thread. Slack can only append, so each version must extend the one before.
func (a *Adapter) Stream(ctx context.Context, id string, draft chat.Draft) (string, error) {
	if draft.Place.Thread == "" {
		return id, fmt.Errorf("slack: %w: only a thread takes a stream", errors.ErrUnsupported)
	}
	text := inert(draft.Markdown)
	if id == "" {
		return a.startStream(ctx, draft, text)
	}
	shown, open := a.streams.take(draft.Place.Channel, id)
	more, extends := strings.CutPrefix(text, shown)
	var err error
	if open && extends && more != "" {
		_, _, err = a.api.AppendStreamContext(ctx, draft.Place.Channel, id, slack.MsgOptionMarkdownText(more))
	}
	_, limited := errors.AsType[*slack.RateLimitedError](err)
	switch {
	case !open:
		return id, fmt.Errorf("slack: %w: what the stream shows is not known", errors.ErrUnsupported)
	case !extends:
		text, err = shown, fmt.Errorf("%w: the text does not extend the stream", errors.ErrUnsupported)
	case limited:
		text = shown
	case err != nil:
		// The text may have arrived, so nothing more can be appended.
		return id, fmt.Errorf("%w: %w", errors.ErrUnsupported, explain("stream", err))
	}
	a.streams.put(draft.Place.Channel, id, text)
	return id, explain("stream", err)
}

func (a *Adapter) startStream(ctx context.Context, draft chat.Draft, text string) (string, error) {
	t, err := a.signedIn(ctx)
	if err != nil {
		return "", err
	}
	options := []slack.MsgOption{inThread(draft.Place)}
	if text != "" {
		options = append(options, slack.MsgOptionMarkdownText(text))
	}
	if !isDirect(draft.Place.Channel) {
		options = append(options, slack.MsgOptionRecipientUserID(draft.For), slack.MsgOptionRecipientTeamID(t.self.TeamID))
	}
	_, id, err := a.api.StartStreamContext(ctx, draft.Place.Channel, options...)
	// Only about 20 streams may start in a minute, which is no reason for anything else to wait.
	if _, limited := errors.AsType[*slack.RateLimitedError](err); limited || refused(err) {
		return "", fmt.Errorf("slack: start a stream: %w: %w", errors.ErrUnsupported, err)
	}
	if err == nil {
		a.streams.put(draft.Place.Channel, id, text)
	}
	return id, explain("start a stream", err)
}

// afterStream changes a message once it has stopped streaming. Of a stream
// that was begun before a restart, only Slack's refusal of the change tells.
func (a *Adapter) afterStream(ctx context.Context, channel, id string, change func() error) error {
	if _, open := a.streams.take(channel, id); !open {
		if err := change(); code(err) != "streaming_state_conflict" {
			return err
		}
	}
	// Slack refuses if the stream has ended by itself, and the change may then go ahead.
	if _, _, err := a.api.StopStreamContext(ctx, channel, id); err != nil && !refused(err) {
		return err
	}
	return change()
}

// streams holds what each open stream shows. To forget one only ends its native streaming.
type streams struct {
	mu    sync.Mutex
	shown map[string]string
}

func (s *streams) put(channel, id, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown == nil || len(s.shown) == maxStreams {
		s.shown = map[string]string{}
	}
	s.shown[key(channel, id)] = text
}

func (s *streams) take(channel, id string) (text string, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text, open = s.shown[key(channel, id)]
	delete(s.shown, key(channel, id))
	return text, open
}

const zeroWidth = "\u200b"

// rule matches every line that could draw a rule or underline a heading, even in a quote or a list.
var rule = regexp.MustCompile(`(?m)^[-*_=+>.)\d \t]*[-*_=][ \t]*$`)

// inert breaks mentions, links, entities, headings and rules with zero-width spaces, since a stream has no switch
// for pings or previews. It never looks ahead, and holds back what could end as a rule, so a longer text extends a shorter.
func inert(markdown string) string {
	markdown = strings.TrimRight(strings.ReplaceAll(markdown, "\r", ""), "-*_= \t")
	var out strings.Builder
	var last rune
	for _, r := range rule.ReplaceAllString(markdown, "${0}"+zeroWidth) {
		// The exceptions keep a table's alignment row whole.
		if r == '#' || strings.ContainsRune("<@&].:", last) && !unicode.IsSpace(r) && (last != ':' || r != '-' && r != '|') {
			out.WriteString(zeroWidth)
		}
		out.WriteRune(r)
		last = r
	}
	return out.String()
}
