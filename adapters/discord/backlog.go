package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"deputy/core/chat"
)

const (
	// backlogSize is how many messages may wait for the inbox before reading pauses.
	backlogSize = 16384
	batchSize   = 100
	historyPage = 100
)

// arrival is a message, or else a gap.
type arrival struct {
	message *message
	gap     *gap
}

// gap is the part of a channel's history that no session delivered.
type gap struct {
	guild, channel string
	after          uint64
}

// backlog is what has been read from the socket and not yet committed, in order.
type backlog struct {
	queue chan arrival
	// taken is the batch being committed. Only deliver touches it.
	taken []arrival

	// newest is the latest message known, and missed what it was when each guild was last heard
	// from, until that guild is back. Only the socket's reader touches them.
	newest uint64
	missed map[string]uint64
}

func (b *backlog) push(ctx context.Context, a arrival) error {
	select {
	case b.queue <- a:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *backlog) add(ctx context.Context, m message) error {
	b.newest = max(b.newest, snowflake(m.ID))
	return b.push(ctx, arrival{message: &m})
}

// restart notes a new session, which replays nothing that an earlier one missed.
func (b *backlog) restart(ctx context.Context, guilds []guild, dms []string) error {
	if b.newest == 0 {
		return nil
	}
	missed := map[string]uint64{}
	for _, g := range guilds {
		missed[g.ID] = cmp.Or(b.missed[g.ID], b.newest)
	}
	b.missed = missed
	for _, dm := range dms {
		if err := b.push(ctx, arrival{gap: &gap{channel: dm, after: b.newest}}); err != nil {
			return err
		}
	}
	return nil
}

// catchUp queues the history of a guild's channels that were written in between two sessions.
func (b *backlog) catchUp(ctx context.Context, guild string, channels []channel) error {
	after, missed := b.missed[guild]
	for _, c := range channels {
		last := snowflake(c.LastMessageID)
		b.newest = max(b.newest, last)
		if missed && last > after {
			if err := b.push(ctx, arrival{gap: &gap{guild, c.ID, after}}); err != nil {
				return err
			}
		}
	}
	delete(b.missed, guild)
	return nil
}

// deliver commits the backlog until it is empty and nothing more will come, or work is abandoned.
func (l *listener) deliver(disconnected <-chan struct{}) {
	for b := &l.backlog; ; b.taken = nil {
		if len(b.taken) == 0 {
			select {
			case a := <-b.queue:
				b.taken = append(b.taken, a)
			case <-disconnected:
			}
		}
		for len(b.queue) > 0 && len(b.taken) < batchSize {
			b.taken = append(b.taken, <-b.queue)
		}
		if len(b.taken) == 0 || l.commit(b.taken) != nil {
			return
		}
	}
}

// commit fails only when work is abandoned.
func (l *listener) commit(arrivals []arrival) error {
	var batch []chat.Message
	for _, a := range arrivals {
		if a.gap != nil {
			batch = append(batch, l.history(*a.gap)...)
		} else {
			batch = l.translate(batch, a.message)
		}
	}
	if len(batch) == 0 || l.work.Err() != nil {
		return l.work.Err()
	}
	return l.persist("commit messages", func() error { return l.inbox.Receive(l.work, batch...) })
}

// history returns as much of a gap as Discord will show, oldest first.
func (l *listener) history(g gap) (batch []chat.Message) {
	for {
		var page []message
		if !l.fetch(fmt.Sprintf("%s?limit=%d&after=%d", path("channels", g.channel, "messages"), historyPage, g.after), &page) {
			return batch
		}
		for _, m := range slices.Backward(page) {
			m.GuildID, g.after = g.guild, snowflake(m.ID)
			batch = l.translate(batch, &m)
		}
		if len(page) < historyPage {
			return batch
		}
	}
}

// fetch reads from the API through outages, and reports whether it got an answer.
func (l *listener) fetch(path string, result any) bool {
	found := false
	_ = l.persist("read a channel", func() error {
		err := l.rest.get(l.work, path, result)
		if found = err == nil; errors.Is(err, chat.ErrUndeliverable) || errors.Is(err, chat.ErrMisconfigured) {
			slog.Debug("Discord would not show a channel", "path", path, "error", err)
			return nil
		}
		return err
	})
	return found
}

// persist repeats a step until it succeeds or work is abandoned.
func (l *listener) persist(what string, step func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := step()
		if err == nil || l.work.Err() != nil {
			return err
		}
		if limited, ok := errors.AsType[*chat.RateLimitedError](err); ok {
			pause = limited.RetryAfter
		}
		slog.Warn("A Discord step failed and will be tried again", "step", what, "error", err)
		if err := sleep(l.work, pause); err != nil {
			return err
		}
	}
}
