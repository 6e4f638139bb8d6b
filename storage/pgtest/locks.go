package pgtest

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// LocksInOrder fails the test if what act sets off holds the rows of second while it waits for those of first.
// Both are written as they follow FROM. act runs in a goroutine, and has returned when LocksInOrder does.
func LocksInOrder(t testing.TB, url, first, second string, act func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		t.Fatal(err)
	}
	acted := make(chan struct{})
	defer func() { _ = conn.Close(ctx); <-acted }()
	_, err = conn.Exec(ctx, `BEGIN; SELECT FROM `+first+` FOR UPDATE`)
	go func() { defer close(acted); act() }()
	for waiting := false; !waiting && err == nil; time.Sleep(10 * time.Millisecond) {
		err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))`).Scan(&waiting)
	}
	if err != nil {
		t.Fatalf("nothing waits for %s: %v", first, err)
	}
	if locked, err := conn.Exec(ctx, `SELECT FROM `+second+` FOR UPDATE NOWAIT`); err != nil || locked.RowsAffected() == 0 {
		t.Fatalf("%s is missing, or was locked before %s: %v", second, first, err)
	}
}
