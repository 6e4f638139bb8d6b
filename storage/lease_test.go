package storage

import (
	"context"
	"errors"
	"testing"
	"time"

	"deputy/storage/lease"
)

// A node that thaws must not act on its old claims while it waits to hear from the database that they are gone.
func TestALifeEndsByItsOwnClockWhenItsLeaseRunsOut(t *testing.T) {
	s, _ := pair(t)
	n := &Node{store: s, ctx: t.Context()}
	check(t, n.begin()) // Nothing renews it, or asks the database about it.
	defer n.retire()
	l := n.current()
	receive(t, "the life to end", l.ctx.Done())
	if err := l.renew(); !errors.Is(err, lease.ErrLapsed) {
		t.Errorf("renewing it gives %v", err)
	}
}

func TestAWorkerCarriesItsNodesLease(t *testing.T) {
	s, _ := pair(t)
	found := make(chan [3]error, 1)
	join(t, s, func(ctx context.Context, _ *Claim) error {
		before, l := lease.Check(ctx), s.node.Load().current()
		l.lease.Renew(time.Now())
		select {
		case found <- [3]error{before, lease.Check(ctx), context.Cause(l.ctx)}:
		default:
		}
		return nil
	})
	check(t, post(t, s, "slack:1"))
	if got := receive(t, "the worker", found); got != [3]error{nil, lease.ErrLapsed, lease.ErrLapsed} {
		t.Errorf("before and after the lease ran out, and as the life's end: %v", got)
	}
}

func TestADeadlockIsRetried(t *testing.T) {
	s, _ := pair(t)
	check(t, errors.Join(post(t, s, "slack:1"), post(t, s, "slack:2")))
	lanes, held, done := [2]LaneID{"send/1/slack:1/", "send/1/slack:2/"}, [2]chan struct{}{make(chan struct{}, maxRepeats), make(chan struct{}, maxRepeats)}, make(chan error)
	for i := range lanes {
		go func() {
			first := true
			done <- s.Do(t.Context(), func(tx *Tx) error {
				tx.LockLane(lanes[i])
				err := tx.Flush()
				if held[i] <- struct{}{}; first {
					<-held[1-i]
				}
				first = false
				tx.LockLane(lanes[1-i])
				tx.Audit(Audit{})
				return err
			})
		}()
	}
	check(t, errors.Join(receive(t, "a commit", done), receive(t, "the other commit", done)))
	if repeats, rows := len(held[0])+len(held[1]), count(t, s, "audit"); repeats == 0 || rows != 2 {
		t.Errorf("%d repeats wrote %d rows", repeats, rows)
	}
}
