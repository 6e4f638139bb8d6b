package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/storage/lease"
)

const (
	heartbeat = time.Second
	// claimLife is how long a frozen node keeps its lanes. Postgres ends its transactions sooner.
	claimLife           = 6 * time.Second
	idleTransactionLife = 5 * time.Second
)

// Worker does the next piece of work on a lane, and calls Tx.Release when there may be no more.
// It is called again until the claim is released or lost, after a pause if it failed.
type Worker func(ctx context.Context, claim *Claim) error

// Node is this process's part in the work on a database.
type Node struct {
	store    *Store
	services atomic.Pointer[map[WorkspaceID]*Service]
	life     atomic.Pointer[life]
	jobs     *jobRunner
	alerted  signal
	stopped  atomic.Pointer[func(RunID)]
	ctx      context.Context
	stop     context.CancelFunc
	// accompanied says that the last sweep saw another node.
	accompanied atomic.Bool
	// running counts the heartbeat, the sweeper, the job runner, and ended lives whose workers have yet to return.
	running sync.WaitGroup
}

// A life is a node under one id, held by an advisory lock on one connection.
// When that connection fails, the life's claims are void and the node begins another.
type life struct {
	id   int32
	node *Node
	conn *pgx.Conn
	ctx  context.Context
	end  context.CancelCauseFunc
	// lease ends the life no later than others may take it for dead, so a node that thaws sends and calls nothing more.
	lease *lease.Lease

	mu       sync.Mutex
	working  map[Claim]bool
	contexts map[*Service]context.Context
	idle     chan struct{} // closed when the last worker returns
	sweptAt  time.Time     // when a sweep last started a worker
}

// Join makes this process a node that gives the services, and takes over the lanes of nodes that have died.
func (s *Store) Join(ctx context.Context, services ...*Service) (*Node, error) {
	n := &Node{store: s, alerted: newSignal()}
	n.Serve(services...)
	n.ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	var err error
	if n.jobs, err = n.newJobRunner(); err == nil {
		n.running.Go(func() { n.jobs.run(n.ctx) })
		err = n.begin()
	}
	if err != nil {
		n.stop()
		return nil, fmt.Errorf("join the database: %w", err)
	}
	s.node.Store(n)
	first := n.current()
	n.running.Go(n.keepAlive)
	n.running.Go(n.keepSweeping)
	if err := n.sweep(first); err != nil {
		n.Close()
		return nil, fmt.Errorf("start work: %w", err)
	}
	return n, nil
}

// current returns nil when this process cannot claim lanes.
func (n *Node) current() *life {
	if n == nil {
		return nil
	}
	return n.life.Load()
}

func (n *Node) begin() (err error) {
	l := &life{node: n, working: map[Claim]bool{}, contexts: map[*Service]context.Context{}}
	if l.conn, err = pgx.ConnectConfig(n.ctx, n.store.config); err != nil {
		return err
	}
	asked, join := time.Now(), &pgx.Batch{}
	join.Queue(`LISTEN ` + alertChannel)
	join.Queue(`INSERT INTO nodes VALUES (nextval('node_ids'), now() + $1) RETURNING id, pg_advisory_lock($2, id)`, claimLife, nodeLock).QueryRow(into(&l.id, nil))
	if err := l.conn.SendBatch(n.ctx, join).Close(); err != nil {
		return errors.Join(err, l.conn.Close(n.ctx))
	}
	l.ctx, l.end = context.WithCancelCause(n.ctx)
	l.lease = lease.New(asked.Add(claimLife), func() { l.end(lease.ErrLapsed) })
	l.ctx = l.lease.Cover(l.ctx)
	n.life.Store(l)
	return nil
}

// keepAlive uses only the life's own connection, so that no lock or busy pool makes this node look frozen.
func (n *Node) keepAlive() {
	defer n.retire()
	for n.ctx.Err() == nil {
		if l := n.current(); l == nil {
			if Beat(n.ctx, heartbeat) && n.begin() == nil {
				slog.Info("the database is back")
			}
		} else if err := l.keep(); n.ctx.Err() == nil {
			slog.Error("lost the database; work resumes when it is back", "error", err)
			n.retire()
		}
	}
}

// keep passes alerts on between beats, and renews the lease on each. It returns why that has ended.
func (l *life) keep() (err error) {
	for err == nil {
		between, cancel := context.WithTimeout(l.ctx, untilBeat(max(l.node.pulse(), heartbeat)))
		for err == nil {
			if _, err = l.conn.WaitForNotification(between); err == nil {
				l.node.alerted.raise()
			}
		}
		if between.Err() != nil {
			err = l.renew()
		}
		cancel()
	}
	return err
}

// pulse is quicker while there is another node to take over from, and slower while this one is alone with nothing to do.
func (n *Node) pulse() time.Duration {
	switch l := n.current(); {
	case n.accompanied.Load():
		return heartbeat / 2
	case l != nil && !l.busy() && !n.store.wroteWithin(3*heartbeat):
		return 2 * heartbeat
	}
	return heartbeat
}

func (l *life) renew() error {
	asked := time.Now()
	err := l.conn.QueryRow(l.ctx, `UPDATE nodes SET expires_at = now() + $2 WHERE id = $1 RETURNING id`, l.id, claimLife).Scan(nil)
	if err == nil {
		l.lease.Renew(asked.Add(claimLife))
	}
	return cmp.Or(context.Cause(l.ctx), err)
}

func (n *Node) retire() {
	if l := n.life.Swap(nil); l != nil {
		l.end(nil)
		l.lease.Stop()
		_ = l.conn.Close(l.ctx)
		n.running.Go(func() { l.wait(context.Background()) })
	}
}

// Drain takes no more jobs, and waits until the claimed lanes have nothing left to do or ctx ends.
func (n *Node) Drain(ctx context.Context) {
	n.jobs.quit.raise()
	select {
	case <-n.jobs.done:
	case <-ctx.Done():
	}
	if l := n.current(); l != nil {
		l.wait(ctx)
	}
}

// Close interrupts the node's work, which any node then resumes from its last commit.
func (n *Node) Close() {
	n.stop()
	n.running.Wait()
	n.store.node.Store(nil)
}
