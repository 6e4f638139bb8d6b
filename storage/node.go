package storage

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"deputy/storage/lease"
)

const (
	heartbeat = time.Second
	// claimLife is how long a frozen node keeps its lanes. Postgres ends its transactions sooner.
	claimLife           = 6 * time.Second
	idleTransactionLife = 5 * time.Second
	// jobCooldown is the least time between two fetches of jobs, and between two announcements of new ones.
	jobCooldown = 5 * time.Millisecond
)

// Worker does the next piece of work on a lane, and calls Tx.Release when there may be no more.
// It is called again until the claim is released or lost, after a pause if it failed.
type Worker func(ctx context.Context, claim *Claim) error

// Node is this process's part in the work on a database.
type Node struct {
	store    *Store
	services atomic.Pointer[map[WorkspaceID]*Service]
	life     atomic.Pointer[life]
	river    *river.Client[*sql.Tx]
	listener *pgxpool.Pool
	stopped  atomic.Pointer[func(RunID)]
	ctx      context.Context
	stop     context.CancelFunc
	// accompanied says that the last sweep saw another node.
	accompanied atomic.Bool
	// running counts the heartbeat, the sweeper, and ended lives whose workers have yet to return.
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
}

type wakeJob struct {
	Lane      LaneID      `json:"lane"`
	Workspace WorkspaceID `json:"workspace"`
}

func (wakeJob) Kind() string { return "wake" }

// Join makes this process a node that gives the services, and takes over the lanes of nodes that have died.
func (s *Store) Join(ctx context.Context, services ...*Service) (*Node, error) {
	n := &Node{store: s}
	n.Serve(services...)
	n.ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := n.begin(); err != nil {
		n.stop()
		return nil, fmt.Errorf("join the database: %w", err)
	}
	s.node.Store(n)
	first := n.current()
	n.running.Go(n.keepAlive)
	n.running.Go(n.keepSweeping)
	err := n.sweep(first)
	if err == nil {
		err = n.startJobs()
	}
	if err != nil {
		n.Close()
		return nil, fmt.Errorf("start work: %w", err)
	}
	return n, nil
}

