//go:build unix

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// These test the places where tasks, delegates, events and peers meet.

func readingOn(handle int) []openaitest.Call {
	return []openaitest.Call{{Name: "read_more", Arguments: fmt.Sprintf(`{"handle":%d}`, handle)}}
}

func (r *rig) timesSaid(text string) int {
	return len(slices.DeleteFunc(r.written(), func(s chattest.Sent) bool { return s.Edit || !strings.Contains(s.Text, text) }))
}

func TestADelegatesCallsAreInItsTasksRecord(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		w := newDelegatingWorkshop(t, platform)
		w.start()
		in := w.commission(w.ana, w.group, "lead", `{"do":"Have it posted","tool":"tickets_post"}`, w.shares(inOneTurn(posting("/shared"))), inOneTurn(ticking(1)))
		w.holds(w.report(in, "Task 1 is finished"), "1 of 1 steps done", "tickets.post")
		w.holds(w.seen("lead", true), `tickets_post {"path":"/shared"} ended with`)
		w.holds(w.cli("trace", "1"), "by message", "by task", "by delegation", "/shared")
		w.effects("POST /shared")
	})
}

func TestSteeringStopsADelegateThatIsAtWork(t *testing.T) {
	t.Parallel()
	w := newDelegatingWorkshop(t, chat.Telegram)
	w.start()
	w.commission(w.ana, w.dm, "lead", `{"do":"Hand it on"}`, w.shares(inOneTurn(posting("/hang")), inOneTurn(posting("/unwanted"))))
	receive(t, "the delegate's call", w.hanging)
	w.ask(w.ana, w.dm, "/tasks steer 1 post no more", "has been told")
	close(w.release)
	w.holds(w.report(w.dm, "Task 1"), "Withdrawn before it ran: tickets.post")
	w.holds(w.seen("lead", false), "1 had already run", "/hang", "post no more")
	w.effects("POST /hang")
}

func TestWhatAStoppedDelegateBorrowedMarksTheRetry(t *testing.T) {
	t.Parallel()
	w := newDelegatingWorkshop(t, chat.Telegram)
	w.rewrite(`grants: \["\*"\], \}`, `grants: ["*"], borrows: [`+w.id(w.dm.Channel)+`]}`)
	w.start()
	borrowing := []openaitest.Call{{Name: "recall", Arguments: `{"from":` + w.id(w.dm.Channel) + `}`}}
	w.commission(w.ana, w.group, "lead", `{"do":"Hand it on"}`, w.shares(inOneTurn(borrowing), inOneTurn(ticketCall("tickets_put", "/theirs"))))
	w.card("/theirs")
	w.cli("tasks", "cancel", "1")
	w.lay("lead", inOneTurn([]openaitest.Call{{Name: "remember", Arguments: `{"text":"What was borrowed."}`}}))
	w.cli("tasks", "retry", "1")
	w.card("What was borrowed.")
}

func TestAnErrandNeitherPlansNorWithdraws(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, chat.Telegram, "")
	w.start()
	w.request(w.ana, w.dm, "wanted", ticketCall("tickets_put", "/wanted"))
	card := w.card("/wanted")
	w.commission(w.ana, w.dm, "meddle", `{"do":"Look"}`, inOneTurn(aiming("more"), []openaitest.Call{{Name: "withdraw", Arguments: `{"request":1}`}}))
	w.holds(w.report(w.dm, "Task 1"), "Denied or not approved: plan", "withdraw")
	w.Click(w.ana, card, "Approve")
	w.shows(card, "Done", 0)
}

func TestADelegatesWorkIsNotDoneOrToldTwice(t *testing.T) {
	w := newCrew(t, `grants: [bots.*, {tool: tickets.post, mode: auto}, {tool: tickets.put, expires: 1s}]`, "", "")
	const passed = `"tickets.put",{"tool":"tickets.post","mode":"auto"}`

	w.request(w.ana, w.group, "slow", w.hand("temporary", "late", passed, ticketCall("tickets_put", "/late")))
	w.shows(w.card("/late"), "Expired", 0)
	w.ends("slow", "error:expired")

	w.answers["wordy"] = []string{`{"answer":"` + strings.Repeat("long ", 500) + `"}`}
	w.request(w.ana, w.group, "mine", w.hand("temporary", "wordy", ""), readingOn(1))
	w.ends("mine", "ok:true", "long long")
	w.request(w.ben, w.group, "theirs", readingOn(1))
	w.ends("theirs", "no such handle")

	w.plan("first", w.hand("temporary", "once", passed, posting("/once"), posting("/hang")))
	speech := chattest.Speech{From: w.ana, Place: w.group, Text: "do it first", Mention: true}
	said := w.Say(speech)
	receive(t, "the delegate's call", w.hanging)
	speech.Text = "please do it first"
	w.Revise(said, speech)
	w.ask(w.ana, w.group, "/status", "")
	if states := w.queryText(`SELECT state FROM runs WHERE id >= (SELECT max(parent_id) FROM runs) ORDER BY id`); !slices.Equal(states, []string{"waiting", "running"}) {
		t.Fatalf("after an edit the runs are %q", states)
	}

	w.cli("identity", "revoke", "a")
	if told := w.queryText(`SELECT content::text FROM outbox WHERE strpos(content::text, 'already under way') > 0`); len(told) != 1 {
		t.Errorf("of the call under way, people are told %q", told)
	}
	w.effects("POST /once", "POST /hang")
}

