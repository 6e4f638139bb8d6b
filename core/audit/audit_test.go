package audit

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/host"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// trail is a store, with a connection of its own to change the database behind its back.
type trail struct {
	*storage.Store
	t    testing.TB
	conn *pgx.Conn
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTrail(t testing.TB) *trail {
	url := pgtest.URL(t)
	store, err := storage.Open(t.Context(), url)
	check(t, err)
	store.Keys().Use(t.TempDir(), nil)
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _, _ = store.Close(), conn.Close(context.Background()) })
	return &trail{store, t, conn}
}

func (tr *trail) write(rows int, d storage.Detail) {
	check(tr.t, tr.Do(tr.t.Context(), func(tx *storage.Tx) error {
		for range rows {
			tx.Audit(storage.Audit{Kind: storage.AuditCall, Detail: d})
		}
		return nil
	}))
}

func (tr *trail) seal(rows int) {
	tr.write(rows, storage.Detail{Tool: "a.b", Arguments: "\x00 é"})
	check(tr.t, Seal(tr.t.Context(), tr.Store))
}

func (tr *trail) sql(statements string) {
	tr.t.Helper()
	_, err := tr.conn.Exec(tr.t.Context(), statements)
	check(tr.t, err)
}

func (tr *trail) intact(rows, pruned int64) {
	tr.t.Helper()
	var done, whole int64
	if r, err := Verify(tr.t.Context(), tr.Store, func(d, w int64) { done, whole = d, w }); err != nil || done != rows || whole != rows || r.Rows != rows || r.Pruned != pruned || r.Anchored != rows+pruned {
		tr.t.Fatalf("got %+v, %v; want %d rows after %d", r, err, rows, pruned)
	}
}

func (tr *trail) broken(seq int64, problem string, files ...string) {
	tr.t.Helper()
	_, err := Verify(tr.t.Context(), tr.Store, nil, files...)
	if b, ok := errors.AsType[*Breach](err); !ok || b.Seq != seq || !strings.Contains(b.Problem, problem) {
		tr.t.Fatalf("got %v, want %q at position %d", err, problem, seq)
	}
}

const copyRow = `INSERT INTO audit (workspace_id, at, kind, bot_id, channel_id, person_id, run_id, digest, salt, payload, seq, hash)
	SELECT workspace_id, %s, kind, 0, 0, 0, 0, digest, salt, payload, %s, hash FROM audit WHERE seq = 3`

