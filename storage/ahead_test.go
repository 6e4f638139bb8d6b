package storage

import (
	"context"
	"errors"
	"testing"
	"time"
)

// claimed posts a message, and returns the claim that its worker was given.
func claimed(t *testing.T, s *Store, before func(tx *Tx)) *Claim {
	t.Helper()
	claims := make(chan Claim, 1)
	join(t, s, func(ctx context.Context, claim *Claim) error {
		claims <- *claim
		<-ctx.Done()
		return nil
	})
	check(t, s.Do(t.Context(), func(tx *Tx) error {
		before(tx)
		tx.Send(Target{Address: "slack:1"}, "hi")
		return nil
	}))
	return new(receive(t, "a claim", claims))
}

func TestWhatWasReadAheadServesOnceAndOnlyWhileFresh(t *testing.T) {
	for name, age := range map[string]time.Duration{"fresh": -time.Hour, "stale": aheadLife} {
		t.Run(name, func(t *testing.T) {
			s, _ := pair(t)
			claim := claimed(t, s, func(*Tx) {})
			claim.ahead.asked = time.Now().Add(-age)
			execute(t, s, `UPDATE lanes SET fence = fence + 1`)
			read := func(tx *Tx) (*Outgoing, error) { return tx.NextOutgoing(claim) }
			if name == "fresh" {
				if o, err := Get(t.Context(), s, read); err != nil || o.Content.Markdown != "hi" || o.queue != claim.Lane {
					t.Fatalf("got %+v, %v", o, err)
				}
			}
			if _, err := Get(t.Context(), s, read); !errors.Is(err, ErrFenced) {
				t.Errorf("the database was not asked: %v", err)
			}
		})
	}
}

func TestAPieceThatCannotBeReadFailsOnlyItsWorker(t *testing.T) {
	s, _ := pair(t)
	claim := claimed(t, s, func(tx *Tx) {
		tx.exec(insertOutgoing, tx.laneTo(Target{Address: "slack:1"}), "slack:1", false, "", "", `{"markdown": 1}`, 0, "", "pending", "")
	})
	if _, err := Get(t.Context(), s, func(tx *Tx) (*Outgoing, error) { return tx.NextOutgoing(claim) }); err == nil || count(t, s, "outbox") != 2 {
		t.Errorf("%d rows, and the error %v", count(t, s, "outbox"), err)
	}
}

func TestReadingOnAfterAPieceChecksTheDirectoryAgain(t *testing.T) {
	s, _ := pair(t)
	claim := claimed(t, s, func(tx *Tx) { tx.snapshot() })
	execute(t, s, `UPDATE workspaces SET revision = revision + 1`)
	read := claim.ahead
	read.asked = time.Now().Add(time.Hour)
	for want, more := range []func(tx *Tx){func(*Tx) {}, func(tx *Tx) { tx.query(`SELECT 1`) }} {
		repeats := -1
		claim.ahead = read
		check(t, s.Do(t.Context(), func(tx *Tx) error {
			repeats++
			_, err := tx.NextOutgoing(claim)
			tx.snapshot()
			more(tx)
			return err
		}))
		if repeats != want {
			t.Errorf("it was repeated %d times, not %d", repeats, want)
		}
	}
}

// A sweep may see a claim before the transaction that made it has heard of its commit.
func TestWhatWasReadAheadIsVoidOnceASweepHasWorkedTheClaim(t *testing.T) {
	s, _ := pair(t)
	delivered := make(chan *Outgoing, 2)
	n := join(t, s, sender(s, func(o *Outgoing) { delivered <- o }))
	check(t, s.Do(t.Context(), func(tx *Tx) error {
		to := Target{Address: "slack:1"}
		tx.Send(to, "hi")
		tx.AfterCommit(func() {
			check(t, n.sweep(n.current()))
			n.current().wait(t.Context())
			// Both times move, so that the piece is fresh however slow the machine is.
			read, l := tx.ahead[tx.laneTo(to)], n.current()
			l.mu.Lock()
			defer l.mu.Unlock()
			read.asked, l.sweptAt = read.asked.Add(time.Hour), l.sweptAt.Add(time.Hour)
		})
		return nil
	}))
	if n.current().wait(t.Context()); len(delivered) != 1 {
		t.Errorf("it was sent %d times", len(delivered))
	}
}
