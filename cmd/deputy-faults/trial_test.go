//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/cmd/internal/harness"
	"deputy/core/chat"
)

var breaches = flag.Bool("breaches", false, "also run a build that breaks the guarantees, which takes minutes")

// short has each fault once.
func short(t *testing.T) options {
	if testing.Short() {
		t.Skip("it takes half a minute")
	}
	return options{platform: chat.Telegram, seed: 1, messages: 500, faults: len(faults), chats: 20, rate: 40,
		takeover: 10 * time.Second, patience: 2 * time.Minute}
}

func build(t *testing.T, flags ...string) string {
	harness.DependOn("../..")
	binary, err := harness.Program(t.Context(), "", t.TempDir(), append(flags, "-ldflags=-s -w")...)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func begin(t *testing.T, o options) *trial {
	o.dir = t.TempDir()
	run, err := newTrial(t.Context(), o, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := run.close(); err != nil {
			t.Error(err)
		}
		for _, n := range run.nodes {
			if t.Failed() {
				t.Logf("%s printed:\n%s", n.name, n.lastWords())
			}
		}
	})
	return run
}

// played leaves the database up.
func played(t *testing.T, o options) (*trial, *history) {
	run := begin(t, o)
	h, err := run.play(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return run, h
}

func TestThreeNodes(t *testing.T) {
	o := short(t)
	o.binary, o.takeover = build(t), time.Minute // A busy machine proves nothing about ten seconds.
	t.Run("keep the guarantees through every fault", func(t *testing.T) { everyFault(t, o) })
	t.Run("give a soak its samples", func(t *testing.T) {
		t.Parallel()
		if s, err := begin(t, o).sample(t.Context()); err != nil || min(s.memory, s.postgres, s.goroutines, s.connections) == 0 {
			t.Errorf("the sample is %+v, %v", s, err)
		}
	})
	t.Run("count a call that began just before Postgres crashed", func(t *testing.T) { crashInACall(t, o) })
}

func crashInACall(t *testing.T, o options) {
	t.Parallel()
	run, h := begin(t, o), &history{}
	probe := run.talks[stallingChat]
	probe.say(t.Context(), stall)
	if _, err := await(t.Context(), o.patience, "the model to be asked", run.model.stalled); err != nil {
		t.Fatal(err)
	}
	if err := run.restartPostgres(t.Context(), syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}
	probe.listen(t.Context(), o.patience, false)
	// The first call was never answered, so all that is booked beyond what was served is its own.
	for deadline := time.Now().Add(o.patience / 3); h.accounts[probe.user.Name].booked <= h.accounts[probe.user.Name].served; {
		if err := run.readAccounts(h); err != nil || time.Now().After(deadline) {
			t.Fatalf("the call is forgotten: %+v, %v", h.accounts[probe.user.Name], err)
		}
	}
}

func everyFault(t *testing.T, o options) {
	t.Parallel()
	run, h := played(t, o)
	if err := report(t.Output(), o, h); err != nil {
		t.Error(err)
	}
	c := h.count()
	if slices.ContainsFunc(wideMix, func(d deed) bool { return c.deeds[d] == 0 }) || c.unknown == 0 || c.refused == 0 {
		t.Errorf("the run left something untried: %v, %d unknown outcomes, %d refusals", c.deeds, c.unknown, c.refused)
	}

	conn, err := pgx.Connect(t.Context(), run.postgres.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), `UPDATE audit SET run_id = run_id + 1 WHERE id = (SELECT min(id) FROM audit WHERE kind = 'call')`); err != nil {
		t.Fatal(err)
	}
	if run.verifyAudit(h); !slices.Contains(brokenIn(h), "the audit chain verifies") {
		t.Errorf("a tampered row passed: %s", h.audit)
	}
}

// sabotage is what a careless change might do to each guarantee.
var sabotage = []struct{ breaks, file, old, new string }{
	{"every message answered, once", "storage/inbox.go", `'message', id FROM message`, `'message', id FROM message WHERE $7::text NOT LIKE '%c9m9 %'`},
	{"in order", "storage/transcript.go", `'retrying') ORDER BY lane_id, id LIMIT 1`, `'retrying') ORDER BY lane_id, id DESC LIMIT 1`},
	{"no effect twice", "core/gate/execute.go", `t.Effect == policy.Read || t.Spec.Idempotent`, `t.Effect != policy.Read || !t.Spec.Idempotent`},
	{"no effect without its grant", "core/gate/gate.go", `v.Mode, v.Refusal = policy.Deny, tool.Failure(tool.NotAllowed, v.Reason)`, `v.Mode = policy.Auto`},
	{"no effect without its approval", "core/approve/card.go", "case storage.CardApproved:\n\t\treturn card, nil, nil", "case storage.CardApproved, card.State:\n\t\treturn card, nil, nil"},
	{"no budget overshot", "storage/tallies.go", `$11, $12) RETURNING true`, `$11, $12) IS NOT NULL RETURNING true`},
	{followed, "core/timer/fire.go", `if t.NextAt = Next(t.When, now);`, `if again := t.When.Start.Add(time.Second); now.Before(again) { t.NextAt = &again; tx.SaveTimer(t) } else if t.NextAt = Next(t.When, now);`},
	{timely, "storage/node.go", `claimLife           = `, `claimLife           = 2 * `},
}

func TestTheCheckerCatchesABuildThatBreaksEachGuarantee(t *testing.T) {
	if !*breaches {
		t.Skip("give -breaches")
	}
	o, dir, replaced := short(t), t.TempDir(), map[string]string{}
	o.patience = 40 * time.Second
	for _, s := range sabotage {
		path, err := filepath.Abs(filepath.Join("../..", s.file))
		if err != nil {
			t.Fatal(err)
		}
		source, err := os.ReadFile(path)
		if err != nil || bytes.Count(source, []byte(s.old)) != 1 {
			t.Fatalf("%s should hold %q once: %v", s.file, s.old, err)
		}
		replaced[path] = filepath.Join(dir, strings.ReplaceAll(s.file, "/", "_"))
		if err := os.WriteFile(replaced[path], bytes.Replace(source, []byte(s.old), []byte(s.new), 1), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{replaced})
	path := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(path, overlay, 0o600); err != nil {
		t.Fatal(err)
	}
	o.binary = build(t, "-overlay", path)
	_, h := played(t, o)
	if report(t.Output(), o, h) == nil {
		t.Error("the report finds no fault")
	}
	for _, s := range sabotage {
		if !slices.Contains(brokenIn(h), s.breaks) {
			t.Errorf("the checker missed the breach of %q", s.breaks)
		}
	}
}
