package discord

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"deputy/core/chat"
)

const (
	// backlogSize is how many messages may wait for the inbox before reading pauses.
	backlogSize = 16384
	batchSize   = 100
)

// arrival is news of a message, a gap, or a mark: the time before which all that was said is ahead of it.
type arrival struct {
	message *message
	change  chat.Change
	gap     *gap
	mark    time.Time
}

// backlog is what has been read from the socket and not yet committed, in order.
type backlog struct {
	queue chan arrival
	// Only deliver touches these: the batch being committed, the gaps yet to be filled, and the mark that waits for them.
	taken []arrival
	gaps  []gap
	mark  time.Time
}

func (b *backlog) push(ctx context.Context, arrivals ...arrival) error {
	for _, a := range arrivals {
		select {
		case b.queue <- a:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// deliver commits the backlog until its queue is empty and nothing more will come, or work is abandoned.
// Gaps take turns with what is new, and wait for the next connection once this one is lost,
// so that a long catching up neither holds another channel back nor keeps the bot offline.
func (l *listener) deliver(disconnected <-chan struct{}) {
	for b := &l.backlog; ; b.taken = nil {
		if len(b.taken)+len(b.gaps) == 0 {
			select {
			case a := <-b.queue:
				b.taken = append(b.taken, a)
			case <-disconnected:
			}
		}
		select {
		case <-disconnected:
			if len(b.taken)+len(b.queue) == 0 {
				return
			}
		default:
		}
		for len(b.queue) > 0 && len(b.taken) < batchSize {
			b.taken = append(b.taken, <-b.queue)
		}
		if l.commit(b.taken) != nil || len(b.gaps) > 0 && l.catchUp(b.gaps[0].channel) != nil {
			return
		}
		if len(b.gaps) == 0 && !b.mark.IsZero() && l.cursor != nil {
			if err := l.cursor.Heard(l.work, b.mark); err != nil {
				slog.Warn("Could not record how far Discord has been heard", "error", err) // The next mark will.
			}
			b.mark = time.Time{}
		}
	}
}

// commit fails only when work is abandoned.
func (l *listener) commit(arrivals []arrival) error {
	var batch []chat.Message
	for _, a := range arrivals {
		switch {
		case a.gap != nil:
			l.backlog.gaps = append(l.backlog.gaps, *a.gap)
		case a.message == nil:
			l.backlog.mark = a.mark
		default:
			if slices.ContainsFunc(l.backlog.gaps, func(g gap) bool { return g.channel == a.message.ChannelID }) {
				if err := cmp.Or(l.receive(batch), l.catchUp(a.message.ChannelID)); err != nil {
					return err
				}
				batch = nil
			}
			if in, ok := l.locate(a.message); ok {
				batch = l.translate(batch, a.message, a.change, in)
			}
		}
	}
	return l.receive(batch)
}

// catchUp fills a channel's gaps. It fails, and keeps them, only when work is abandoned.
func (l *listener) catchUp(channel string) error {
	l.backlog.gaps = slices.DeleteFunc(l.backlog.gaps, func(g gap) bool {
		if g.channel == channel {
			l.fill(g)
		}
		return g.channel == channel && l.work.Err() == nil
	})
	return l.work.Err()
}

func (l *listener) receive(batch []chat.Message) error {
	if len(batch) == 0 || l.work.Err() != nil {
		return l.work.Err()
	}
	return l.persist("commit messages", func() error { return l.inbox.Receive(l.work, batch...) })
}

// fill commits as much of a gap as Discord will show, oldest first, unless work is abandoned.
func (l *listener) fill(g gap) {
	in, more := fetch(l, func() (channel, error) { return l.channel(l.work, g.channel) })
	for more {
		page, _ := fetch(l, func() ([]message, error) { return l.page(l.work, g.channel, "after", g.after) })
		var batch []chat.Message
		for _, m := range page {
			batch, g.after = l.translate(batch, &m, "", in), snowflake(m.ID)
		}
		more = l.receive(batch) == nil && len(page) == historyPage
	}
}

// fetch reads from the API through outages, and reports whether it got an answer.
func fetch[T any](l *listener, read func() (T, error)) (result T, found bool) {
	_ = l.persist("read a channel", func() (err error) {
		result, err = read()
		if found = err == nil; errors.Is(err, chat.ErrUndeliverable) || errors.Is(err, chat.ErrMisconfigured) {
			slog.Debug("Discord would not show a channel", "error", err)
			return nil
		}
		return err
	})
	return result, found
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
