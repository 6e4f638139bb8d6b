package storage

import (
	"context"
	"math/rand/v2"
	"time"
)

// longestRest bounds how long a quiet node takes to notice chores that others have left.
const longestRest = 10 * time.Second

var epoch = time.Now()

// Pause waits for the duration, and reports false if ctx ended first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// untilBeat is the time to the next multiple of a period, on which an idle process's loops wake it together and not one by one.
func untilBeat(period time.Duration) time.Duration { return period - time.Since(epoch)%period }

// Beat is Pause until the next beat of a period.
func Beat(ctx context.Context, period time.Duration) bool { return Pause(ctx, untilBeat(period)) }

// Rest is Beat for a loop whose chores follow from this process's writes. It skips beats while there are none.
func (s *Store) Rest(ctx context.Context, period time.Duration) bool {
	for rested := period; Beat(ctx, period); rested += period {
		if s.wroteWithin(3*period) || rested >= longestRest {
			return Pause(ctx, rand.N(period/4)) // Off the beat it finds a connection free, so the pool stays small.
		}
	}
	return false
}

func (s *Store) wroteWithin(last time.Duration) bool {
	return time.Since(epoch)-time.Duration(s.wroteAt.Load()) < last
}

// Joined reports whether this process is a node whose last heartbeat reached the database.
func (s *Store) Joined() bool { return s.node.Load().current() != nil }

// signal wakes one loop. Those raised while the loop is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
