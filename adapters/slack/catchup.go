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
	// maxPlaces is how many channels, and how many threads, are caught up on.
	maxPlaces = 100
	// Slack does not say when it drops a silent socket. For rivalLife after finding one, watchedPlaces are read again.
	rivalLife, watchedPlaces = 2 * time.Minute, 5
)

// follower fetches what was missed, and then keeps the cursor moving.
type follower struct {
	translator
	inbox chat.Inbox
	reads *rate.Limiter
}

// follow runs until ctx ends, which it must when the connection does. It calls caughtUp once nothing is missing.
// rival says that Slack deals events to another socket too, such as that of a node which has frozen.
func (f follower) follow(ctx context.Context, rival bool, caughtUp func()) {
	cursor, ok := f.inbox.(chat.Cursor)
	began := time.Now()
	if ok {
		f.catchUp(ctx, cursor, maxPlaces)
	}
	caughtUp()
	for heard := began; ok && persist(ctx, func() error { return cursor.Heard(ctx, heard) }); {
		heard = time.Now()
		if rival && time.Since(began) < rivalLife {
			f.watch(ctx, cursor, heard.Add(heardInterval))
		} else {
			sleep(ctx, heardInterval)
		}
	}
}

// watch reads the latest places over and over until a time. An event that is dealt to a silent socket twice
// would otherwise wait a minute for Slack's next attempt. It leaves half the rate of reads to others.
func (f follower) watch(ctx context.Context, cursor chat.Cursor, until time.Time) {
	for reads := 0; time.Now().Before(until) && ctx.Err() == nil; reads = f.catchUp(ctx, cursor, watchedPlaces) {
		sleep(ctx, 2*readInterval*time.Duration(max(reads, 1)))
	}
}

// catchUp commits what was missed in up to limit channels and as many threads, the most recently active first,
// each in order and a channel ahead of its threads. It returns how many it read, and returns early only when ctx ends.
func (f follower) catchUp(ctx context.Context, cursor chat.Cursor, limit int) int {
	var (
		since  time.Time
		places []chat.Place
		missed []event
		done   = map[chat.Place]bool{}
	)
	persist(ctx, func() (err error) { since, places, err = cursor.Missed(ctx, limit); return err })
	visit := func(place chat.Place) (events []event) {
		if !done[place] {
			events = f.missed(ctx, place, since)
			done[place], missed = true, append(missed, events...)
		}
		return events
	}
	for i, place := range places {
		for _, e := range visit(chat.Place{Channel: place.Channel}) {
			visit(chat.Place{Channel: place.Channel, Thread: e.Thread})
		}
		if visit(place); i+1 < len(places) && places[i+1].Channel == place.Channel {
			continue // Neighbours of one channel are committed together, in the order of speaking.
		}
		missed = slices.DeleteFunc(inOrder(missed), func(e event) bool { return !e.isSpeech() || f.isOwn(e) })
		for batch := range slices.Chunk(missed, maxBatch) {
			messages := f.messages(ctx, batch)
			persist(ctx, func() error { return f.inbox.Receive(ctx, messages...) })
		}
		missed = nil
	}
	return len(done)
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
