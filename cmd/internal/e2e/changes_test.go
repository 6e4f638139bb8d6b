package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/adapters/telegram/telegramtest"
	"deputy/core/chat"
)

func (r *rig) reword(said chattest.Said, speech chattest.Speech, text string) {
	speech.Text = text
	r.Server.(chattest.Reviser).Revise(said, speech)
}

// latestPrompt is the whole of the model's latest request.
func (r *rig) latestPrompt() string {
	requests := r.model.Requests()
	return string(requests[len(requests)-1].Raw)
}

func (d *desk) plan(word string, steps ...[]openaitest.Call) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.plans[word] = steps
}

func (r *rig) requestsAre(want ...string) {
	r.t.Helper()
	if got := r.queryText(`SELECT text FROM runs JOIN messages m ON m.id = message_id WHERE trigger = 'message' ORDER BY runs.id`); !slices.Equal(got, want) {
		r.t.Errorf("there were runs for %q, want %q", got, want)
	}
}

func TestEditsCorrectAndNeverAnswerTwice(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.permit("tickets.*", "")
		d.open()
		speech := chattest.Speech{From: d.ana, Place: d.dm, Text: "monday"}
		said := d.Say(speech)
		d.hears(said.Answer, "monday ended")
		for _, text := range []string{"monday", "tuesday", "/remember this"} {
			d.reword(said, speech, text)
		}
		d.ask(d.ana, d.dm, "when", "when ended")
		mustHold(t, d.latestPrompt(), "now reads:) tuesday")

		speech = chattest.Speech{From: d.ben, Place: d.group, Text: "forgot"}
		said = d.Say(speech)
		speech.Mention = true
		d.reword(said, speech, "forgot")
		d.hears(said.Answer, "forgot ended")
		d.ask(d.ana, d.dm, "/memory", "no notes")
		d.requestsAre("tuesday", "when", "forgot")
	})
}

func TestEditsAndDeletionsTakeCardsBack(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.permitTrusted("tickets.*, {tool: tickets.put, mode: auto}", "")
		d.open()
		d.plan("typo", ticketCall("tickets_get", "/look"), ticketCall("tickets_post", "/typo"))
		d.plan("meant", ticketCall("tickets_post", "/meant"))
		d.plan("busy", ticketCall("tickets_put", "/done"), ticketCall("tickets_post", "/busy"))
		d.plan("regret", ticketCall("tickets_post", "/regret"))

		speech := chattest.Speech{From: d.ana, Place: d.dm, Text: "typo"}
		said := d.Say(speech)
		old := d.card("/typo")
		d.reword(said, speech, "meant")
		d.shows(old, "Withdrawn", 0)
		d.Click(d.ana, d.card("/meant"), "Approve")
		d.hears(said.Answer, "meant ended ok")

		speech.Text = "busy"
		said = d.Say(speech)
		card := d.card("/busy")
		d.reword(said, speech, "late")
		d.ask(d.ana, d.dm, "/status", "1 waiting")
		d.Click(d.ana, card, "Approve")
		d.hears(said.Answer, "busy ended ok")
		d.effects("GET /look", "POST /meant", "PUT /done", "POST /busy")

		speech.Text = "regret"
		said = d.Say(speech)
		card = d.card("/regret")
		if !d.Server.(chattest.Reviser).Retract(said) {
			return
		}
		d.shows(card, "Withdrawn", 0)
		d.ask(d.ana, d.dm, "next", "next ended")
		kept := d.queryText(`SELECT text FROM messages UNION ALL SELECT message::text FROM steps`)
		if all := strings.Join(append(kept, d.latestPrompt()), "\n"); strings.Contains(all, "regret") {
			t.Errorf("the deleted message is still there:\n%s", all)
		}
	})
}

