//go:build unix

package e2e

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/adapters/chattest"
	"deputy/core/chat"
	"deputy/core/source"
	"deputy/storage/pgtest"
)

// A routine's run ends with its lane locked, and then locks its timer and the clock's lane.
func TestNothingHoldsATimerWhileItWaitsForTheLaneOfItsRuns(t *testing.T) {
	t.Parallel()
	d := newScheduleDesk(t, chat.Telegram, "  rounds: {every: 1h, channel: %[2]s, as: ben, prompt: patrol}\n")
	d.plans["patrol"] = append(d.plans["patrol"], ticketCall("tickets_get", "/round"))
	d.open()
	d.passTime(d.timersRest() + time.Minute)
	d.hears(d.group, "patrol ended ok")
	wait := d.timersRest()
	const lane = `lanes WHERE id LIKE 'run/%/timer/%'`

	other, err := pgx.Connect(t.Context(), d.database)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close(t.Context())
	if _, err := other.Exec(t.Context(), `BEGIN; SELECT FROM `+lane+` FOR UPDATE`); err != nil {
		t.Fatal(err)
	}
	d.passTime(wait + time.Minute)
	(&lookout{rig: d.rig}).until(`(SELECT count(*) FROM runs) = 2`)
	other.Close(t.Context())
	d.timersRest()

	d.queryText(`UPDATE timers SET name = '' RETURNING name`) // As if a person had set it.
	deleting := d.command("schedules", "delete", "1")
	pgtest.LocksInOrder(t, d.database, lane, "timers", func() { err = deleting.Run() })
	if left := d.listedSchedules(); err != nil || len(left) > 0 {
		t.Errorf("deleting it gives %v, and leaves %v", err, left)
	}
}

// Stopping tasks locks their lanes in the order of their ids.
func TestNewsLocksItsTasksInTheOrderOfTheirLanes(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, chat.Telegram, "")
	w.start()
	var cards []chattest.Sent
	for _, goal := range []string{"one", "two"} {
		w.commission(w.ben, w.DM(w.ben), goal, `{"do":"Move"}`, inOneTurn(ticketCall("tickets_put", "/"+goal)))
		cards = append(cards, w.card("/"+goal))
	}
	l := &lookout{rig: w.rig, store: w.store()}
	l.until(`(SELECT count(*) FROM runs WHERE state = 'waiting') = 2 AND NOT EXISTS (SELECT FROM outbox WHERE state = 'pending')`)
	pgtest.LocksInOrder(t, w.database, `lanes WHERE id LIKE '%/task/1'`, `lanes WHERE id LIKE '%/task/2'`, func() {
		l.sense(w.DM(w.ben), source.Item{Key: "both", Kind: source.File, Title: "Both changed", Refs: []string{"/one", "/two"}})
	})
	for _, card := range cards {
		w.shows(card, "Withdrawn", 0)
	}
}
