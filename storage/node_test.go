package storage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"deputy/core/chat"
)

func join(t *testing.T, s *Store, worker Worker) *Node {
	t.Helper()
	n, err := s.Join(t.Context(), s.Service(map[LaneKind]Worker{SendLane: worker}))
	check(t, err)
	t.Cleanup(n.Close)
	return n
}

func post(t *testing.T, s *Store, to chat.Address) error {
	return s.Do(t.Context(), func(tx *Tx) error { tx.Send(Target{Address: to}, "hi"); return nil })
}

// sender is a worker that hands each message to deliver.
func sender(s *Store, deliver func(o *Outgoing)) Worker {
	return func(ctx context.Context, claim *Claim) error {
		o, err := Get(ctx, s, func(tx *Tx) (*Outgoing, error) { return tx.NextOutgoing(claim) })
		if err != nil {
			return err
		}
		if o != nil {
			deliver(o)
		}
		return s.Do(ctx, func(tx *Tx) error {
			if tx.Hold(claim); o != nil {
				tx.Sent(o)
			}
			tx.Release(claim)
			return nil
		})
	}
}

// holder is a worker that shows its claim and keeps it for as long as its node lives.
func holder(claims chan<- Claim) Worker {
	return func(ctx context.Context, claim *Claim) error {
		claims <- Claim{Lane: claim.Lane, fence: claim.fence}
		<-ctx.Done()
		return nil
	}
}

func TestNoWakeIsLostAndALaneHasOneWorker(t *testing.T) {
	a, b := pair(t)
	stores := []*Store{a, b, open(t, a.url)}
	var busy, delivered sync.Map
	for _, s := range stores[:2] {
		join(t, s, sender(s, func(o *Outgoing) {
			_, overlaps := busy.LoadOrStore(o.Address, true)
			defer busy.Delete(o.Address)
			if _, twice := delivered.LoadOrStore(o.ID, true); s.Ping(t.Context()) != nil || overlaps || twice {
				t.Errorf("message %d: overlaps %v, twice %v", o.ID, overlaps, twice)
			}
		}))
	}
	// Each round ends in quiet, so that no later wake makes up for a lost one.
	for range 25 {
		var posting sync.WaitGroup
		for i := range 12 {
			posting.Go(func() {
				if err := post(t, stores[i%3], chat.Address(fmt.Sprint("slack:", i%4))); err != nil {
					t.Error(err)
				}
			})
		}
		posting.Wait()
		await(t, a, 0, "outbox WHERE state = 'pending'")
	}
	await(t, a, 0, "lanes WHERE node_id IS NOT NULL")
}

func TestADeadNodesLanesAreTakenOverAndItsClaimsFenced(t *testing.T) {
	a, b := pair(t)
	claims := make(chan Claim, 8)
	dead := join(t, a, holder(claims))
	check(t, errors.Join(post(t, a, "slack:1"), post(t, a, "slack:2")))
	old := []Claim{receive(t, "a claim", claims), receive(t, "a claim", claims)}

	// A lane that stays locked must hold up no other.
	locking, err := a.pool.BeginTx(t.Context(), nil)
	check(t, err)
	_, err = locking.Exec(`SET LOCAL idle_in_transaction_session_timeout = 0; SELECT FROM lanes WHERE id = 'send/1/slack:1/' FOR UPDATE`)
	check(t, err)
	dead.Close()
	join(t, b, holder(claims))
	receive(t, "the free lane to be taken over", claims)
	check(t, locking.Rollback())
	receive(t, "the locked lane to be taken over", claims)

	for _, claim := range old {
		write := a.Do(t.Context(), func(tx *Tx) error { tx.Hold(&claim); tx.Audit(Audit{}); return nil })
		_, read := Get(t.Context(), a, func(tx *Tx) (*Outgoing, error) { return tx.NextOutgoing(&claim) })
		if !errors.Is(write, ErrFenced) || !errors.Is(read, ErrFenced) || count(t, a, "audit") > 0 {
			t.Errorf("under a lost claim: write %v, read %v", write, read)
		}
	}
}

func TestANodeWhosePoolIsBusyKeepsItsClaims(t *testing.T) {
	a, b := pair(t)
	join(t, a, nil)
	for range maxConnections {
		conn, err := a.pool.Conn(t.Context())
		check(t, err)
		defer conn.Close()
	}
	for range 2 {
		execute(t, b, `UPDATE nodes SET expires_at = now()`)
		await(t, b, 1, "nodes WHERE expires_at > now()")
	}
}

func TestOnlyTheWorksOwnFailuresCountTowardsGivingUp(t *testing.T) {
	s, _ := pair(t)
	failures, counted := []error{&pgconn.PgError{Code: "53100"}, errors.New("bad input"), &pgconn.PgError{Code: "53300"}}, make(chan int, 1)
	join(t, s, func(ctx context.Context, claim *Claim) (err error) {
		if len(failures) > 0 {
			err, failures = failures[0], failures[1:]
			return err
		}
		counted <- claim.failures
		<-ctx.Done()
		return nil
	})
	check(t, post(t, s, "slack:1"))
	if n := receive(t, "the fourth attempt", counted); n != 1 {
		t.Errorf("counted %d failures", n)
	}
}

// muted is a connection on which, once silent is set, nothing reaches the server.
type muted struct {
	net.Conn
	silent *atomic.Bool
}

func (c muted) Write(data []byte) (int, error) {
	if c.silent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestCloseReturns(t *testing.T) {
	t.Parallel()
	returns := func(t *testing.T, work func()) {
		done := make(chan struct{})
		go func() { defer close(done); work() }()
		receive(t, "Close", done)
	}
	for _, table := range []string{"nodes", "lanes", "river_job"} {
		t.Run("when Join fails on "+table, func(t *testing.T) {
			s, _ := pair(t)
			execute(t, s, "DROP TABLE "+table)
			returns(t, func() {
				if _, err := s.Join(t.Context()); err == nil || s.node.Load() != nil {
					t.Errorf("Join: %v", err)
				}
			})
		})
	}
	t.Run("when the database does not answer", func(t *testing.T) {
		s, _ := pair(t)
		var silent atomic.Bool
		dial := s.config.DialFunc
		s.config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			return muted{conn, &silent}, err
		}
		check(t, s.pool.Close())
		s.pool = stdlib.OpenDB(*s.config)
		asking := make(chan struct{}, 1)
		n := join(t, s, func(ctx context.Context, claim *Claim) error {
			return s.Do(ctx, func(tx *Tx) error {
				silent.Store(true)
				asking <- struct{}{}
				tx.Hold(claim)
				return nil
			})
		})
		check(t, post(t, s, "slack:1"))
		receive(t, "the worker", asking)
		returns(t, n.Close)
	})
}
