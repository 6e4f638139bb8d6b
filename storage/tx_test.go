package storage

import (
	"errors"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
	"deputy/storage/pgtest"
)

func TestStoresOpenAnEmptyDatabaseTogetherAndRefuseANewerOne(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	var opening sync.WaitGroup
	for range 5 {
		opening.Go(func() {
			if s, err := Open(t.Context(), url); err != nil || s.Close() != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	execute(t, open(t, url), `INSERT INTO deputy_migrations (version_id, is_applied) VALUES (9999, true)`)
	if _, err := Open(t.Context(), url); !errors.Is(err, ErrNewer) {
		t.Errorf("opening a newer database: %v", err)
	}
}

func TestTransactionsAreAtomic(t *testing.T) {
	s, _ := pair(t)
	paths := map[string]func(tx *Tx){
		"pipeline": func(*Tx) {},
		"begun":    func(tx *Tx) { _ = tx.Flush() },
		"jobs":     func(tx *Tx) { tx.Wake("send/x") },
	}
	faults := map[string]func(tx *Tx) error{
		"work":      func(*Tx) error { return errors.New("no") },
		"statement": func(tx *Tx) error { tx.exec(`SELECT 1 / $1`, 0); return nil },
		"encoding":  func(tx *Tx) error { tx.exec(`SELECT $1::int`, struct{}{}); return nil },
		"fence":     func(tx *Tx) error { tx.Hold(&Claim{Lane: "send/y"}); return nil },
		"ignored": func(tx *Tx) error {
			tx.exec(`SELECT 'x'`).QueryRow(into(new(int)))
			_ = tx.Flush()
			return nil
		},
		"panic": func(*Tx) error { panic("no") },
	}
	for path, take := range paths {
		for name, fault := range faults {
			err := Recovered(func() error {
				return s.Do(t.Context(), func(tx *Tx) error {
					tx.Audit(Audit{})
					tx.AfterCommit(func() { t.Errorf("%s, %s: AfterCommit ran", path, name) })
					take(tx)
					defer tx.Audit(Audit{})
					return fault(tx)
				})
			})
			if left := count(t, s, "audit") + count(t, s, "river_job"); err == nil || left > 0 {
				t.Fatalf("%s, %s: %d rows left, error %v", path, name, left, err)
			}
		}
	}
	for _, take := range paths {
		check(t, s.Do(t.Context(), func(tx *Tx) error { tx.Audit(Audit{}); take(tx); return nil }))
	}
	await(t, s, len(paths), "audit")
}

func TestACommitInDoubtIsNotRepeated(t *testing.T) {
	a, b := pair(t)
	err := a.Do(t.Context(), func(tx *Tx) error {
		tx.snapshot()
		tx.Audit(Audit{})
		tx.query(`SELECT 1`).QueryRow(func(pgx.Row) error {
			await(t, b, 1, "(SELECT FROM audit LIMIT 1) a")
			execute(t, b, `UPDATE workspaces SET revision = revision + 1`)
			return errors.New("the answer was lost")
		})
		return nil
	})
	if n := count(t, a, "audit"); err == nil || n != 1 {
		t.Errorf("committed %d times, error %v", n, err)
	}
}

func TestACardThatHoldsNULIsRedrawn(t *testing.T) {
	s, _ := pair(t)
	check(t, s.Do(t.Context(), func(tx *Tx) error {
		to := Target{Address: "slack:C1"}
		tx.Post(to, Content{File: &chat.File{}}, 1)
		tx.Post(to, Content{Card: &chat.Card{Title: "a\x00b"}}, 1)
		return tx.Redraw(1, chat.Card{})
	}))
	await(t, s, 1, "outbox WHERE replaces > 0")
}

func TestASequelIsADurableTransactionOfItsOwn(t *testing.T) {
	s, _ := pair(t)
	execute(t, s, `CREATE TABLE seen (part text, xid xid8 DEFAULT pg_current_xact_id(), durable text DEFAULT current_setting('synchronous_commit'))`)
	for path, enter := range map[string]func(tx *Tx){"pipeline": func(*Tx) {}, "begun": func(tx *Tx) { _ = tx.Flush() }} {
		for _, divisor := range []int{0, 1} {
			err := s.Do(t.Context(), func(tx *Tx) error {
				tx.exec(`SELECT lock_tallies(1)`)
				enter(tx)
				tx.exec(`INSERT INTO seen SELECT $1::text WHERE 1 / $2 > 0`, path, divisor)
				tx.then(`INSERT INTO seen VALUES ($1)`, path)
				return nil
			})
			if (err == nil) != (divisor == 1) {
				t.Errorf("%s, dividing by %d: %v", path, divisor, err)
			}
		}
		var got string
		check(t, s.pool.QueryRowContext(t.Context(), `SELECT count(DISTINCT xid) || ' ' || string_agg(durable, ' ' ORDER BY xid) FROM seen WHERE part = $1`, path).Scan(&got))
		if got != "2 off on" {
			t.Errorf("%s: the transactions and their durability are %q", path, got)
		}
	}
}
