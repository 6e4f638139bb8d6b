package storage

import (
	"fmt"
	"testing"
	"time"
)

func TestReservationsStaySmallWithoutAutovacuum(t *testing.T) {
	s, _ := pair(t)
	execute(t, s, `ALTER TABLE reservations SET (autovacuum_enabled = false)`)
	chores := func() BudgetChores { return get(t, s, (*Tx).BudgetChores) }
	if due := chores(); due != (BudgetChores{}) {
		t.Fatalf("with no reservations: %+v", due)
	}
	execute(t, s, `INSERT INTO reservations (id, workspace_id, node_id, day, bot_id, channel_id, person_id, model, tallies, held_in, held_tokens, held_cost,
			input, output, cost, settled)
		SELECT i, 1, 0, '2026-01-01', 1, 1, 1, 'm', '{}', '{}', 0, 0, 1, 1, 1, true FROM generate_series(1, 3000) i`)
	if due := chores(); due != (BudgetChores{Book: true, Vacuum: true}) {
		t.Fatalf("under load: %+v", due)
	}
	check(t, s.Do(t.Context(), func(tx *Tx) error { tx.Book(); return nil }))
	if due := chores(); due != (BudgetChores{Vacuum: true, Calm: true}) {
		t.Fatalf("after the booking: %+v", due)
	}
	for deadline := time.Now().Add(patience); count(t, s, `pg_relation_size('reservations') size WHERE size > 0`) > 0; { // An older snapshot may hold rows back.
		if check(t, s.VacuumReservations(t.Context(), true)); time.Now().After(deadline) {
			t.Fatal("the table keeps its room")
		}
	}
	if due := chores(); due != (BudgetChores{}) {
		t.Errorf("after the vacuum: %+v", due)
	}
}

func TestOnlyTalliesThatAreOverAreDropped(t *testing.T) {
	s, _ := pair(t)
	ago := func(days int, layout string) string { return time.Now().AddDate(0, 0, -days).Format(layout) }
	tallies := []struct {
		period    string
		age, held int
		kept      bool
	}{
		{ago(42, time.DateOnly), 42, 0, false}, {ago(43, time.DateOnly), 43, 1, true}, {ago(38, time.DateOnly), 38, 0, true},
		{ago(75, "2006-01"), 75, 0, false}, {ago(0, "2006-01"), 0, 0, true},
		{RunID(9).Period(), 41, 0, false}, {RunID(10).Period(), 39, 0, true}, {RunID(100).Period(), 0, 0, true},
	}
	for _, tally := range tallies {
		execute(t, s, fmt.Sprintf(`INSERT INTO tallies (workspace_id, key, held_tokens, created_at) VALUES (1, '%s', %d, now() - interval '%d days')`,
			Tally{Period: tally.period}.key(), tally.held, tally.age))
	}
	drop := func() { check(t, s.Do(t.Context(), func(tx *Tx) error { tx.DropOldTallies(); return nil })) }
	drop()
	for _, tally := range tallies {
		if kept := count(t, s, `tallies WHERE key = '`+Tally{Period: tally.period}.key()+`'`) == 1; kept != tally.kept {
			t.Errorf("%s: kept is %t", tally.period, kept)
		}
	}
	execute(t, s, `UPDATE tallies SET created_at = now() - interval '41 days'`)
	if drop(); count(t, s, `tallies WHERE key LIKE 'run%'`) > 0 {
		t.Error("the last runs' tallies stay although they are old")
	}
}
