package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/slack/slacktest"
	"deputy/core/chat"
)

// modelHeard fails the test unless the model's last request holds the text.
func (d *desk) modelHeard(text string) {
	d.t.Helper()
	if requests := d.model.Requests(); !strings.Contains(string(requests[len(requests)-1].Raw), text) {
		d.t.Errorf("the model did not hear %q: %s", text, requests[len(requests)-1].Raw)
	}
}

func TestCardIsDeniedWithAReason(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.permit("tickets.*", "")
		d.open()
		one, two := d.propose(d.ben, d.group, "one"), d.propose(d.ana, d.group, "two")
		if !strings.Contains(one.Text, platform.Command("deny 1 REASON")) {
			t.Errorf("the card should say how to give a reason: %s", one.Text)
		}
		d.ask(d.ben, d.group, "/deny 1 mine", "no open request 1")
		d.ask(d.ana, d.group, "/deny which", "Several requests")
		d.ask(d.ana, d.group, "/deny 1 it's <frozen>", "Denied request 1")
		d.shows(one, "Denied by ana. Nothing ran. Reason: it's <frozen>", 0)
		d.hears(one.Place, "one ended denied")
		d.modelHeard("frozen")
		if platform == chat.Slack { // It has no replies.
			d.ask(d.ana, d.group, "/deny use staging", "Denied request 2")
		} else {
			reply := func(from chat.User, text string) {
				d.Say(chattest.Speech{From: from, Place: d.group, Text: text, ReplyTo: two.ID})
			}
			reply(d.ana, "approve")
			d.hears(d.group, "approve ended")
			reply(d.ana, "nobody minds")
			d.hears(d.group, "minds ended")
			reply(d.ben, "no outsider")
			d.hears(d.group, "outsider ended")
			reply(d.ana, "No, use staging")
		}
		d.shows(two, "Reason: use staging", 0)
		d.hears(two.Place, "two ended denied")
		d.modelHeard("use staging")
		d.effects()
	})
}

func TestCardIsDeniedByAGroupMemberWhoIsNotAdmitted(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Slack)
	kim := d.User("kim")
	d.group = d.Group("team", d.ben, kim)
	d.permit("tickets.post", fmt.Sprintf("approvers: [%s]", d.id(d.Server.(*slacktest.Server).UserGroup(kim))))
	d.open()
	card := d.propose(d.ben, d.group, "late")
	d.ask(kim, card.Place, "/deny not today", "Denied request 1")
	d.shows(card, "Denied by kim. Nothing ran. Reason: not today", 0)
}

func TestCardIsSharedByTheCallsOfAStep(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.permit("tickets.*, {tool: tickets.delete, self_approval: false}, {tool: tickets.patch, expires: 1s}", "")
		p := d.open()
		home := d.request(d.ben, d.group, "many", slices.Concat(postOf("/a", "x"), ticketCall("tickets_put", "/broken"), ticketCall("tickets_delete", "/strict"), postOf("/c", "y")))
		card, strict := d.card(`"/a"`), d.card("/strict")
		if !strings.Contains(card.Text, "2. tickets.put") || !strings.Contains(card.Text, `"/c"`) || card.ID == strict.ID {
			t.Errorf("calls with the same terms should share a card: %s", card.Text)
		}
		p.end(syscall.SIGKILL)
		p = d.open()
		d.Click(d.ana, card, "Approve")
		if done := d.shows(card, "(3) Done.", 0); !strings.Contains(done.Text, "(1) Done. (2) It ") {
			t.Errorf("each call should have its own outcome: %s", done.Text)
		}
		d.Click(d.ana, strict, "Deny")
		d.hears(home, "denied ok")

		d.request(d.ana, d.dm, "late", slices.Concat(postOf("/d", "z"), ticketCall("tickets_patch", "/e")))
		card = d.card(`"/d"`)
		expired := d.shows(card, "Expired", 1)
		d.hears(d.dm, "late ended expired expired")
		p.end(syscall.SIGTERM)
		d.permit("tickets.*", "")
		d.open()
		d.Click(d.ana, expired, "Ask again")
		d.Click(d.ana, d.card(`"/e"`, card), "Approve")
		d.hears(d.dm, "late resumed")
		d.modelHeard("The call tickets_patch")

		thread := d.Thread(d.group, d.ben)
		d.request(d.ben, thread, "both", slices.Concat(postOf("/f", "z"), ticketCall("tickets_put", "/g")))
		card = d.card(`"/g"`)
		d.request(d.ben, thread, "corrected", slices.Concat(ticketCall("tickets_put", "/h"), ticketCall("tickets_put", "/i")))
		d.shows(card, "Replaced", 0)
		card = d.card(`"/i"`)
		d.ask(d.ben, thread, "/stop", "Stopped")
		d.shows(card, "Withdrawn", 0)
		d.effects("POST /a x", "PUT /broken", "POST /c y", "POST /d z", "PATCH /e")
	})
}