func TestASubscriberReadsNothingOfItsEarlierRuns(t *testing.T) {
	d := newRelayDesk(t, "", "  work: {topic: job, channel: $B, from: $A, prompt: Do it.}\n")
	d.open()
	long := strings.Repeat("x", 2100)
	d.request(d.ana, d.a, "one", d.publishes("job", long, readingOn(1)))
	d.hears(d.b, `x"} ended ok`)
	d.request(d.ben, d.a, "two", d.publishes("job", "nosy", readingOn(1)))
	d.hears(d.b, jobData("nosy")+" ended not_found")
}

func TestADeliveryWaitsInSilenceAndIsRefusedOnTheRecord(t *testing.T) {
	d := newRelayDesk(t, "", "  work: {topic: job, channel: $B, from: $A, prompt: Do it.}\n")
	d.open()
	d.cli("identity", "pause", "b")
	d.request(d.ana, d.a, "one", d.publishes("job", "kept"))
	d.hears(d.a, "one ended ok")
	d.cli("identity", "resume", "b")
	d.hears(d.b, jobData("kept")+" ended")

	d.cli("identity", "pause", "b")
	d.request(d.ana, d.a, "two", d.publishes("job", "orphaned"))
	d.hears(d.a, "two ended ok")
	d.cli("identity", "revoke", "a")
	d.cli("identity", "resume", "b")
	d.settled()
	d.delivered("work delivered", "work refused: the bot's identity is revoked")
	d.ask(d.ana, d.b, "last", "last ended")
	if paused, revoked := d.timesSaid("paused"), d.timesSaid("revoked"); paused+revoked > 0 {
		t.Errorf("the bot said %d times that it is paused, and %d times that it is revoked", paused, revoked)
	}
}

func TestSilenceIsNotPublishedAsAnAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, func(_ context.Context, request openaitest.Request) openaitest.Reply {
		if strings.Contains(request.LastUser(), "Keep quiet.") {
			return openaitest.Reply{Text: "NOTHING_TO_REPORT"}
		}
		return openaitest.Reply{Text: "`" + lastLine(request) + "`"}
	})
	dm := r.DM(r.ana)
	r.configure(`bots: {ops: {holder: ana, grants: [events.*]}}
channels: {%[1]s: {grants: ["*"]}, "telegram:-5": {}}
subscriptions:
  quiet: {topic: run.ended, where: {trigger: message}, channel: %[1]s, prompt: Keep quiet.}
  loud: {topic: run.ended, where: {trigger: event}, channel: %[1]s, prompt: Repeat it.}
  deaf: {topic: run.ended, channel: "telegram:-5", prompt: Repeat it.}
`, r.id(dm.Channel))
	if checked := r.cli("check"); !strings.Contains(checked, "deaf receives nothing") || strings.Count(checked, "receives nothing") != 1 {
		t.Errorf("deputy check says: %s", checked)
	}
	r.start()
	r.ask(r.ana, dm, "hi", `"trigger":"event","state":"done","answer":""`)
}

func TestAPeersTaskIsAtWorkWhileItsDelegateIs(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, chat.Discord)
	r.hanging, r.release = make(chan struct{}, 1), make(chan struct{})
	ci := r.outsider("ci", "relay")
	r.intend("outer", []openaitest.Call{{Name: "bots_delegate", Arguments: `{"task":"inner","grants":["tickets.post"]}`}})
	r.intend("inner", posting("/hang"))
	task := ci.tells("relay", "outer", "AUTH_REQUIRED")
	r.Click(r.ana, r.card("bots.delegate"), "Approve")
	card := r.card("/hang")
	ci.rpc("", "GetTask", task, "AUTH_REQUIRED")
	r.Click(r.ana, card, "Approve")
	receive(t, "the delegate's call", r.hanging)
	ci.rpc("", "GetTask", task, "TASK_STATE_WORKING")
	close(r.release)
}

func TestAnEvaluationSeesATaskThrough(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, chat.Telegram, "")
	w.plan("long", aiming("errands"))
	w.lay("errands", inOneTurn(planning(`{"do":"Look first","milestone":true},{"do":"Post"}`)), inOneTurn(ticking(1)), inOneTurn(posting("/1")), inOneTurn(ticking(2)))
	w.writeSuite("repeat: 1\ncases:\n  long: {say: long, results: [tickets.post], calls: [tickets.post], contains: errands achieved, omits: [\"Task 1: errands\", milestone]}\n")
	w.holds(w.cli("eval", "suite.yaml", "--report", "before.json"), "Passed: 1 of 1")

	report, _ := os.ReadFile(filepath.Join(w.dir, "before.json"))
	if err := os.WriteFile(filepath.Join(w.dir, "saved.json"), append([]byte("\ufeff"), report...), 0o600); err != nil {
		t.Fatal(err)
	}
	w.cliRefuses("no case of", "eval", "suite.yaml", "--compare", "saved.json", "--case", "none") // The report is read first.
}
