package e2e

import (
	"net/http"
	"os"
	"slices"
	"testing"
	"time"
)

// bulk adds 100,000 runs, all within the charts' fortnight, with their messages, steps, requests and cards, and 1,000,000 audit rows.
var bulk = []string{
	`INSERT INTO messages (id, workspace_id, key, kind, conversation_id, platform_id, account, author_name, text, author_id, channel_id, outside, local_only) OVERRIDING SYSTEM VALUE
		SELECT 1000 + i, 1, 'bulk' || i, 'request', 'bulk', '', '', 'ben', repeat('What became of the ticket? ', 4), 0, 0, '', false FROM generate_series(1, 100000) i`,
	`INSERT INTO runs (id, workspace_id, lane_id, conversation_id, bot_id, channel_id, direct, thread, reply_to, trigger, message_id, requester_id, account, language,
			state, created_at, finished_at) OVERRIDING SYSTEM VALUE
		SELECT 1000 + i, 1, 'bulk', 'bulk', bot_id, channel_id, false, '', '', 'message', 1000 + i, requester_id, account, '', 'done',
			now() - (100000 - i) * interval '11 s', now() - (100000 - i) * interval '11 s' + random() * interval '4 s'
		FROM generate_series(1, 100000) i, (SELECT * FROM runs WHERE state = 'failed' LIMIT 1) r`,
	`INSERT INTO steps SELECT 1000 + i, seq, 0, '', '{"role":"user","parts":[{"text":"What became of the ticket?"}]}', 0, 0, '', false FROM generate_series(1, 100000) i, generate_series(0, 1) seq`,
	`INSERT INTO requests (run_id, at, step, is_check, model, model_id, failure, input_tokens, output_tokens, preamble, layout)
		SELECT 1000 + i, at, step, is_check, model, model_id, failure, input_tokens, output_tokens, preamble, layout
		FROM generate_series(1, 100000) i, (SELECT * FROM requests ORDER BY id LIMIT 1) q`,
	`INSERT INTO calls (run_id, step, provider_id, tool, arguments, state) SELECT 1000 + i, 1, '', 'tickets.get', '{}', 'finished' FROM generate_series(1, 100000) i`,
	`INSERT INTO cards (workspace_id, kind, channel_id, run_id, state, view, no_self_approval, decided_by, expires_at)
		SELECT 1, 'approval', 1, 1000 + i, 'approved', '{}', false, 'ana', now() FROM generate_series(1, 100000, 5) i`,
	`INSERT INTO outbox (lane_id, address, direct, thread, reply_to, content, card_id, replaces, message_id, state)
		SELECT 'send/1/bulk', 'bulk', false, '', '', '{"markdown":"It was closed."}', 0, 0, '', 'sent' FROM generate_series(1, 100000)`,
	`INSERT INTO audit (workspace_id, at, kind, bot_id, channel_id, person_id, requester_id, run_id, digest, salt, payload, seq, hash)
		SELECT 1, now() - (1000000 - i) * interval '1.1 s', (ARRAY['decision', 'call'])[1 + i % 2], bot_id, channel_id, person_id, requester_id, 1001 + (i - 1) / 10,
			digest, salt, payload, -i, digest FROM generate_series(1, 1000000) i, (SELECT * FROM audit WHERE kind = 'decision' AND payload::text LIKE '%4182%' LIMIT 1) a`,
	`ANALYZE`,
}

// TestConsoleSpeed times each page through the built program. It takes a minute, and wants an idle machine.
func TestConsoleSpeed(t *testing.T) {
	if os.Getenv("DEPUTY_MEASURE") == "" {
		t.Skip("set DEPUTY_MEASURE=1 to measure")
	}
	f := newFirm(t)
	shelf, note := f.note("db-7")
	run, incidents := f.runAbout("checkout slow"), f.channelID(f.incidents)
	for _, statement := range bulk {
		f.queryText(statement)
	}
	pages := []string{"", "approvals", "runs", "runs?state=cancelled", "runs?channel=" + f.channelID(f.support), "runs?before=50000", "bots", "permissions", "memory", "schedules",
		"runs?find=supp", "permissions?find=supp", "memory?find=supp", "chat"}
	trail := []string{"audit", "audit?before=500000", "audit?kind=secret", "audit?kind=call&tool=none.such", "audit?tool=tickets.*", "audit?tool=none.such", "audit?person=cara",
		"audit?person=ben", "audit?bot=helpdesk", "audit?channel=support", "audit?run=50000", "audit?since=10d&until=9d", "audit?until=2001-01-01", "audit?since=2099-01-01"}
	for _, who := range []struct {
		flags, pages []string
	}{
		{[]string{"--as", "ana"}, slices.Concat(pages, trail, []string{"runs/" + run, "runs/50000", "runs/" + run + "/requests/3", "runs/50000/requests/1",
			"memory?q=deploy&in=" + shelf, "memory/" + shelf + "/" + note, "permissions/" + incidents + "?tool=tickets.get&arguments=path%3D/x"})},
		{[]string{"--as", "cara"}, pages},
		{[]string{"--workspace", "sales"}, []string{"", "runs", "audit"}},
	} {
		b := f.signIn(who.flags...)
		for _, path := range who.pages {
			times := make([]time.Duration, 21)
			for i := range times {
				began := time.Now()
				if got := b.get(path); got.status != http.StatusOK {
					t.Fatalf("%s: %d", path, got.status)
				}
				times[i] = time.Since(began).Round(100 * time.Microsecond)
			}
			slices.Sort(times)
			if t.Logf("%-6s %-50s median %8v  worst %8v", who.flags[1], "/"+path, times[10], times[20]); times[10] >= 100*time.Millisecond {
				t.Errorf("%s is too slow", path)
			}
		}
	}
}
