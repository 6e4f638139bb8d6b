package e2e

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/audit"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

func (r *rig) auditEntries(filters ...string) (entries []storage.AuditEntry) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.cli(append([]string{"audit", "--json"}, filters...)...)), &entries); err != nil {
		r.t.Fatal(err)
	}
	return entries
}

// dumpedLines returns the lines of a pg_dump that hold a text.
func (r *rig) dumpedLines(text string) []string {
	r.t.Helper()
	dump, err := exec.Command("pg_dump", "--data-only", r.database).Output()
	if err != nil {
		r.t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(dump), "\n"), func(line string) bool { return !strings.Contains(line, text) })
}

func TestAuditTellsFiltersFollowsAndVerifies(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	p := d.open()
	follower := launch(t, d.command("audit", "--follow"))
	follower.expect("config")
	card := d.propose(d.ben, d.group, "first")
	d.Click(d.ana, card, "Approve")
	d.hears(card.Place, "first ended ok")
	follower.expect(`approval  ana for ben  ops in .*tickets.post  approved.*/first`)
	if code := follower.end(syscall.SIGINT); code != 0 {
		t.Errorf("--follow ended with %d", code)
	}

	calls := d.auditEntries("--kind", "call", "--bot", "ops", "--person", "ben", "--tool", "tickets.*", "--since", "1h", "--channel", "telegram:"+d.group.Channel)
	if len(calls) != 1 || calls[0].Requester != "ben" || !strings.Contains(calls[0].Detail.Arguments, "/first") || !strings.Contains(string(calls[0].Grant), "tickets.*") {
		t.Errorf("the call's row is %+v", calls)
	}
	for _, filter := range []string{"--bot=x", "--person=x", "--tool=tickets.pos", "--until=1d", "--run=99", "--channel=x", "--kind=erasure"} {
		if rows := d.auditEntries(filter); len(rows) > 0 {
			t.Errorf("%s matches %+v", filter, rows)
		}
	}
	if exported := d.cli("audit", "export", "--kind", "approval"); !strings.Contains(exported, `"person":"ana","requester":"ben"`) {
		t.Errorf("exported %s", exported)
	}

	d.ask(d.ana, d.dm, "/run tickets.get path=/last", "you_sent")
	p.end(syscall.SIGTERM)
	if unsealed := d.queryText(`SELECT kind FROM audit WHERE seq IS NULL`); len(unsealed) > 0 {
		t.Errorf("a clean stop left %q unsealed", unsealed)
	}
	d.cli("audit", "verify")
	row := d.queryText(`UPDATE audit SET person_id = 77 WHERE id = (SELECT max(id) FROM audit WHERE kind = 'approval') RETURNING id::text`)[0]
	if output, err := d.command("audit", "verify").CombinedOutput(); err == nil || !strings.Contains(string(output), "row "+row+" ") {
		t.Errorf("verify: %v, %s", err, output)
	}
}

