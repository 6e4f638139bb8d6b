package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
	"deputy/core/explain"
	"deputy/policy"
)

const explainedConfig = `resources:
  notes: {type: files, root: ./notes}
  vault: {type: files, root: ./vault}
bots:
  ops:
    grants:
      - {tool: notes.*, where: {path: "docs/**"}}
      - tool: vault.read
channels:
  %s:
    grants: [{tool: notes.*}]
`

type explainRig struct {
	*rig
	room    chat.Place
	address string
}

func newExplainRig(t *testing.T) explainRig {
	t.Parallel()
	r := explainRig{rig: newRig(t, chat.Telegram, echo)}
	r.room = r.Group("ops", r.ana, r.ben)
	r.address = "telegram:" + r.room.Channel
	r.configure(explainedConfig, r.id(r.room.Channel))
	return r
}

func (r explainRig) file(name, text string) string {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return name
}

// variant writes the config with some text replaced.
func (r explainRig) variant(pairs ...string) string {
	text, err := os.ReadFile(filepath.Join(r.dir, "deputy.yaml"))
	if err != nil {
		r.t.Fatal(err)
	}
	return r.file("new.yaml", strings.NewReplacer(pairs...).Replace(string(text)))
}

func (r explainRig) matches(text string, patterns ...string) {
	r.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			r.t.Errorf("no %q in:\n%s", pattern, text)
		}
	}
}

func (r explainRig) diff(args ...string) (report explain.Report) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.cli(append([]string{"policy", "diff", "--json"}, args...)...)), &report); err != nil {
		r.t.Fatal(err)
	}
	return report
}

func TestExplainAndWhyNameEachLayersRule(t *testing.T) {
	r := newExplainRig(t)
	r.start()
	r.cli("grant", "--channel", r.address, "notes.read", "deny", "path=docs/hr/**")
	explained := func(args ...string) string {
		return r.cli(append([]string{"explain", "--bot", "ops", "--channel", r.address}, args...)...)
	}
	r.matches(explained("notes.read", "path=docs/x/../hr/a"), `^deny: notes.read .*"docs/hr/a"`,
		`  bot: auto by #\d+ notes.\* path=docs/\*\* \(from the config\)`, `> channel: deny by #\d+ notes.read deny .* \(from a command\)`)
	r.matches(explained("notes.write", "path=docs/a", "content=x", "--person", "ben"), `^auto`)
	r.matches(explained("notes.write", "path=docs/a", "content=x", "--tainted", "--json"), `"mode": "ask"`, `"tainted": true`)
	r.matches(explained("vault.read", "path=a"), `^deny`, `> channel: deny, because no grant`)

	r.ask(r.ben, r.room, "/why", "No decision is on record")
	r.matches(r.ask(r.ben, r.room, "/why notes.write path=docs/a content=x", "would get").Text, "auto", "bot: auto by", "read outside content")
	r.ask(r.ben, r.room, "/run notes.read path=docs/hr/a", "cannot be used")
	r.matches(r.ask(r.ben, r.room, "/why", "got the verdict").Text, `applied was #\d+ .*from a command`, "bot: auto by")

	hidden, missing := r.ask(r.ben, r.room, "/why vault.read path=a", "no tool").Text, r.ask(r.ben, r.room, "/why vault.reed path=a", "no tool").Text
	if hidden != strings.Replace(missing, "reed", "read", 1) {
		t.Errorf("a hidden tool gets %q, and a missing one %q", hidden, missing)
	}
	r.ask(r.ana, r.room, "/run vault.read path=a", "vault.read")
	if text := r.ask(r.ben, r.room, "/why", "no tool that you can use").Text; strings.Contains(text, "vault") {
		t.Error(text)
	}
	r.ask(r.ana, r.room, "/why", "channel: deny, because no grant")

	table := r.file("t.yaml", fmt.Sprintf("- {channel: %q, tool: notes.read, args: {path: docs/hr/a}, expect: deny}", r.address))
	r.matches(r.cli("policy", "test", "--live", table), "1 of 1 passed")
	if output, err := r.command("policy", "test", table).CombinedOutput(); err == nil {
		t.Errorf("the config alone knows of a command: %s", output)
	}
}

