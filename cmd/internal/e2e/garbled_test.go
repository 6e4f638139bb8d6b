package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
	"deputy/policy"
)

// garbled is what Postgres refuses as text, and garbledJSON is that and half a surrogate pair inside a JSON string.
const garbled, garbledJSON = "\x00\xff\xed\xa0\x80", `\u0000\ud800` + "\xff"

// unharmed waits until no run is left, and checks that the database refused nothing.
func (r *rig) unharmed(p *process) {
	r.t.Helper()
	r.untilRow(`SELECT WHERE NOT EXISTS (SELECT FROM runs WHERE finished_at IS NULL)`)
	// Postgres stores some JSON that it cannot look into.
	r.queryText(`SELECT coalesce(payload->>'account', '') FROM audit UNION ALL SELECT coalesce(result->>'ok', '') FROM calls`)
	if strings.Contains(p.output(), "SQLSTATE") {
		r.t.Error("the database refused a statement")
	}
}

func TestGarbledTextInAChatOrFromAModelOrAToolWedgesNothing(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.model = openaitest.NewServer(func(ctx context.Context, r openaitest.Request) openaitest.Reply {
			reply := d.think(ctx, r)
			reply.Text += " " + garbled
			return reply
		})
		t.Cleanup(d.model.Close)
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.URL.Path == "/error" {
				w.WriteHeader(http.StatusBadRequest)
			}
			_, _ = io.WriteString(w, map[string]string{"/half": `{"a":"\ud800"}`, "/json": `{"a":"` + garbledJSON + `"}`, "/raw": garbled, "/error": garbled}[r.URL.Path])
		}))
		t.Cleanup(api.Close)
		d.configure(`resources: {tickets: {type: http, base_url: %q}}
bots: {ops: {holder: ana, grants: [tickets.get, tickets.post]}}
channels: {"%s:*": {grants: ["*"]}}
`, api.URL, platform)
		p := d.start()
		odd := d.User("od" + garbled)
		d.Say(chattest.Speech{From: odd, Place: d.Group("odd"+garbled, odd), Text: garbled, Mention: true})
		d.ask(d.ana, d.dm, garbled+" said", "said ended")
		d.hears(d.request(d.ana, d.dm, "read", slices.Concat(ticketCall("tickets_get", "/half"), ticketCall("tickets_get", "/json"),
			ticketCall("tickets_get", "/raw"), ticketCall("tickets_get", "/error"))), "read ended ok ok ok")
		d.hears(d.request(d.ana, d.dm, "called", slices.Concat(oneCall("no"+garbled, "{}"), oneCall("tickets_get", garbled),
			oneCall("remember", `{"text":"a`+garbledJSON+`"}`), oneCall("remember", `{"text":"b\ud800"}`),
			scheduleCall(`{"when":"in 1h","text":"`+garbledJSON+`"}`))), "called ended unknown_tool invalid_arguments invalid_arguments ok invalid_arguments")
		d.propose(d.ana, d.dm, "denied")
		d.Say(chattest.Speech{From: d.ana, Place: d.dm, Text: platform.Command("remember keep" + garbled), Mention: true})
		d.Click(d.ana, d.card("/denied"), "Deny")
		d.hears(d.dm, "denied ended denied")
		d.ask(d.ana, d.dm, "still", "still ended")
		d.untilRow(`SELECT FROM memories HAVING count(*) >= 4`) // The notes, and the episodes that are made of such results.
		d.cli("audit", "verify")
		d.unharmed(p)
	})
}

