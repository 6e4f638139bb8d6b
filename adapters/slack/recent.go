package slack

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"deputy/core/chat"
)

// Recent returns the last messages of a thread, or of a channel's top level.
func (a *Adapter) Recent(ctx context.Context, place chat.Place, since time.Time, limit int) ([]chat.Said, error) {
	t, err := a.signedIn(ctx)
	if err != nil {
		return nil, err
	}
	// Given both bounds, a channel's pages come newest first, so enough of them is the end.
	of, count := span{Place: place, after: timestamp(since), before: timestamp(time.Now().Add(time.Hour))}, 0
	events, err := read(ctx, of, func(ctx context.Context, of span, cursor string) (page, error) {
		p, err := a.page(ctx, of, cursor)
		p.Messages = slices.DeleteFunc(p.Messages, func(e event) bool {
			e.Channel = of.Channel // A page leaves it out.
			return !e.isSpeech()
		})
		if count += len(p.Messages); count >= limit && place.Thread == "" {
			p.ResponseMetadata.Cursor = ""
		}
		return p, err
	})
	if err != nil {
		return nil, explain("read a channel's history", err)
	}
	var said []chat.Said
	for _, m := range t.messages(ctx, events[max(0, len(events)-limit):]) {
		whole, _, _ := strings.Cut(m.ID, ".")
		seconds, _ := strconv.ParseInt(whole, 10, 64) // It has compared as a timestamp.
		quote := chat.Quote{From: m.From, Own: m.From.ID == t.self.UserID, Forwarded: m.Forwarded, Text: m.Text, Attachments: m.Attachments}
		said = append(said, chat.Said{Quote: quote, At: time.Unix(seconds, 0)})
	}
	return said, nil
}
