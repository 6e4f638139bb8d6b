package storage

import (
	"context"
	"testing"
	"time"

	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// patience bounds every wait. It is not a promise about speed.
const patience = 45 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// pair makes the test parallel, and opens two stores on one new database.
func pair(t *testing.T) (a, b *Store) {
	t.Parallel()
	url := pgtest.URL(t)
	return open(t, url), open(t, url)
}

func get[T any](t *testing.T, s *Store, work func(tx *Tx) (T, error)) T {
	t.Helper()
	value, err := Get(t.Context(), s, work)
	check(t, err)
	return value
}

func execute(t *testing.T, s *Store, statement string) {
	t.Helper()
	_, err := s.pool.ExecContext(t.Context(), statement)
	check(t, err)
}

func count(t *testing.T, s *Store, from string) (n int) {
	t.Helper()
	check(t, s.pool.QueryRowContext(t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// await waits until the database holds that many such rows.
func await(t *testing.T, s *Store, want int, from string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for count(t, s, from) != want {
		if !Pause(ctx, 10*time.Millisecond) {
			t.Fatalf("%s: %d rows, want %d", from, count(t, s, from), want)
		}
	}
}

func receive[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatalf("waiting for %s", what)
		panic("unreachable")
	}
}