func TestVerifyNamesTheFirstBadRow(t *testing.T) {
	t.Parallel()
	tr := newTrail(t)
	tr.seal(4)
	tr.sql(`CREATE TABLE early AS TABLE audit_chains`)
	tr.seal(4)
	tr.intact(8, 0)
	tr.sql(`CREATE TABLE rows AS TABLE audit; CREATE TABLE ends AS TABLE audit_chains`)
	file, err := os.ReadFile(CheckpointFile(tr.Store))
	check(t, err)
	type tampering struct {
		sql     string
		seq     int64
		problem string
	}
	cases := []tampering{
		{`DELETE FROM audit WHERE seq = 1`, 1, "removed"},
		{`DELETE FROM audit WHERE seq = 5`, 5, "removed"},
		{`UPDATE audit SET workspace_id = 2 WHERE seq = 5`, 5, "removed"},
		{`UPDATE audit SET seq = 7 - seq WHERE seq IN (3, 4)`, 3, "moved"},
		{fmt.Sprintf(copyRow, "at", "3"), 3, "inserted"},
		{fmt.Sprintf(copyRow, "at", "9"), 9, "inserted"},
		{fmt.Sprintf(copyRow, "at - interval '1 day'", "NULL"), 9, "inserted"},
		{`UPDATE audit SET payload = '{}' WHERE seq = 3`, 3, "altered"},
		{`UPDATE audit SET salt = salt || convert_to(payload::text, 'UTF8'), payload = NULL WHERE seq = 3`, 3, "altered"},
		{`UPDATE audit SET payload = NULL, salt = NULL WHERE seq = 3`, 3, "no erasure"},
		{`UPDATE audit SET payload = NULL, salt = NULL WHERE seq = 3; INSERT INTO audit (workspace_id, kind, bot_id, channel_id, person_id, run_id, digest, payload)
			VALUES (1, 'erasure', 0, 0, 0, 0, '', '{"erased":[3]}')`, 3, "no erasure"},
		{`DELETE FROM audit WHERE seq > 6`, 7, "cut"},
		{`DELETE FROM audit WHERE seq > 4; UPDATE audit_chains SET head = (SELECT head FROM early)`, 5, "cut"},
		{`TRUNCATE audit, audit_chains`, 1, "cut"},
		{`DELETE FROM audit WHERE seq <= 4; UPDATE audit_chains SET base = (SELECT head FROM early)`, 1, "retention"},
		// The sealer itself is made to compute the chain again.
		{`UPDATE audit SET seq = NULL, bot_id = 9 WHERE seq > 4; UPDATE audit_chains SET head = (SELECT head FROM early)`, 5, "rewritten"},
	}
	for _, set := range []string{"at = at + '1 microsecond'", "kind = 'x'", "bot_id = 1", "channel_id = 1", "person_id = 1", "requester_id = 1",
		"run_id = 1", "ancestors = '{x}'", "digest = sha256(digest)", "hash = sha256(hash)", "id = DEFAULT"} {
		cases = append(cases, tampering{`UPDATE audit SET ` + set + ` WHERE seq = 3`, 3, "changed"})
	}
	for _, c := range cases {
		t.Run(c.sql, func(t *testing.T) {
			tr := &trail{tr.Store, t, tr.conn}
			tr.sql(`DELETE FROM audit; DELETE FROM audit_chains; INSERT INTO audit OVERRIDING SYSTEM VALUE TABLE rows; INSERT INTO audit_chains TABLE ends`)
			check(t, os.WriteFile(CheckpointFile(tr.Store), file, 0o600))
			tr.intact(8, 0)
			tr.sql(c.sql)
			tr.broken(c.seq, c.problem)
		})
	}
}

func TestAChainRecomputedWithoutTheKeyIsFoundWithNoFile(t *testing.T) {
	t.Parallel()
	tr := newTrail(t)
	tr.seal(3)
	tr.sql(`UPDATE audit SET seq = NULL, bot_id = 9`)
	check(t, tr.Do(t.Context(), func(tx *storage.Tx) error {
		chain, _ := tx.LockChain()
		links, err := tx.Unsealed(3)
		chain.Head.Hash = nil
		for i := range links {
			links[i].Seq = int64(i + 1)
			links[i].Hash = notary{workspace: tr.ChainOwner()}.hash(chain.Head.Hash, &links[i])
			chain.Head.Hash = links[i].Hash
		}
		tx.Seal(links, chain.Head)
		return err
	}))
	check(t, os.Remove(CheckpointFile(tr.Store)))
	tr.write(1, storage.Detail{})
	tr.broken(1, "not signed")
}

func TestACopyOfTheCheckpointsFindsACutTail(t *testing.T) {
	t.Parallel()
	tr, copied := newTrail(t), filepath.Join(t.TempDir(), "copy")
	tr.seal(3)
	check(t, os.Rename(CheckpointFile(tr.Store), copied))
	tr.sql(`TRUNCATE audit, audit_chains`)
	tr.intact(0, 0)
	tr.broken(1, "cut", copied)
}

func TestSealersMissNoLateRowAndHoldUpNoWriter(t *testing.T) {
	t.Parallel()
	tr := newTrail(t)
	check(t, tr.Do(t.Context(), func(late *storage.Tx) error {
		late.Audit(storage.Audit{})
		err := late.Flush()
		tr.seal(2)
		return err
	}))
	check(t, tr.Do(t.Context(), func(sealing *storage.Tx) error {
		_, err := sealing.LockChain()
		tr.write(1, storage.Detail{})
		return err
	}))
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() { tr.seal(600) })
	}
	nodes.Wait()
	tr.intact(2404, 0)
}

