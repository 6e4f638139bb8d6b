package discord

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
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
	gaps  gaps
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
// Gaps are read beside it, and wait for the next connection once this one is lost,
// so that a long catching up neither holds another channel back nor keeps the bot offline.
func (l *listener) deliver(disconnected <-chan struct{}) {
	b, finds := &l.backlog, make(chan find, batchSize)
	defer b.gaps.release()
	var readers sync.WaitGroup
	defer readers.Wait()
	reading, stop := context.WithCancel(l.work)
	defer stop()
	for connected := true; l.commit(b.taken) == nil; {
		b.taken = nil
		if l.recordMark(); !connected && len(b.queue) == 0 {
			return
		}
		for range b.gaps.hire() {
			readers.Go(func() { l.readGaps(reading, finds) })
		}
		queue := b.queue
		if connected && b.gaps.waiting >= backlogSize {
			queue = nil
		}
		select {
		case a := <-queue:
			b.taken = withReady(a, queue)
		case f := <-finds:
			if l.fill(withReady(f, finds)...) != nil {
				return
			}
		case <-disconnected:
			connected = false
		}
	}
}

// withReady makes a batch of first and what can be had without waiting. Nobody else may read from more.
func withReady[T any](first T, more <-chan T) []T {
	batch := []T{first}
	for len(more) > 0 && len(batch) < batchSize {
		batch = append(batch, <-more)
	}
	return batch
}

// recordMark moves the cursor, once nothing before the mark is missing.
func (l *listener) recordMark() {
	if b := &l.backlog; len(b.gaps.open) == 0 && !b.mark.IsZero() && l.cursor != nil {
		if err := l.cursor.Heard(l.work, b.mark); err != nil {
			slog.Warn("Could not record how far Discord has been heard", "error", err) // The next mark will.
		}
		b.mark = time.Time{}
	}
}

// commit sets aside what must follow a gap. It fails only when work is abandoned.
func (l *listener) commit(arrivals []arrival) error {
	var batch []chat.Message
	for _, a := range arrivals {
		switch {
		case a.gap != nil:
			l.backlog.gaps.add(*a.gap)
		case a.message == nil:
			l.backlog.mark = a.mark
		case !l.backlog.gaps.hold(a):
			if in, ok := l.locate(a.message); ok {
				batch = l.translate(batch, a.message, a.change, in)
			}
		}
	}
	return l.receive(batch)
}

func (l *listener) receive(messages []chat.Message) error {
	for batch := range slices.Chunk(messages, batchSize) {
		if l.work.Err() != nil || persist(l.work, "commit messages", func() error { return l.inbox.Receive(l.work, batch...) }) != nil {
			break
		}
	}
	return l.work.Err()
}

// persist repeats a step until it succeeds or ctx ends.
func persist(ctx context.Context, what string, step func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := step()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if limited, ok := errors.AsType[*chat.RateLimitedError](err); ok {
			pause = limited.RetryAfter
		}
		slog.Warn("A Discord step failed and will be tried again", "step", what, "error", err)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// fetch reads from the API through outages, and reports whether it got an answer. It gives up on the final errors.
func fetch[T any](ctx context.Context, read func() (T, error), final ...error) (result T, found bool) {
	_ = persist(ctx, "read a channel", func() (err error) {
		result, err = read()
		if found = err == nil; slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) }) {
			slog.Debug("Discord would not show a channel", "error", err)
			return nil
		}
		return err
	})
	return result, found
}
