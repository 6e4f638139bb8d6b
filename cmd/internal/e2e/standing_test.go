package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

const forRun, forGood = "Allow for this run", "Always allow this here"

// amend replaces a piece of the config.
func (d *desk) amend(old, replacement string) {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.dir, "deputy.yaml"))
	if err != nil || !strings.Contains(string(text), old) {
		d.t.Fatalf("the config lacks %q: %v", old, err)
	}
	d.writeConfig(strings.Replace(string(text), old, replacement, 1))
}

// permitTrusted is permit with tickets whose results are not outside content.
func (d *desk) permitTrusted(grants, group string) {
	d.permit(grants, group)
	d.amend("tickets: {", "tickets: {trusted: true, ")
}

// offers fails the test unless the card has Approve, Deny and just these further buttons.
func (d *desk) offers(card chattest.Sent, further ...string) {
	d.t.Helper()
	var labels []string
	for _, button := range card.Buttons {
		labels = append(labels, button.Label)
	}
	if !slices.Equal(labels, append([]string{"Approve", "Deny"}, further...)) {
		d.t.Fatalf("the card offers %q, want %q further: %s", labels, further, card.Text)
	}
}

// postCard has the model post to a path, and returns the card, which the word tells from all others.
func (d *desk) postCard(from chat.User, in chat.Place, word, path string) chattest.Sent {
	d.t.Helper()
	d.request(from, in, word, postOf(path, word))
	return d.card(`"` + word + `"`)
}

func postOf(path, body string) []openaitest.Call {
	return []openaitest.Call{{Name: "tickets_post", Arguments: fmt.Sprintf(`{"path":%q,"body":%q}`, path, body)}}
}

func TestStandingApprovalIsBoundListedAndRevoked(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		d.permitTrusted("tickets.*", "approvers: [ana, ben]")
		d.open()
		card := d.postCard(d.ben, d.group, "first", "/restart")
		if d.offers(card, forRun, forGood); !strings.Contains(card.Text, `30 days`) || !strings.Contains(card.Text, `tickets.post {"path":"/restart"}`) {
			t.Errorf("the card should show the binding and its expiry: %s", card.Text)
		}
		d.Click(d.ben, card, forGood)
		d.whispers(d.ben, "Only an admin")
		d.Click(d.ana, card, forGood)
		d.shows(card, "Done. Allowed here until", 0)
		d.hears(d.request(d.ben, d.group, "second", postOf("/restart", "second")), "second ended ok")
		d.postCard(d.ben, d.group, "otherpath", "/wipe")
		d.postCard(d.ben, d.DM(d.ben), "otherchannel", "/restart")
		d.request(d.ana, d.group, "othertool", ticketCall("tickets_put", "/restart"))
		d.card("tickets.put")
		if rows := d.queryText(`SELECT kind FROM audit WHERE payload->>'note' LIKE 'Approved by standing approval 1 %'`); len(rows) != 1 {
			t.Errorf("its use was audited as %q", rows)
		}

		d.ask(d.ben, d.group, "/approvals standing", `ID 1: tickets.post {"path":"/restart"}, given by ana`)
		d.ask(d.ana, d.dm, "/approvals standing", "no standing approvals")
		var listed []struct{ Bot, Binding string }
		if err := json.Unmarshal([]byte(d.cli("approvals", "--json")), &listed); err != nil || len(listed) != 1 || listed[0].Bot != "ops" {
			t.Errorf("listed %v, %v", listed, err)
		}
		d.ask(d.ben, d.group, "/approvals revoke 1", "Only an admin")
		d.ask(d.ana, d.group, "/approvals revoke 0", "no standing approval 0")
		if platform == chat.Slack {
			d.cli("approvals", "revoke", "1")
		} else {
			d.ask(d.ana, d.group, "/approvals revoke 1", "Revoked standing approval 1")
		}
		d.postCard(d.ben, d.group, "third", "/restart")
		d.effects("POST /restart first", "POST /restart second")
	})
}

func TestStandingApprovalForOneRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permitTrusted("tickets.*", "approvers: [ben]")
	d.open()
	d.request(d.ana, d.dm, "loop", postOf("/a", "one"), postOf("/a", "two"), postOf("/a", "three"))
	d.Click(d.ana, d.card(`"one"`), forRun)
	d.hears(d.dm, "loop ended ok")
	d.effects("POST /a one", "POST /a two", "POST /a three")
	d.postCard(d.ana, d.dm, "next", "/a")
	d.ask(d.ana, d.dm, "/approvals standing", "no standing approvals")

	d.Say(chattest.Speech{From: d.ana, Place: d.dm, Text: "/run tickets.put path=/typed"})
	d.offers(d.card("/typed"), forGood)
	d.offers(d.propose(d.ana, d.group, "noadmin"))
}

func TestStandingApprovalIsNeverAGrant(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permitTrusted("tickets.*, hasty.get", "approvers: [ana, ben]")
	p := d.open()
	restart := func(grants string) {
		p.end(syscall.SIGTERM)
		d.permitTrusted(grants, "approvers: [ana, ben]")
		p = d.open()
	}
	d.Click(d.ana, d.postCard(d.ana, d.group, "first", "/a"), forGood)
	d.hears(d.group, "first ended ok")

	d.request(d.ana, d.group, "steered", ticketCall("hasty_get", "/mail"), postOf("/a", "steered"))
	card := d.card(`"steered"`)
	if d.offers(card); !strings.Contains(card.Text, `Outside content: hasty.get "/mail"`) {
		t.Errorf("the card should name the source: %s", card.Text)
	}
	d.ask(d.ana, d.group, "/stop", "Stopped")
	d.ask(d.ana, d.group, "/new", "")

	d.request(d.ana, d.group, "doubt", postOf("/broken", "once"), postOf("/a", "doubted"))
	d.Click(d.ana, d.card(`"once"`), "Approve")
	d.offers(d.card(`"doubted"`))

	restart("{tool: tickets.post, self_approval: false}")
	d.offers(d.postCard(d.ana, d.group, "own", "/a"))
	d.hears(d.request(d.ben, d.group, "another", postOf("/a", "another")), "another ended ok")
	restart("{tool: tickets.post, approvals: 2}")
	d.offers(d.postCard(d.ben, d.group, "quorum", "/a"))
	restart("tickets.post, {tool: tickets.post, mode: deny, where: {path: /a}}")
	d.hears(d.request(d.ben, d.group, "denied", postOf("/a", "denied")), "denied ended not_allowed")

	restart("tickets.post")
	d.queryText(`UPDATE standing_approvals SET expires_at = now()`)
	d.postCard(d.ben, d.group, "lapsed", "/a")
	d.effects("POST /a first", "GET /mail", "POST /broken once", "POST /a another")
}

func TestApprovalsAreVoidedByAChangeOfSettings(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	p := d.open()
	card := d.propose(d.ana, d.dm, "standing")
	d.offers(card, forGood) // Its result is outside content, so this run could not use one.
	d.Click(d.ana, card, forGood)
	d.hears(d.dm, "standing ended ok")
	card = d.propose(d.ben, d.group, "open")
	held := d.propose(d.ben, d.DM(d.ben), "approved")
	p.end(syscall.SIGTERM)
	// As if the gateway had stopped between a click and its call.
	d.queryText(`UPDATE cards SET state = 'approved', decided_by = 'ana' WHERE id = 3`)
	d.queryText(`UPDATE runs SET due_at = now() WHERE id = 3`)
	d.queryText(`UPDATE lanes SET due_at = now()`)

	d.amend(d.api.URL, d.api.URL+"/v2")
	p = d.open()
	d.shows(card, "settings changed", 0)
	d.hears(d.group, "open ended not_allowed")
	d.shows(held, "no longer permitted", 0)
	p.end(syscall.SIGTERM)
	d.permit("tickets.*", "")
	d.open()
	d.ask(d.ana, d.dm, "/approvals standing", "no standing approvals")
	d.effects("POST /standing")
}
