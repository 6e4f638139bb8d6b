package slack

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"deputy/core/chat"
)

const (
	// heardInterval is also how long a dead socket can go unnoticed, so the cursor stays that far behind.
	heardInterval = 30 * time.Second
	// headStart is how much of the 3 s for an acknowledgement new messages wait for missed ones to go first.
	headStart = 2 * time.Second
	// Slack allows 50 reads of history a minute.
	readInterval, readBurst = time.Minute / 50, 20
)

// follower fetches what was missed, and then keeps the cursor moving.
type follower struct {
	translator
	inbox chat.Inbox
	reads *rate.Limiter
}

// follow runs until ctx ends, which it must when the connection does. It calls caughtUp once nothing is missing.
func (f follower) follow(ctx context.Context, caughtUp func()) {
	cursor, ok := f.inbox.(chat.Cursor)
	heard := time.Now()
	if ok {
		f.catchUp(ctx, cursor)
	}
	caughtUp()
	for ok && persist(ctx, func() error { return cursor.Heard(ctx, heard) }) {
		heard = time.Now()
		sleep(ctx, heardInterval)
	}
}

// catchUp commits each channel's missed messages in order. It returns early only when ctx ends.
func (f follower) catchUp(ctx context.Context, cursor chat.Cursor) {
	var (
		since    time.Time
		places   []chat.Place
		channels []string
		threads  = map[string][]string{}
	)
	persist(ctx, func() (err error) { since, places, err = cursor.Missed(ctx); return err })
	for _, place := range places {
		if threads[place.Channel] == nil {
			channels = append(channels, place.Channel)
		}
		threads[place.Channel] = append(threads[place.Channel], place.Thread)
	}
	for _, channel := range channels {
		missed := f.missed(ctx, chat.Place{Channel: channel}, since)
		roots := threads[channel]
		for _, e := range missed {
			roots = append(roots, e.Thread)
		}
		slices.Sort(roots)
		for _, root := range slices.Compact(roots) {
			if root != "" {
				missed = append(missed, f.missed(ctx, chat.Place{Channel: channel, Thread: root}, since)...)
			}
		}
		missed = slices.DeleteFunc(inOrder(missed), func(e event) bool { return !e.isSpeech() || f.isOwn(e) })
		for batch := range slices.Chunk(missed, maxBatch) {
			messages := f.messages(ctx, batch)
			persist(ctx, func() error { return f.inbox.Receive(ctx, messages...) })
		}
	}
}

// missed skips a place that the bot may no longer read.
func (f follower) missed(ctx context.Context, place chat.Place, since time.Time) []event {
	events, err := read(ctx, span{Place: place, after: timestamp(since)}, f.patiently)
	if refused(err) {
		slog.WarnContext(ctx, "could not catch up", "channel", place.Channel, "error", explain("read what was missed", err))
	}
	return events
}

// patiently is a pager that keeps to the rate limit, and tries until Slack answers or refuses.
func (f follower) patiently(ctx context.Context, of span, cursor string) (page, error) {
	for {
		if err := f.reads.Wait(ctx); err != nil {
			<-ctx.Done() // Wait gives up ahead of a deadline, and the cursor must not move.
			return page{}, err
		}
		p, err := f.page(ctx, of, cursor)
		if err == nil || refused(err) {
			return p, err
		}
		pause := readInterval
		if limit, ok := errors.AsType[*chat.RateLimitedError](explain("read", err)); ok {
			pause = limit.RetryAfter
		}
		sleep(ctx, pause)
	}
}