func TestPolicyTestNeedsNoDatabaseAndNoSlipPasses(t *testing.T) {
	r := newExplainRig(t)
	for rows, want := range map[string]string{
		"{tool: notes.read, args: {path: docs/a}, expect: auto}\n  - {tool: notes.write, args: {path: docs/a, content: 1}, tainted: true, person: ben, expect: ask}" +
			"\n  - {tool: vault.read, args: {path: a}, expect: deny}\n  - {tool: notes.read, args: {path: ../a}, expect: invalid}": "4 of 4 passed",
		"{tool: notes.delete, args: {path: docs/a}, expect: auto}":                        `t.yaml:3: notes.delete .*expected auto, got ask\n +bot: ask by notes.\* path=docs`,
		"{tool: notes.delete, args: {path: docs/a}, expect: ask, approvals: 2}":           `expected ask approvals=2, got ask\n`,
		"{tool: notes.raed, args: {path: a}, expect: deny}":                               `t.yaml:3: .*did you mean "notes.read"`,
		"{tool: vault.read, args: {pth: a}, expect: deny}":                                `t.yaml:3: .*got invalid\n.*path`,
		"{tool: notes.read, args: {path: a}, expect: deny, person: benn}":                 `t.yaml:3: .*did you mean "ben"`,
		"{tool: notes.read, args: {path: a}, expect: deny, bot: opz}":                     `t.yaml:3: .*served by ops`,
		"{tool: notes.read, args: {path: a}, expect: deny, channel: \"telegram:123456\"}": `t.yaml:3: .*no channel`,
		"{tool: notes.read, args: {path: a}, expcet: deny}":                               `t.yaml:3: .*did you mean "expect"`,
		"": "no calls",
	} {
		if rows != "" {
			rows = "  - " + rows
		}
		cmd := r.command("policy", "test", r.file("t.yaml", fmt.Sprintf("channel: %q\ncalls:\n%s\n", r.address, rows)))
		cmd.Env = []string{}
		output, _ := cmd.CombinedOutput()
		r.matches(string(output), want)
		if code := cmd.ProcessState.ExitCode(); (code == 0) != strings.HasSuffix(want, "passed") || code > 1 {
			t.Errorf("%s: exit code %d", rows, code)
		}
	}
}

func TestPolicyDiffReplaysThePastAndChangesNothing(t *testing.T) {
	r := newExplainRig(t)
	r.start()
	r.cli("grant", "--channel", r.address, "notes.read", "deny", "path=docs/hr/**")
	r.ask(r.ben, r.room, "/run notes.read path=docs/hr/a", "cannot be used")
	r.ask(r.ben, r.room, "/run notes.read path=other", "cannot be used")
	r.ask(r.ben, r.room, "/run notes.write path=docs/a content=x", "docs/a")
	r.Say(chattest.Speech{From: r.ben, Place: r.room, Text: "/run notes.delete path=docs/a", Mention: true})
	card := r.wait("a card", func(s chattest.Sent) bool { return len(s.Buttons) > 0 })
	r.Click(r.ana, card, "Approve")
	r.wait("the deletion", func(s chattest.Sent) bool { return strings.Contains(strings.ToLower(s.Text), "deleted") })

	db, err := sql.Open("pgx", r.database)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	state := func() (text string) {
		if err := db.QueryRow(`SELECT concat((SELECT json_agg(w) FROM workspaces w), (SELECT json_agg(g) FROM grants g), (SELECT count(*) FROM configs))`).Scan(&text); err != nil {
			t.Fatal(err)
		}
		return text
	}
	before := state()
	if report := r.diff("deputy.yaml"); report.Replayed != 4 || len(report.Changes) > 0 {
		t.Errorf("the same config gives %+v", report)
	}
	wider := r.variant(`{tool: notes.*, where: {path: "docs/**"}}`, "notes.read\n      - {tool: notes.write, mode: ask}\n      - {tool: notes.delete, approvals: 2}")
	r.matches(r.cli("policy", "diff", wider), `^LOOSER: deny -> auto, notes.read .*\n  bot: auto by notes.read \(from the config\)\n.*"other"`,
		`stricter: auto -> ask, notes.write`, `stricter: ask -> ask approvals=2, notes.delete`, "replayed: 4, looser: 1, stricter: 2")
	if report := r.diff(wider, "--since", "2200-01-01"); report.Replayed != 0 {
		t.Errorf("the future holds %+v", report)
	}
	if report := r.diff(r.variant("ben: {", "ben: {grants: [], ")); len(report.Changes) != 2 || report.Changes[0].After.Mode != policy.Deny {
		t.Errorf("with no grants for the requester: %+v", report)
	}
	if after := state(); after != before {
		t.Errorf("the directory was\n%s\nand is\n%s", before, after)
	}

	// Copies of the calls, of which every tenth is erased.
	copies := 300
	if os.Getenv("DEPUTY_TEST_LARGE") != "" {
		copies = 28_000
	}
	_, err = db.Exec(`INSERT INTO audit (workspace_id, kind, bot_id, channel_id, person_id, run_id, digest, payload, requester_id, ancestors)
		SELECT workspace_id, kind, bot_id, channel_id, person_id, run_id, digest,
			CASE WHEN n % 10 > 0 THEN (payload::jsonb || jsonb_build_object('call', n * 100 + id))::json END, requester_id, ancestors
		FROM audit, generate_series(1, $1::int) n WHERE kind = 'decision' AND payload->'granted' IS NOT NULL`, copies)
	if err != nil {
		t.Fatal(err)
	}
	wider, start := r.variant("docs/**", "**"), time.Now()
	report, kept := r.diff(wider), 1+copies*9/10
	t.Logf("%d decisions in %v", report.Replayed, time.Since(start))
	if report.Replayed != 4*kept || report.Erased != 4*copies/10 || len(report.Changes) != 1 || len(report.Changes[0].Calls) != kept {
		t.Errorf("replayed %d, erased %d, in %d groups", report.Replayed, report.Erased, len(report.Changes))
	}
	r.cli("revoke", "--bot", "ops", "notes.*")
	if report := r.diff("deputy.yaml"); len(report.Changes) != 2 || report.Changes[0].Looser {
		t.Errorf("a revoked grant came back: %d groups", len(report.Changes))
	}
}