func TestCardSaysThatTheSameCallWaitsOrHasRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.group = d.Group("skunkworks", d.ana, d.ben)
	d.permit("tickets.*", "")
	d.open()
	first := d.propose(d.ben, d.group, "pay")
	d.request(d.ana, d.dm, "pay", ticketCall("tickets_post", "/pay"))
	second := d.card("waiting on another card")
	if strings.Contains(first.Text, "same call") || strings.Contains(second.Text, "skunkworks") || strings.Contains(second.Text, "ben") {
		t.Errorf("the cards read %q and %q", first.Text, second.Text)
	}
	d.Click(d.ana, first, "Approve")
	d.shows(second, "has just run", 2)
	if other := d.propose(d.ben, d.group, "other"); strings.Contains(other.Text, "same call") {
		t.Errorf("another call's card reads %q", other.Text)
	}
}

func TestCardNeedsTwoDifferentPeople(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	alias := d.User("alias")
	d.group = d.Group("team", d.ana, d.ben, alias)
	permit := func(grants string) {
		d.permit(grants, "approvers: [ana, ben]")
		d.amend(d.id(d.ana.ID), d.id(d.ana.ID)+", "+d.id(alias.ID))
	}
	permit("tickets.post")
	p := d.open()
	lax := d.propose(d.ben, d.group, "lax")
	p.end(syscall.SIGTERM)
	permit("{tool: tickets.post, approvals: 2}")
	p = d.open()
	d.Click(d.ana, lax, "Approve")
	d.shows(lax, "no longer permitted", 0)
	d.hears(d.request(d.ana, d.dm, "alone", ticketCall("tickets_post", "/alone")), "alone ended not_allowed")

	card := d.propose(d.ben, d.group, "two")
	d.Click(d.ana, card, "Approve")
	d.shows(card, "Approved so far by ana (1 of 2)", 2)
	p.end(syscall.SIGKILL)
	d.open()
	d.Click(alias, card, "Approve")
	d.whispers(alias, "approved this already")
	d.effects()
	d.Click(d.ben, card, "Approve")
	d.shows(card, "Approved by ana, ben. Done.", 0)

	card = d.propose(d.ben, d.group, "vetoed")
	d.Click(d.ana, card, "Approve")
	d.Click(d.ben, card, "Deny")
	d.hears(d.group, "vetoed ended denied")
	d.effects("POST /two")
}

func TestCardIsSentAgainThenEscalatedThenExpires(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.post", "")
	p := d.open()
	card := d.propose(d.ben, d.group, "slow")
	// age lets some of the card's hour pass while the gateway is down.
	age := func(minutes int) {
		p.end(syscall.SIGTERM)
		for _, update := range []string{"cards SET created_at = created_at - %[1]s, expires_at = expires_at - %[1]s,", "runs SET%.0s", "lanes SET%.0s"} {
			d.queryText(fmt.Sprintf("UPDATE "+update+" due_at = due_at - %[1]s", fmt.Sprintf("interval '%d minutes'", minutes)))
		}
		p = d.open()
	}
	age(21)
	again := d.card("/slow", card)
	if again.Place != d.group || !slices.Equal(again.Pinged, []string{d.ana.ID}) {
		t.Errorf("the reminder is %+v", again)
	}
	age(1)
	age(19)
	escalated := d.card("/slow", card, again)
	if escalated.Place != d.dm {
		t.Errorf("the card was escalated to %v", escalated.Place)
	}
	age(20)
	for _, shown := range []chattest.Sent{card, again, escalated} {
		d.shows(shown, "Expired", 1)
	}
	if got := d.queryText(`SELECT payload->>'outcome' FROM audit WHERE kind = 'approval' ORDER BY id`); !slices.Equal(got, []string{"sent again", "escalated", "expired"}) {
		t.Errorf("the card's history is %q", got)
	}
	d.effects()
}