func TestGarbledTextInATaskOrADelegationWedgesNothing(t *testing.T) {
	t.Run("task", func(t *testing.T) {
		t.Parallel()
		w := newWorkshop(t, chat.Telegram, "")
		p := w.start()
		w.finds("odd", "FAIL "+garbled)
		working := inOneTurn(posting("/a"), oneCall("step", `{"step":1,"result":"\ud800"}`))
		working.Text = garbled
		done := openaitest.Reply{Text: "odd achieved " + garbled}
		w.report(w.commission(w.ana, w.dm, "odd", `{"do":"a\ud800"}`, working, done, done), "is finished")
		w.unharmed(p)
	})
	t.Run("delegation", func(t *testing.T) {
		w := newCrew(t, "grants: [bots.*]", "grants: []", "grants: []")
		w.answers["odd"] = []string{garbled, `{"answer":"` + garbledJSON + `"}`, `{"answer":"half \ud800"}`}
		w.request(w.ana, w.group, "go", w.hand("b", "odd", ""))
		w.ends("go")
		w.unharmed(w.gateway)
	})
	t.Run("event", func(t *testing.T) {
		d := newRelayDesk(t, "", "  first: {topic: job, channel: $B, from: $A, prompt: \"Look \\0\"}\n")
		p := d.open()
		publish := func(id string) []openaitest.Call {
			return oneCall("events_publish", `{"topic":"job","data":{"id":"`+id+`"}}`)
		}
		d.hears(d.request(d.ana, d.a, "go", slices.Concat(publish(garbledJSON), publish(`half\ud800`))), "go ended invalid_arguments ok")
		d.hears(d.b, "half")
		d.unharmed(p)
	})
}

func TestGarbledTextFromAPeerWedgesNothing(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, chat.Telegram)
	o := r.outsider("ci", "ask")
	r.takes([]byte(`{"`+garbledJSON+`":1}`), "^400")
	r.takes([]byte(`{"\u0000":1}`), "^400")
	r.takes(o.seal("ask", `{"text":"a\u0000"}`), "^[24]")
	r.takes(o.seal("ask", "", func(e *policy.Envelope) { e.Content, e.BodySHA256 = nil, "\x00" }), "^4")
	o.rpc("ask", "SendMessage", `{"message":{"messageId":"m`+garbledJSON+`","contextId":"\u0000","role":"ROLE_USER","parts":[{"text":"b`+garbledJSON+`"}]}}`, "^[24]")
	o.rpc("ask", "GetTask", `{"id":"`+garbledJSON+`"}`, "(?i)not.?found")
	o.tells("ask", "after", "after ended")
	r.unharmed(r.node)
}

func TestGarbledTextFromSourcesTimersTheConsoleAndTheCommandLineWedgesNothing(t *testing.T) {
	t.Parallel()
	w := newWatchpost(t, chat.Slack, func(_ context.Context, r openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Text: "noted " + garbled + lastLine(r)}
	})
	w.configure(`listen: 127.0.0.1:0
bots: {ops: {holder: ana}}
channels: {%[1]s: {}}
schedules:
  nightly: {every: 1h, channel: %[1]s, prompt: "Wake \0 up"}
sources:
  ci: {type: webhook, credential: "${HOOK}", channel: %[1]s}
  alerts: {type: alertmanager, credential: "${HOOK}", channel: %[1]s}
`, w.id(w.group.Channel))
	p := w.open()
	w.post(p, "/sources/ci", strings.ReplaceAll(`{"title":"Build X","from":"X","url":"X","group":"X"}`, "X", garbledJSON), http.StatusOK, "Idempotency-Key", "\xff")
	w.sees("Build")
	w.post(p, "/sources/alerts", strings.ReplaceAll(`{"groupKey":"X","status":"firing","alerts":[{"status":"firing","labels":{"alertname":"Disk X","X":"X"}}]}`, "X", garbledJSON), http.StatusOK)
	w.sees("Disk")
	w.passTime(time.Hour)
	w.untilRow(`SELECT FROM runs WHERE trigger = 'timer' AND state = 'done'`)

	c := w.chatter(listeningOn(p), "ana", "ops")
	c.post("chat/say", "with", "ops", "key", "k"+garbled, "text", garbled)
	c.attach("a\xff.txt", []byte(garbled))
	c.say(garbled + " typed")
	c.hear("noted")
	for _, page := range []string{"audit", "memory", "runs", "chat"} {
		if got := c.get(page, "q", garbled, "bot", garbled, "tool", garbled); got.status >= http.StatusInternalServerError {
			t.Errorf("%s answered %d", page, got.status)
		}
	}
	for _, args := range [][]string{{"memory", "add", "--channel", "slack:" + w.group.Channel, "a\xff"}, {"pair", "\xff"}, {"audit", "--tool", "\xff"}, {"peer", "revoke", "\xff"}} {
		if output, _ := w.command(args...).CombinedOutput(); strings.Contains(string(output), "SQLSTATE") {
			t.Errorf("%q: %s", args, output)
		}
	}
	w.unharmed(p)
}
