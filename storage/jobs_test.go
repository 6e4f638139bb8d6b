package storage

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func TestRiverRunsOnlyWhileJobsAreDue(t *testing.T) {
	s, other := pair(t)
	delivered := make(chan *Outgoing, 1)
	check(t, other.Do(t.Context(), func(tx *Tx) error { tx.wakeAt("send/later", time.Now().Add(time.Hour)); return nil }))
	n := join(t, s, sender(s, func(o *Outgoing) { delivered <- o }))
	if len(n.jobs.due) > 0 || count(t, s, "river_queue") > 0 {
		t.Fatal("River was started for a job that is an hour off")
	}
	check(t, post(t, other, "slack:1"))
	receive(t, "the message of a process that is no node", delivered)
	await(t, s, 1, "river_leader")
	await(t, s, 0, "river_leader") // It resigns when it stops.
	check(t, post(t, other, "slack:1"))
	receive(t, "a message after River had stopped", delivered)
}

// cutter closes the first connection on which River is about to listen for new jobs.
type cutter struct{ done atomic.Bool }

func (c *cutter) TraceQueryStart(ctx context.Context, conn *pgx.Conn, query pgx.TraceQueryStartData) context.Context {
	if strings.HasPrefix(query.SQL, "LISTEN") && strings.Contains(query.SQL, "river_insert") && !c.done.Swap(true) {
		_ = conn.Close(ctx)
	}
	return ctx
}

func (*cutter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestJobsAreTakenAfterAConnectionWasCutWhileRiverStarted(t *testing.T) {
	s, other := pair(t)
	cut, delivered := &cutter{}, make(chan *Outgoing, 1)
	s.config.Tracer = cut
	join(t, s, sender(s, func(o *Outgoing) { delivered <- o }))
	check(t, post(t, other, "slack:1"))
	if receive(t, "the message", delivered); !cut.done.Load() {
		t.Error("no connection was cut")
	}
}

func TestAnAlertReachesANodeBetweenItsBeats(t *testing.T) {
	s, other := pair(t)
	n := &Node{store: s, alerted: newSignal(), ctx: t.Context()}
	check(t, n.begin())
	go n.keepAlive()
	check(t, other.Do(t.Context(), func(tx *Tx) error { tx.Finish(&Run{ID: 1}, Cancelled); return nil }))
	receive(t, "the alert of a stop", n.alerted)
	check(t, post(t, other, "slack:1"))
	receive(t, "the alert of a job", n.alerted)
	check(t, other.Do(t.Context(), func(tx *Tx) error { tx.WakeAfterwards("run/routine"); return nil }))
	receive(t, "the alert of a wake that was put off until the commit", n.alerted)
	await(t, s, 1, "river_job WHERE args->>'lane' = 'run/routine' AND state = 'available'")
}