func (n *Node) startJobs() (err error) {
	if n.listener, err = pgxpool.New(n.ctx, n.store.url); err != nil {
		return err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[wakeJob]) error {
		return n.wake(ctx, job.Args)
	}))
	n.river, err = river.NewClient(riverdatabasesql.NewWithPgxListener(n.store.pool, n.listener), &river.Config{
		Workers:                     workers,
		Queues:                      map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 256}},
		FetchCooldown:               jobCooldown,
		FetchPollInterval:           2 * heartbeat, // New jobs are announced, so this finds only those that were scheduled.
		CompletedJobRetentionPeriod: time.Minute,
		Logger:                      slog.New(slog.DiscardHandler), // keepAlive reports a database that is down.
	})
	if err != nil {
		return err
	}
	return n.river.Start(n.ctx)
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
	asked := time.Now()
	err = l.conn.QueryRow(n.ctx, `INSERT INTO nodes VALUES (nextval('node_ids'), now() + $1)
		RETURNING id, pg_advisory_lock($2, id)`, claimLife, nodeLock).Scan(&l.id, nil)
	if err != nil {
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
	for Beat(n.ctx, max(n.pulse(), heartbeat)) {
		if l := n.current(); l == nil {
			if n.begin() == nil {
				slog.Info("the database is back")
			}
		} else if err := l.renew(); err != nil && n.ctx.Err() == nil {
			slog.Error("lost the database; work resumes when it is back", "error", err)
			n.retire()
		}
	}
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

func (n *Node) keepSweeping() {
	for Beat(n.ctx, n.pulse()) {
		if l := n.current(); l != nil {
			if err := n.sweep(l); err != nil && l.ctx.Err() == nil && !unavailable(err) {
				slog.Warn("could not look for abandoned work", "error", err)
			}
		}
	}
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

// sweep frees the lanes of nodes that were killed or are frozen and queues a job for each, and for
// any lane whose job was lost with its node. It also starts this node's claims that have no worker,
// as after a commit whose answer was lost. A lane that is locked is left for the next sweep.
func (n *Node) sweep(l *life) error {
	return n.store.Do(l.ctx, func(tx *Tx) error {
		var abandoned, accompanied bool
		tx.query(`SELECT id, workspace_id, fence FROM lanes WHERE node_id = $1`, l.id).Query(tx.startClaims(l))
		n.noticeStops(tx)
		const dead = `id <> $1 AND (expires_at < now() OR pg_try_advisory_xact_lock($2, id))`
		workspaces := append(n.served(), 0)
		tx.query(`SELECT EXISTS (SELECT FROM nodes WHERE `+dead+`) OR EXISTS (`+stranded("$3")+`), EXISTS (SELECT FROM nodes WHERE id <> $1)`,
			l.id, nodeLock, workspaces).QueryRow(into(&abandoned, &accompanied))
		if err := tx.Flush(); err != nil {
			return err
		}
		if n.accompanied.Store(accompanied); !abandoned {
			return nil
		}
		tx.exec(`DELETE FROM nodes WHERE `+dead, l.id, nodeLock)
		var lanes []LaneID
		tx.exec(`UPDATE lanes l SET node_id = NULL, due_at = CASE WHEN l.id NOT LIKE 'listen/%' THEN now() END
			WHERE id = ANY (ARRAY(SELECT id FROM (`+stranded("$1")+`) s JOIN lanes free USING (id, fence) FOR UPDATE OF free SKIP LOCKED))
			RETURNING l.id, l.workspace_id`, workspaces).Query(func(rows pgx.Rows) error {
			jobs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[wakeJob])
			for _, job := range jobs {
				lanes = append(lanes, job.Lane)
				if service := n.service(job.Workspace); service != nil && service.workers[job.Lane.kind()] != nil {
					tx.jobs = append(tx.jobs, river.InsertManyParams{Args: job})
				}
			}
			return err
		})
		err := tx.Flush()
		tx.doubtSends(lanes)
		return err
	})
}

// stranded selects the lanes that need an owner, among those of the workspaces in a parameter.
func stranded(workspaces string) string {
	return `SELECT id, fence FROM (SELECT * FROM lanes l WHERE node_id IS NOT NULL AND NOT EXISTS (SELECT FROM nodes WHERE id = l.node_id)
		UNION ALL SELECT * FROM lanes WHERE node_id IS NULL AND due_at < now() - interval '2 seconds') l WHERE workspace_id = ANY (` + workspaces + `::bigint[])`
}

// OnStop has stopped called within two seconds, and perhaps again, for each run that is cancelled on any node.
func (n *Node) OnStop(stopped func(RunID)) { n.stopped.Store(&stopped) }

func (n *Node) noticeStops(tx *Tx) {
	stopped := n.stopped.Load()
	if stopped == nil {
		return
	}
	tx.query(`SELECT id FROM runs WHERE state = 'cancelled' AND finished_at > now() - $1::interval`, claimLife).Query(func(rows pgx.Rows) error {
		var run RunID
		_, err := pgx.ForEachRow(rows, []any{&run}, func() error {
			(*stopped)(run)
			return nil
		})
		return err
	})
}

// wake leaves a lane of a workspace that this node does not serve to the sweep of one that does.
func (n *Node) wake(ctx context.Context, job wakeJob) error {
	service := n.service(job.Workspace)
	if service == nil {
		return nil
	}
	return service.store.Do(ctx, func(tx *Tx) error {
		tx.Wake(job.Lane)
		return nil
	})
}

func (n *Node) wakeAfter(wait time.Duration, job wakeJob) {
	time.AfterFunc(wait, func() { _ = n.wake(n.ctx, job) }) // The job stands in if this fails.
}

// Drain takes no more jobs, and waits until the claimed lanes have nothing left to do or ctx ends.
func (n *Node) Drain(ctx context.Context) {
	_ = n.river.Stop(ctx)
	if l := n.current(); l != nil {
		l.wait(ctx)
	}
}

// Close interrupts the node's work, which any node then resumes from its last commit.
func (n *Node) Close() {
	n.stop()
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if n.river != nil {
		_ = n.river.Stop(ctx) // Jobs are only wake-up calls, and a sweep makes up for any that is cut off.
	}
	n.running.Wait()
	if n.listener != nil {
		go n.listener.Close() // It waits for a server that may not answer.
	}
	n.store.node.Store(nil)
}

// Pause waits for the duration, and reports false if ctx ended first.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
