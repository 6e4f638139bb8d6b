package pgtest_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestEachDatabaseIsNew(t *testing.T) {
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			conn, err := pgx.Connect(t.Context(), pgtest.URL(t))
			if err != nil {
				t.Fatal(err)
			}
			// The connection stays open: it must not keep the database from being dropped.
			if _, err := conn.Exec(t.Context(), "CREATE TABLE same_name ()"); err != nil {
				t.Fatal(err)
			}
			var limit string
			if err := conn.QueryRow(t.Context(), "SHOW max_connections").Scan(&limit); err != nil || limit != "300" {
				t.Fatalf("max_connections = %q, %v", limit, err)
			}
		})
	}
}

func TestPanicLeavesNothingBehind(t *testing.T) {
	if os.Getenv("PGTEST_PANIC") != "" {
		pgtest.URL(t)
		go panic("with the server running")
		select {}
	}
	temp := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "PGTEST_PANIC=1", "TMPDIR="+temp)
	out, _ := cmd.CombinedOutput() // Returns once the keeper, too, has closed standard error.
	if !strings.Contains(string(out), "with the server running") || strings.Contains(string(out), "pgtest: ") {
		t.Fatalf("unexpected output:\n%s", out)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Fatalf("left behind: %v, %v", left, err)
	}
}
