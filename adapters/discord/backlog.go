package discord

import (
	"context"
	"errors"
	"log/slog"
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
	// taken is the batch being committed. Only deliver touches it.
	taken []arrival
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
		if a.message != nil {
			if in, ok := l.locate(a.message); ok {
				batch = l.translate(batch, a.message, a.change, in)
			}
			continue
		}
		if err := l.receive(batch); err != nil {
			return err
		}
		batch = nil
		if a.gap != nil {
			l.fill(*a.gap)
		} else if l.cursor != nil {
			if err := l.cursor.Heard(l.work, a.mark); err != nil {
				slog.Warn("Could not record how far Discord has been heard", "error", err) // The next mark will.
			}
		}
	}
	return l.receive(batch)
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
