package storage

import (
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
)

const alertChannel = "deputy_nodes"

// alertNodes has every node sweep as soon as this has committed, and not only at its next pulse.
func (tx *Tx) alertNodes() {
	if !tx.alerts {
		tx.alerts = true
		tx.exec(`NOTIFY ` + alertChannel)
	}
}

func (n *Node) keepSweeping() {
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.alerted:
		case <-time.After(untilBeat(n.pulse())):
		}
		if l := n.current(); l != nil {
			if err := n.sweep(l); err != nil && l.ctx.Err() == nil && !unavailable(err) {
				slog.Warn("could not look for abandoned work", "error", err)
			}
		}
	}
}

// sweep frees the lanes of nodes that were killed or are frozen and queues a job for each, and for
// any lane whose job was lost with its node. It also starts this node's claims that have no worker,
// as after a commit whose answer was lost, and tells of stopped runs and due jobs. A lane that is locked is left for the next sweep.
func (n *Node) sweep(l *life) error {
	return n.store.Do(l.ctx, func(tx *Tx) error {
		var abandoned, accompanied, due, late bool
		tx.query(`SELECT id, workspace_id, fence FROM lanes WHERE node_id = $1`, l.id).Query(tx.startClaims(l, Claim{swept: true}))
		n.noticeStops(tx)
		const dead = `id <> $1 AND (expires_at < now() OR pg_try_advisory_xact_lock($2, id))`
		workspaces := append(n.served(), 0)
		tx.query(`SELECT EXISTS (SELECT FROM nodes WHERE `+dead+`) OR EXISTS (`+stranded("$3")+`), EXISTS (SELECT FROM nodes WHERE id <> $1),
			`+jobsDue("$4")+`, `+jobsDue("$5"), l.id, nodeLock, workspaces, jobsLead, -jobsPatience).QueryRow(into(&abandoned, &accompanied, &due, &late))
		if err := tx.Flush(); err != nil {
			return err
		}
		if due {
			n.jobs.due.raise()
		}
		if late {
			n.jobs.late.raise()
		}
		if n.accompanied.Store(accompanied); !abandoned {
			return nil
		}
		tx.exec(`DELETE FROM nodes WHERE `+dead, l.id, nodeLock)
		var freed []wakeJob
		tx.exec(`UPDATE lanes l SET node_id = NULL, due_at = CASE WHEN l.id NOT LIKE 'listen/%' THEN now() END
			WHERE id = ANY (ARRAY(SELECT id FROM (`+stranded("$1")+`) s JOIN lanes free USING (id, fence) FOR UPDATE OF free SKIP LOCKED))
			RETURNING l.id, l.workspace_id`, workspaces).Query(appendRows(&freed))
		err := tx.Flush()
		var lanes []LaneID
		for _, job := range freed {
			lanes = append(lanes, job.Lane)
			if service := n.service(job.Workspace); service != nil && service.workers[job.Lane.kind()] != nil {
				tx.wakeAnywhere(job)
			}
		}
		tx.doubtSends(lanes)
		return err
	})
}

// stranded selects the lanes that need an owner, among those of the workspaces in a parameter.
func stranded(workspaces string) string {
	return `SELECT id, fence FROM (SELECT * FROM lanes l WHERE node_id IS NOT NULL AND NOT EXISTS (SELECT FROM nodes WHERE id = l.node_id)
		UNION ALL SELECT * FROM lanes WHERE node_id IS NULL AND due_at < now() - interval '2 seconds') l WHERE workspace_id = ANY (` + workspaces + `::bigint[])`
}

// OnStop has stopped called, perhaps more than once, for each run that is cancelled on any node.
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
