package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"deputy/core/chat"
)

// span is the messages of a place that lie strictly between two timestamps. An empty one sets no bound.
type span struct {
	chat.Place
	after, before string
}

// timestamp writes a time as a ts. They have one width, so they compare as strings.
func timestamp(t time.Time) string {
	return fmt.Sprintf("%010d.%06d", max(t.Unix(), 0), t.Nanosecond()/1000)
}

type page struct {
	slack.SlackResponse
	Messages []event `json:"messages"`
}

// pager fetches the page at a cursor.
type pager func(ctx context.Context, of span, cursor string) (page, error)

// read returns a span's messages, oldest first: a thread's, root included, or those at a channel's top level.
func read(ctx context.Context, of span, fetch pager) ([]event, error) {
	var all []event
	for cursor := ""; ; {
		p, err := fetch(ctx, of, cursor)
		if err != nil {
			return nil, err
		}
		for _, e := range p.Messages {
			// A thread's root comes whatever the bounds.
			if e.Channel = of.Channel; e.TS > of.after && (of.before == "" || e.TS < of.before) {
				all = append(all, e)
			}
		}
		if cursor = p.ResponseMetadata.Cursor; cursor == "" {
			return inOrder(all), nil
		}
	}
}

func inOrder(events []event) []event {
	slices.SortFunc(events, func(a, b event) int { return strings.Compare(a.TS, b.TS) })
	return slices.CompactFunc(events, func(a, b event) bool { return a.TS == b.TS })
}

// page does without the library, so that history is decoded as events are and one odd block cannot fail a page.
func (a *Adapter) page(ctx context.Context, of span, cursor string) (p page, err error) {
	method, form := "conversations.history", url.Values{"limit": {"200"}, "include_all_metadata": {"true"}}
	if of.Thread != "" {
		method = "conversations.replies"
	}
	for name, value := range map[string]string{"channel": of.Channel, "ts": of.Thread, "oldest": of.after, "latest": of.before, "cursor": cursor} {
		if value != "" {
			form.Set(name, value)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.options.APIURL+method, strings.NewReader(form.Encode()))
	if err != nil {
		return p, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+a.options.BotToken)
	response, err := a.client.Do(request)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 {
		return p, &slack.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	if response.StatusCode != http.StatusOK {
		return p, slack.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
	if err := json.NewDecoder(response.Body).Decode(&p); err != nil {
		return p, err
	}
	return p, p.Err()
}

// Earlier returns a thread's first message and the last ones before the given one.
func (a *Adapter) Earlier(ctx context.Context, thread chat.Place, before string, limit int) ([]chat.Quote, error) {
	if thread.Thread == "" || thread.Thread == before || limit <= 0 {
		return nil, nil
	}
	t, err := a.signedIn(ctx)
	if err != nil {
		return nil, err
	}
	events, err := read(ctx, span{Place: thread, before: before}, a.page)
	if err != nil {
		return nil, explain("read a thread", err)
	}
	events = slices.DeleteFunc(events, func(e event) bool { return !e.isSpeech() })
	if extra := len(events) - limit; extra > 0 {
		events = slices.Delete(events, 1, 1+extra)
	}
	var quotes []chat.Quote
	for _, m := range t.messages(ctx, events) {
		quote := chat.Quote{From: m.From, Own: m.From.ID == t.self.UserID, Forwarded: m.Forwarded, Text: m.Text, Attachments: m.Attachments}
		quotes = append(quotes, quote)
	}
	return quotes, nil
}