func TestErasingAPersonLeavesNoTraceInADump(t *testing.T) {
	t.Parallel()
	const canary = "zebracanary"
	d := newDesk(t, chat.Telegram)
	eve := d.User("evelyn")
	d.group = d.Group("team", d.ana, eve)
	d.permit("tickets.*", "members: everyone")
	p := d.open()
	d.ask(d.ana, d.dm, "unrelated", "unrelated ended")
	d.ask(d.ana, d.group, "earlier", "earlier ended")
	d.hears(d.request(eve, d.group, canary+"1", ticketCall("tickets_get", "/"+canary)), canary+"1 ended ok")
	overheard := d.Say(chattest.Speech{From: eve, Place: d.group, Text: "by the way " + canary})
	d.Say(chattest.Speech{From: d.ana, Place: d.group, Text: "quoting", Mention: true, ReplyTo: overheard.ID})
	d.hears(d.group, "quoting ended")
	d.ask(eve, d.group, "/remember my word is "+canary, "")
	d.ask(d.ana, d.group, "/remember Evelyn likes "+canary, "")
	d.ask(d.ana, d.group, "/memory", canary)
	d.ask(eve, d.DM(eve), "knock "+canary, "")
	card := d.propose(eve, d.group, canary+"2")
	d.queryText(`INSERT INTO summaries SELECT conversation_id, '2000-01-01', '` + canary + `', '', false FROM runs ORDER BY id DESC LIMIT 1 RETURNING text`)

	if output, err := d.command("person", "erase", "evelyn").CombinedOutput(); err == nil || !strings.Contains(string(output), "notes: 2") || len(d.dumpedLines(canary)) < 10 {
		t.Fatalf("with no answer it should say what would go, and keep it: %v, %s", err, output)
	}
	if output := d.cli("person", "erase", "evelyn", "--yes"); !strings.Contains(output, "open runs: 1") {
		t.Errorf("it printed %s", output)
	}
	d.shows(card, "erased", 0)
	d.ask(d.ana, d.group, "afterwards", "afterwards ended")
	p.end(syscall.SIGTERM)
	for _, trace := range []string{canary, "evelyn", "Evelyn"} {
		if lines := d.dumpedLines(trace); len(lines) > 0 {
			t.Errorf("the dump still holds %s:\n%s", trace, strings.Join(lines, "\n"))
		}
	}
	for _, kept := range []string{"unrelated ended", "earlier ended"} {
		if len(d.queryText(`SELECT 'x' FROM steps WHERE strpos(message::text, '`+kept+`') > 0`)) == 0 {
			t.Errorf("%q was erased too", kept)
		}
	}
	if verified := d.cli("audit", "verify"); strings.Contains(verified, "erased: 0") || len(d.auditEntries("--kind", "erasure")) != 1 {
		t.Errorf("the erasure should be recorded: %s", verified)
	}
	d.effects("GET /" + canary)
}

func TestRetentionSparesOpenRunsAndDeduplication(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	p := d.open()
	old := d.propose(d.ana, d.dm, "bygone")
	d.Click(d.ana, old, "Deny")
	d.hears(d.dm, "bygone ended denied")
	d.shows(old, "Denied", 0)
	card := d.propose(d.ben, d.group, "waiting")
	p.end(syscall.SIGTERM)

	store, err := storage.Open(t.Context(), d.database)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if err := audit.Retain(t.Context(), store, host.Retention{Messages: time.Hour, Runs: time.Hour}, time.Now().Add(2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	if lines := slices.DeleteFunc(d.dumpedLines("bygone"), func(line string) bool {
		return strings.Contains(line, "\tdecision\t") || strings.Contains(line, "\tapproval\t")
	}); len(lines) > 0 {
		t.Errorf("outside the audit trail there is still %q", lines)
	}
	if kinds := d.queryText(`SELECT kind FROM messages ORDER BY id`); !slices.Equal(kinds, []string{"deleted", "request"}) {
		t.Errorf("the messages are %q", kinds)
	}
	d.queryText(`UPDATE messages SET created_at = now() - interval '3 days' RETURNING kind`)
	if err := store.ExpireMessages(t.Context(), time.Now()); err != nil || len(d.queryText(`SELECT kind FROM messages`)) != 1 {
		t.Errorf("only the open run's message should be left: %v", err)
	}
	d.open()
	d.Click(d.ana, card, "Approve")
	d.hears(card.Place, "waiting ended ok")
	d.shows(card, "Approved", 0)
}

func TestErasingSomeoneWhoLeftTheConfigTakesTheirName(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Slack, echo)
	bart := r.User("bartholomew")
	rest := "bots:\n  chief: {}\n  aide: {parent: chief}\nchannels:\n  " + r.id(r.DM(bart).Channel) + ": {bot: aide}\n"
	r.configure("  bartholomew: {accounts: [%s]}\n%s", r.id(bart.ID), rest)
	p := r.start()
	r.ask(bart, r.DM(bart), "zebracanary", "echo zebracanary")
	p.end(syscall.SIGTERM)
	r.configure("%s", rest)
	r.start().end(syscall.SIGTERM)
	r.cli("person", "erase", "slack:"+bart.ID, "--yes")
	if lines := append(r.dumpedLines("bartholomew"), r.dumpedLines("zebracanary")...); len(lines) > 0 {
		t.Errorf("the dump still holds %q", lines)
	}
	r.cli("audit", "verify")
}
