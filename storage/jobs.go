package storage

import (
	"context"
	"database/sql"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	// jobCooldown is the least time between two fetches of jobs, and between two announcements of new ones.
	jobCooldown = 5 * time.Millisecond
	// jobsLinger is how long River runs on after the last sweep that saw a job due.
	jobsLinger = 15 * time.Second
	// jobsLead is enough for River to have elected a leader, who schedules jobs, by their time.
	jobsLead = 30 * time.Second
	// jobsPatience is longer than a River that is in order leaves a job waiting while it takes no other.
	jobsPatience = 4 * time.Second
)

// jobsDue says whether any job's time comes within the interval in a parameter.
func jobsDue(within string) string {
	return `EXISTS (SELECT FROM river_job WHERE state IN ('available', 'retryable', 'scheduled')
		AND queue = 'default' AND priority = 1 AND scheduled_at < now() + ` + within + `::interval)`
}

// wakeJob is the one kind of job: it has a lane looked at.
type wakeJob struct {
	Lane      LaneID      `json:"lane"`
	Workspace WorkspaceID `json:"workspace"`
}

func (wakeJob) Kind() string { return "wake" }

// wakeAnywhere leaves a lane to the node that is first to take its job.
func (tx *Tx) wakeAnywhere(job wakeJob) {
	tx.jobs = append(tx.jobs, river.InsertManyParams{Args: job})
	tx.alertNodes()
}

// wakeAt is Wake for a later time.
func (tx *Tx) wakeAt(lane LaneID, at time.Time) {
	job, node, wait := wakeJob{lane, tx.store.workspace}, tx.store.node.Load(), time.Until(at)
	if node == nil && wait <= 0 { // The command line has no alarm of its own.
		tx.wakeAnywhere(job)
		return
	}
	tx.jobs = append(tx.jobs, river.InsertManyParams{Args: job, InsertOpts: &river.InsertOpts{ScheduledAt: at}})
	// River looks at scheduled jobs only every five seconds.
	if node != nil && wait < time.Minute {
		tx.AfterCommit(func() { node.wakeAfter(wait, job) })
	}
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

// jobRunner runs River while jobs are due. With none, River would still wake the process twenty times a second, and hold a connection.
type jobRunner struct {
	river    *river.Client[*sql.Tx]
	listener *pgxpool.Pool
	// A sweep raises due for jobs within jobsLead, and late for those that have waited for jobsPatience.
	due, late, quit signal
	// active is when River was last started or took a job, and nil while it is stopped.
	active atomic.Pointer[time.Time]
	// done is closed when it takes no more jobs.
	done chan struct{}
}

func (n *Node) newJobRunner() (*jobRunner, error) {
	config, err := pgxpool.ParseConfig(n.store.url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig = n.store.config
	listener, err := pgxpool.NewWithConfig(n.ctx, config)
	if err != nil {
		return nil, err
	}
	j := &jobRunner{listener: listener, due: newSignal(), late: newSignal(), quit: newSignal(), done: make(chan struct{})}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[wakeJob]) error {
		j.active.Store(new(time.Now()))
		return n.wake(ctx, job.Args)
	}))
	j.river, err = river.NewClient(riverdatabasesql.NewWithPgxListener(n.store.pool, listener), &river.Config{
		Workers:                     workers,
		Queues:                      map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 256}},
		FetchCooldown:               jobCooldown,
		FetchPollInterval:           2 * heartbeat, // New jobs are announced, so this finds only those that were scheduled.
		CompletedJobRetentionPeriod: time.Minute,
		Logger:                      slog.New(slog.DiscardHandler), // keepAlive reports a database that is down.
	})
	return j, err
}

func (j *jobRunner) run(ctx context.Context) {
	defer close(j.done)
	defer func() { go j.listener.Close() }() // It waits for a server that may not answer.
	defer j.stop()
	for linger := (<-chan time.Time)(nil); ; {
		select {
		case <-j.due:
			// This does nothing if River is running. After a failure, the next sweep asks again.
			if err := j.river.Start(ctx); err == nil {
				j.active.CompareAndSwap(nil, new(time.Now()))
			} else if ctx.Err() == nil && !unavailable(err) {
				slog.Warn("could not start on the jobs that are due", "error", err)
			}
			linger = time.After(jobsLinger)
		case <-j.late:
			// If its connection closes while River starts, it reports success and runs without its fetcher or its elector.
			if since := j.active.Load(); since != nil && time.Since(*since) > jobsPatience {
				j.stop()
				j.due.raise()
			}
		case <-linger:
			j.stop()
		case <-j.quit:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (j *jobRunner) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	_ = j.river.Stop(ctx) // Jobs are only wake-up calls, and a sweep makes up for any that is cut off.
	j.active.Store(nil)
}