func TestAnAlbumIsOneRequest(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	said := d.Say(chattest.Speech{From: d.ben, Place: d.group, Text: "compare", Mention: true,
		Files: []chat.File{{Name: "a.txt", Data: []byte("alpha")}, {Name: "b.txt", Data: []byte("bravo")}}})
	d.hears(said.Answer, "ended")
	mustHold(t, d.latestPrompt(), "compare", "alpha", "bravo")
	d.Redeliver(said)
	d.ask(d.ben, d.group, "next", "next ended")
	d.requestsAre("compare", "next")
}

func TestASupergroupKeepsWhatItsGroupHad(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	p := d.open()
	d.ask(d.ben, d.group, "/remember the pager is red", "Noted")
	d.propose(d.ben, d.group, "before")
	moved := d.Server.(*telegramtest.Server).Migrate(d.group)
	d.Click(d.ana, d.wait("the card again", func(s chattest.Sent) bool { return s.Place == moved && len(s.Buttons) >= 2 }), "Approve")
	d.hears(moved, "before ended ok")

	p.end(syscall.SIGTERM)
	d.permit("tickets.post", "")
	d.open()
	d.ask(d.ben, moved, "/tools", "tickets.post")
	d.ask(d.ben, moved, "pager", "pager ended")
	mustHold(t, d.latestPrompt(), "before ended ok", "the pager is red")
}

func TestEnableAlways(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, echo)
		eve, robot := r.User("eve"), r.User("robot")
		group := r.Group("help", r.ana, r.ben, eve, robot)
		robot.Bot = true
		r.configure("")
		r.start()
		r.ask(r.ana, group, "/enable none always", "even without a mention")
		r.Say(chattest.Speech{From: eve, Place: group, Text: "stranger"})
		r.Say(chattest.Speech{From: robot, Place: group, Text: "beep"})
		said := r.Say(chattest.Speech{From: r.ben, Place: group, Text: "anyone"})
		r.wait("the answer", func(s chattest.Sent) bool {
			return s.Place == said.Answer && strings.Contains(s.Text, "echo ben: anyone")
		})
		r.ask(r.ana, group, "/enable none", "is enabled")
		r.Say(chattest.Speech{From: r.ben, Place: group, Text: "chatter"})
		r.ask(r.ben, group, "last", "echo ben: last")
		r.requestsAre("anyone", "last")
		if knocks := r.queryText(`SELECT name FROM knocks`); len(knocks) > 0 {
			t.Errorf("%q got a pairing code", knocks)
		}
	})
}

func TestAWildcardsMembersDoNotShutTheOwnerOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	r.writeConfig(r.connections() + "people:\n  ben: {accounts: [" + r.id(r.ben.ID) + "]}\nchannels:\n  \"telegram:*\": {members: [ben]}\n")
	code := r.start().expect(`claim ([A-Z2-7-]{13})`)[1]
	r.ask(r.ana, r.DM(r.ana), "/claim "+code, "You own this gateway")
	r.ask(r.ana, r.DM(r.ana), "/tools", "files.delete")
}

func TestOnlyTheLatestClaimCodeWorksAndAWildcardLeavesTheOwnerAllTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	r.writeConfig(r.connections() + "channels:\n  \"telegram:*\": {members: [everyone]}\n")
	dm, first := r.DM(r.ana), r.start()
	stale := first.expect(`claim ([A-Z2-7-]{13})`)[1]
	first.end(syscall.SIGTERM)
	code := r.start().expect(`claim ([A-Z2-7-]{13})`)[1]
	r.ask(r.ana, dm, "/tools", "No tools")
	r.ask(r.ana, dm, "/claim "+stale, "not the code")
	r.ask(r.ana, dm, "/claim "+code, "You own this gateway")
	r.ask(r.ana, dm, "/tools", "files.delete")
	r.ask(r.ben, r.DM(r.ben), "/tools", "No tools")
	r.ask(r.ana, dm, "/revoke *", "Revoked")
	r.ask(r.ana, dm, "/tools", "No tools")
}