func TestPruningKeepsTheChainAndHidesNothing(t *testing.T) {
	t.Parallel()
	tr := newTrail(t)
	tr.write(1500, storage.Detail{})
	tr.sql(`UPDATE audit SET at = at - interval '2 days'`)
	tr.seal(3)
	day := host.Retention{Audit: 24 * time.Hour}
	tr.sql(`CREATE TABLE taken AS SELECT * FROM audit WHERE seq = 7; DELETE FROM audit WHERE seq = 7`)
	if err := Retain(t.Context(), tr.Store, day, time.Now()); err == nil {
		t.Error("a broken chain was pruned")
	}
	tr.broken(7, "removed")
	tr.sql(`INSERT INTO audit OVERRIDING SYSTEM VALUE TABLE taken`)
	check(t, Retain(t.Context(), tr.Store, host.Retention{}, time.Now()))
	tr.intact(1503, 0)
	check(t, Retain(t.Context(), tr.Store, day, time.Now()))
	tr.intact(4, 1500)
	check(t, Retain(t.Context(), tr.Store, day, time.Now().Add(48*time.Hour)))
	tr.intact(1, 1504)
	tr.sql(`DELETE FROM audit`)
	tr.broken(1505, "cut")
}

func TestExportPagesAndKeepsCellsText(t *testing.T) {
	t.Parallel()
	tr := newTrail(t)
	tr.seal(page + 1)
	for _, note := range []string{"=1+1", "+1", "-1", "@x", "\t=1", "007"} {
		tr.write(1, storage.Detail{Note: note, Arguments: "a,\"b\"\nc"})
	}
	var out bytes.Buffer
	check(t, Export(t.Context(), tr.Store, storage.AuditFilter{}, CSV(&out)))
	rows, err := csv.NewReader(&out).ReadAll()
	if check(t, err); len(rows) != page+8 {
		t.Fatalf("%d lines", len(rows))
	}
	for _, row := range rows[page+2:] {
		if row[14] != "a,\"b\"\nc" || row[21][0] != '\'' {
			t.Errorf("cells are not text: %q", row)
		}
	}
}

func TestNoSeparatorStartsAFormula(t *testing.T) {
	for cell, want := range map[string]string{"ops;=1+1": "ops;'=1+1", `a;"@x`: `a;"'@x`, "a\n+1": "a\n'+1", "ls -l; cat a=b": "ls -l; cat a=b"} {
		if got := text(cell); got != want {
			t.Errorf("%q is written as %q, want %q", cell, got, want)
		}
	}
}

func BenchmarkVerifyMillion(b *testing.B) {
	tr := newTrail(b)
	tr.write(1, storage.Detail{Account: "slack:U012AB3CD", Tool: "tickets.get", Arguments: `{"path":"/issues/1234"}`, Verdict: "auto", Layer: "bot", Rule: 1})
	tr.sql(`INSERT INTO audit (workspace_id, kind, bot_id, channel_id, person_id, run_id, digest, salt, payload)
		SELECT 1, kind, 1, 1, 1, n, digest, salt, payload FROM audit, generate_series(2, 1000000) n`)
	began := time.Now()
	check(b, Seal(b.Context(), tr.Store))
	sealing := time.Since(began)
	for b.Loop() {
		tr.intact(1_000_000, 0)
	}
	b.ReportMetric(sealing.Seconds(), "s/seal")
}

func TestARowKeepsItsBotsAncestors(t *testing.T) {
	t.Parallel()
	tr := newTrail(t)
	tr.sql(`INSERT INTO bots (workspace_id, name, parent, active, holder_id, model, housekeeping, escalate_to, persona, max_steps)
		SELECT 1, name, parent, true, 0, '', '', '', '', 1 FROM (VALUES ('aide', 'lead'), ('lead', 'chief'), ('chief', '')) b (name, parent)`)
	check(t, tr.Do(t.Context(), func(tx *storage.Tx) error { tx.Audit(storage.Audit{BotID: 1}); return nil }))
	tr.sql(`UPDATE bots SET parent = ''`)
	var out bytes.Buffer
	check(t, Export(t.Context(), tr.Store, storage.AuditFilter{Bot: "chief"}, JSONLines(&out)))
	if !strings.Contains(out.String(), `"bot":"aide","ancestors":["chief","lead"]`) {
		t.Errorf("exported %s", &out)
	}
}
