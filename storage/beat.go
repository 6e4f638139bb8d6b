package storage

import (
	"context"
	"math/rand/v2"
	"time"
)

// longestRest bounds how long a quiet node takes to notice chores that others have left.
const longestRest = 10 * time.Second

var epoch = time.Now()

// Beat is Pause until the next multiple of a period, so that an idle process's loops wake it together and not one by one.
func Beat(ctx context.Context, period time.Duration) bool {
	return Pause(ctx, period-time.Since(epoch)%period)
}

// Rest is Beat for a loop whose chores follow from this process's writes. It skips beats while there are none.
func (s *Store) Rest(ctx context.Context, period time.Duration) bool {
	for rested := period; Beat(ctx, period); rested += period {
		if s.wroteWithin(3 * period) {
			return true
		} else if rested >= longestRest { // Off the beat it finds a connection free, so that an idle pool can shrink.
			return Pause(ctx, rand.N(period))
		}
	}
	return false
}

func (s *Store) wroteWithin(last time.Duration) bool {
	return time.Since(epoch)-time.Duration(s.wroteAt.Load()) < last
}

// Joined reports whether this process is a node whose last heartbeat reached the database.
func (s *Store) Joined() bool { return s.node.Load().current() != nil }
