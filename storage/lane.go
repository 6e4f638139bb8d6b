package storage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// LaneID names a line of work that has one owner at a time. It starts with its LaneKind.
type LaneID string

// LaneKind says what a lane's owner does.
type LaneKind string

// A transaction locks the lanes of runs first: by their ids, but a delegator's before its delegate's. Then come timers,
// the clock's lane, notices with their lanes, drafts' lanes and senders'. Wakes lock last, in the order of their ids.
// One that would break this order, with a lane that another may hold, is a WakeAfterwards.
const (
	DraftLane   LaneKind = "draft"
	LearnLane   LaneKind = "learn"
	ListenLane  LaneKind = "listen"
	RunLane     LaneKind = "run"
	SendLane    LaneKind = "send"
	SummaryLane LaneKind = "summary"
)

// Lane names a lane of this kind.
func (k LaneKind) Lane(name string) LaneID { return LaneID(string(k) + "/" + name) }

// sendLanes starts the id of each of the workspace's send lanes. An address may have been another workspace's before.
func (tx *Tx) sendLanes() LaneID { return SendLane.Lane(fmt.Sprintf("%d/", tx.store.workspace)) }

func (l LaneID) kind() LaneKind {
	kind, _, _ := strings.Cut(string(l), "/")
	return LaneKind(kind)
}

// Claim is the right to work on a lane. Each new claim gives the lane a fence that it has never had.
type Claim struct {
	Lane      LaneID
	workspace WorkspaceID
	fence     int64
	released  bool
	failures  int
	// pauses counts the failures in a row, those of the database included.
	pauses int
	ahead  *ahead
	// swept says that a sweep came upon it.
	swept bool
}

// Stuck reports that the lane's next piece of work keeps failing although the database
// is in order. The worker then gives that piece up, so that it cannot hold up the rest for good.
func (c *Claim) Stuck() bool { return c.failures >= 6 }

// Wake sees to it that the lane is looked at after the commit: by its owner if it has one,
// else by this node, which claims it in this transaction, else through a job.
func (tx *Tx) Wake(lane LaneID) { tx.wakes = append(tx.wakes, lane) }

// claimLanes carries out the transaction's wakes. Its row locks order it against a release,
// so new work is either seen by the owner that is leaving or finds the lane free.
func (tx *Tx) claimLanes() {
	if len(tx.wakes) == 0 {
		return
	}
	slices.Sort(tx.wakes)
	lanes := slices.Compact(tx.wakes)
	life := tx.store.node.Load().current()
	if life == nil || life.node.service(tx.store.workspace) == nil {
		tx.exec(`INSERT INTO lanes (id, workspace_id, fence, due_at) SELECT unnest($1::text[]), $2, 0, now()
			ON CONFLICT (id) DO UPDATE SET due_at = now()`, lanes, tx.store.workspace)
		for _, lane := range lanes {
			tx.wakeAnywhere(wakeJob{lane, tx.store.workspace})
		}
		return
	}
	tx.exec(`INSERT INTO lanes AS l (id, workspace_id, node_id, fence) SELECT unnest($1::text[]), $3, $2, nextval('fences')
		ON CONFLICT (id) DO UPDATE SET node_id = $2, fence = excluded.fence WHERE l.node_id IS NULL
		RETURNING id, workspace_id, fence`, lanes, life.id, tx.store.workspace).Query(tx.startClaims(life, Claim{}))
	tx.readAhead(lanes)
}

// startClaims reads rows of lane, workspace and fence into copies of a claim, and has this node work on them after the commit.
func (tx *Tx) startClaims(life *life, claim Claim) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{&claim.Lane, &claim.workspace, &claim.fence}, func() error {
			claimed := claim
			tx.AfterCommit(func() {
				claimed.ahead = tx.ahead[claimed.Lane]
				life.start(claimed)
			})
			return nil
		})
		return err
	}
}

// Hold locks the claim's lane until the commit, and fails the transaction with ErrFenced if the claim is lost.
// Every transaction that writes on a claim's behalf starts with it.
func (tx *Tx) Hold(claim *Claim) { tx.exec(`SELECT hold_lane($1, $2)`, claim.Lane, claim.fence) }

// LockLane keeps the lane's owner from committing until this transaction has.
func (tx *Tx) LockLane(lane LaneID) { tx.exec(`SELECT FROM lanes WHERE id = $1 FOR UPDATE`, lane) }

// CheckClaim fails a transaction that only reads with ErrFenced if the claim is lost.
func (tx *Tx) CheckClaim(claim *Claim) {
	tx.query(`SELECT hold_lane($1, $2) WHERE NOT EXISTS
		(SELECT FROM lanes WHERE id = $1 AND fence = $2 AND num_nulls(node_id) = 0)`, claim.Lane, claim.fence)
}

// Release gives up a held claim, unless its lane has work that is due.
func (tx *Tx) Release(claim *Claim) {
	var released bool
	tx.exec(releases[claim.Lane.kind()], claim.Lane).QueryRow(into(&released))
	tx.AfterCommit(func() { claim.released = released })
}

var releases = map[LaneKind]string{
	ListenLane: releaseUnless(`NULL::timestamptz`),
	RunLane:    releaseUnless(runsDue),
	SendLane:   releaseUnless(outboxDue),
	// A summary that is wanted again is asked for by the next run.
	SummaryLane: releaseUnless(`NULL::timestamptz`),
	ConsoleLane: releaseUnless(consoleDue),
	LearnLane:   releaseUnless(`NULL::timestamptz`),
	JudgeLane:   releaseUnless(noticesDue),
	NoticeLane:  releaseUnless(noticesDue),
}

func releaseUnless(due string) string {
	return `WITH next AS MATERIALIZED (SELECT ` + due + ` AS due)
		UPDATE lanes SET due_at = next.due, node_id = CASE WHEN next.due <= clock_timestamp() THEN node_id END
		FROM next WHERE id = $1 RETURNING node_id IS NULL`
}
