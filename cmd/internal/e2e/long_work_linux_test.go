package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// A locked table makes each command take as long as the test needs.
func TestLongWorkShowsHowFarItIsAtATerminalOnly(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.configure("bots:\n  ops: {holder: ana}\n")
	p := d.start()
	d.ask(d.ana, d.dm, "/remember the kiwi tree is in the yard", "")
	p.end(syscall.SIGTERM)
	conn, err := pgx.Connect(t.Context(), d.database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())

	for _, long := range []struct{ command, table, meanwhile, result string }{
		{"audit verify", "audit", `Verifying… 0%`, "The audit trail is intact"},
		{"export ops ops.bot", "memories", `Exporting… 0\.0 MB`, "Exported ops"},
		{"import ops.bot", "memories", `Importing… \d+%`, "Imported ops"},
		{"backup all.zip", "memories", `Backing up… 0\.0 MB`, "Wrote all.zip"},
		{"restore all.zip --replace", "memories", `Restoring… [1-9]\d*%`, "Restored the backup"},
	} {
		var y *typist
		err := pgx.BeginFunc(t.Context(), conn, func(tx pgx.Tx) error {
			if _, err := tx.Exec(t.Context(), "LOCK "+long.table); err != nil {
				return err
			}
			y = atTerminal(t, d.command(strings.Fields(long.command)...))
			y.expect(long.meanwhile + `, \d+s\r`)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		y.ends(0)
		if screen := y.output(); !strings.Contains(screen[strings.LastIndex(screen, "\x1b[K"):], long.result) {
			t.Errorf("deputy %s left its sign of work on the screen: %q", long.command, screen)
		}
	}
	if output := d.cli("backup", "piped.zip"); strings.ContainsAny(output, "\x1b\r") {
		t.Errorf("a pipe was sent what is meant for a terminal: %q", output)
	}
}
