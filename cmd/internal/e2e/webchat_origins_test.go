package e2e

import (
	"bytes"
	"context"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestAnAnswerFromALocalOnlyResourceIsForwardedOnlyToALocalOnlyChat(t *testing.T) {
	t.Parallel()
	const secret = "salary-4711"
	think := func(_ context.Context, q openaitest.Request) openaitest.Reply {
		if results := q.Results(); len(results) > 0 {
			return openaitest.Reply{Text: "It is " + secret}
		} else if lastLine(q) == "look" {
			return callTo("hr_get", `{"path":"/pay"}`)
		}
		return openaitest.Reply{Text: "Seen."}
	}
	r := newRig(t, chat.Telegram, think)
	r.withModel("home", openaitest.NewServer(think), "local: true", `listen: 127.0.0.1:0
resources: {hr: {type: http, base_url: %q, local_only: true, trusted: true}}
bots: {ops: {model: default, holder: ana, grants: [hr.get]}, desk: {model: default, holder: ana}}
channels:
  "web:*": {bot: ops, grants: [hr.get]}
  "web:#hr": {bot: ops, local_only: true}
`, serving(t, secret))
	ana := r.chatter(listeningOn(r.start()), "ana", "ops")
	desk := chatter{ana.tab, "desk"}
	ana.say("look")
	r.answered(ana, "It is "+secret)
	answer := ana.lineWith("<p>It is")
	chatter{ana.tab, "#hr"}.send("forward", "from", "ops", "line", answer).holds(t, secret)
	refused := desk.send("forward", "from", "ops", "line", answer)
	desk.send("forward", "from", "ops", "line", ana.lineWith("look"))
	r.untilRow(`SELECT FROM runs JOIN messages m ON m.id = message_id WHERE m.outside = 'forward' AND text = 'look' AND finished_at IS NOT NULL`)
	for _, request := range r.model.Requests() {
		if bytes.Contains(request.Raw, []byte(secret)) {
			t.Fatal("the hosted model was sent what is local-only")
		}
	}
	refused.holds(t, "local-only").lacks(t, secret)
}

func TestAWebThreadTrustsItsMembersAndErasureFindsTheirForwardedWords(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, birdWatcher)
	const config = `listen: 127.0.0.1:0
bots: {ops: {holder: ana}}
channels:
  "web:#team": {bot: ops}
`
	r.configure(`  cara: {accounts: ["telegram:7001"]}` + "\n" + config)
	node := r.start()
	base := listeningOn(node)
	ana, cara := r.chatter(base, "ana", "#team"), r.chatter(base, "cara", "#team")
	cara.say("an ibis")
	hers := ana.lineWith("an ibis")
	ana.send("say", "thread", hers, "text", "@ops Q1")
	r.answered(ana, "Q1 [ibis]")
	if outside := r.queryText(`SELECT outside FROM runs WHERE outside <> ''`); len(outside) > 0 {
		t.Errorf("a member's words in a thread are outside content from %q", outside)
	}

	// The copy is answered, has a thread, and is quoted. None of that names her.
	private := chatter{ana.tab, "ops"}
	private.send("forward", "from", "#team", "line", hers)
	private.hear("[ibis]")
	copied := private.lineWith("an ibis")
	private.send("say", "thread", copied, "text", "Q2")
	r.answered(private, "Q2 [ibis]")
	private.send("say", "reply", copied, "text", "Q3")
	r.answered(private, "Q3 [ibis]")
	r.cli("person", "erase", "cara", "--yes")
	if lines := r.dumpedLines("an ibis"); len(lines) > 0 {
		t.Errorf("the database still holds %q", lines)
	}
}
