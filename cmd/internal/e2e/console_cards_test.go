package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// consoleOf signs someone in to a gateway that has no listen.
func (r *rig) consoleOf(who string) chatter {
	base, _, _ := strings.Cut(r.link(), "/console/")
	return r.chatter(base, who, "ops")
}

// buttonFor returns the id of the last button with a label.
func (p webPage) buttonFor(t *testing.T, label string) string {
	t.Helper()
	return p.find(t, `(?s).*name="button" value="([^"]+)"[^>]*>`+regexp.QuoteMeta(label)+`<`)
}

func TestALoanInTheConsole(t *testing.T) {
	t.Parallel()
	d, other := memoryDesk(t, chat.Telegram, noSettings)
	d.ask(d.ana, other, "/remember quinces are sour", "Noted")
	ana, ben := d.consoleOf("ana"), d.consoleOf("ben")

	d.request(d.ben, d.group, "lend", memoryCall("recall", `{"query":"quinces privy","from":%s}`, d.id(other.Channel)))
	card := d.cardIn(other, "asks to search")
	id := d.queryText(`SELECT id::text FROM cards WHERE kind = 'approval'`)[0]
	ben.get("approvals").holds(t, "asks to search", "Someone else decides").lacks(t, card.Buttons[0].ID)
	ben.post("approvals/"+id, "button", card.Buttons[0].ID).holds(t, "not an approver")
	ana.post("approvals/"+id, "button", ana.get("approvals").lacks(t, "privy").buttonFor(t, "Approve")).holds(t, "is recorded")
	d.hears(d.group, "lend ended ok")
	for _, reader := range []chatter{ana, ben} {
		reader.get("runs/"+d.queryText(`SELECT id::text FROM runs WHERE borrowed`)[0]).holds(t, "is withheld").lacks(t, "are sour", "privy")
	}

	// A web chat is a DM, so its person alone lends from it, whether or not they are an approver.
	d.hears(d.request(d.ben, d.DM(d.ben), "hello"), "hello ended")
	ben.say("figs")
	ben.hear("figs ended")
	room := d.queryText(`SELECT address FROM rooms JOIN channels ON id = channel_id`)[0]
	d.request(d.ana, d.group, "borrow", memoryCall("recall", `{"query":"figs","from":%q}`, room))
	asked := ben.hear("asks to search")
	ana.get("approvals").holds(t, "Someone else decides")
	ben.post("chat/press", "with", "ops", "line", asked.find(t, `(?s).*name="line" value="([^"]+)"`), "button", asked.buttonFor(t, "Approve"))
	d.hears(d.group, "borrow ended ok")
}

func TestATaskInTheConsole(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, chat.Telegram, "")
	w.start()
	w.hears(w.request(w.ben, w.DM(w.ben), "hello"), "hello ended")
	ana, ben := w.consoleOf("ana"), w.consoleOf("ben")
	asking := []openaitest.Call{{Name: "ask", Arguments: `{"question":"Which <b>queue</b>?","choices":["Billing","<i>Support"]}`}}
	attempt := func() string { return "runs/" + w.queryText(`SELECT run_id::text FROM tasks ORDER BY id DESC`)[0] }
	newest := func() string { return "approvals/" + w.queryText(`SELECT max(id)::text FROM cards`)[0] }

	// In a web chat, which no admin reads.
	w.lay("sort", inOneTurn(planning(`{"do":"Pick a queue"},{"do":"Say so"}`)), inOneTurn(asking), inOneTurn(ticking(1), ticking(2)))
	w.mu.Lock()
	w.plans["sort"] = [][]openaitest.Call{aiming("sort")}
	w.mu.Unlock()
	ben.say("sort")
	ben.hear("1. Pick a queue")
	ben.hear("Which <b>queue")
	page := ben.get("approvals").holds(t, "Which <b>queue")
	webPage{text: page.body + ben.get("chat").body}.lacks(t, "<b>queue", "<i>Support")
	choice := page.buttonFor(t, "<i>Support")
	ana.get("approvals").holds(t, "A request in a direct message").lacks(t, "Which", "Billing", choice)
	ana.get(attempt()).lacks(t, "Pick a queue", "Which", "sort")
	if got := ana.post(newest(), "button", choice); got.status != http.StatusNotFound {
		t.Errorf("an admin answered a question in another's DM: %d", got.status)
	}
	ben.post(newest(), "button", choice).holds(t, "is recorded")
	ben.hear("Ran: ")
	ben.hear("[x] 2. Say so")
	if page := ben.get("chat").holds(t, "ben chose: <i>Support"); strings.Count(page.text, "1. Pick a queue") != 1 {
		t.Errorf("want one checklist: %s", page.words())
	}

	// In a group, by someone else.
	w.commission(w.ana, w.group, "move", `{"do":"File"},{"do":"Close"}`, inOneTurn(posting("/once"), ticking(1), ticketCall("tickets_put", "/monday")))
	card := w.card("/monday")
	w.ask(w.ben, w.group, "/tasks", "move")
	first := attempt()
	ben.post(first+"/cancel").holds(t, "Nothing here")
	ana.post(first+"/cancel").holds(t, "Cancelled")
	w.shows(card, "Withdrawn", 0)
	w.report(w.group, "Task 2 was stopped")
	w.lay("move", inOneTurn(posting("/once"), posting("/rest"), ticking(2)))
	ben.post(first+"/retry").holds(t, "Nothing here")
	ana.post(first+"/retry").holds(t, "A new run")
	w.report(w.group, "Task 2 is finished")
	ana.post(first+"/retry").holds(t, "Only the last attempt")
	w.effects("POST /once", "POST /rest")
}
