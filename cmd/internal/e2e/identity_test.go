package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/core/chat"
	"deputy/policy"
	"deputy/storage"
)

// newFamily is a desk where ops, which ben holds, serves ana's DM, and its child aide serves the group.
func newFamily(t *testing.T, parentGrants, childGrants string) *desk {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.declareFamily(parentGrants, "parent: ops, grants: ["+childGrants+"]")
	return d
}

func (d *desk) declareFamily(parentGrants, child string) {
	d.configure(`resources:
  tickets: {type: http, base_url: %q, trusted: true}
bots:
  ops: {holder: ben, grants: [%s]}
  aide: {holder: ana, %s}
channels:
  %s: {bot: ops, grants: ["*"]}
  %s: {bot: aide, grants: ["*"]}
`, d.api.URL, parentGrants, child, d.id(d.dm.Channel), d.id(d.group.Channel))
}

type shownIdentity struct {
	ID, State, Card string
	Key             string `json:"public_key"`
	Scope           []string
	Expires         time.Time
}

func (d *desk) identityOf(bot string) shownIdentity {
	d.t.Helper()
	var shown []shownIdentity
	output, err := d.command("identity", "show", bot, "--json").Output()
	if err != nil || json.Unmarshal(output, &shown) != nil {
		d.t.Fatalf("identity show: %v\n%s", err, output)
	}
	return shown[0]
}

// replaceCard stores a changed card for ops, signed by the key or else by the root.
func (d *desk) replaceCard(key ed25519.PrivateKey, change func(*policy.Identity)) {
	d.t.Helper()
	ctx := d.t.Context()
	store, err := storage.Open(ctx, d.database)
	if err != nil {
		d.t.Fatal(err)
	}
	defer store.Close()
	store.UseKeys(filepath.Join(d.dir, "data", "keys"), nil)
	root, err := store.Keys().Root(ctx)
	if err != nil {
		d.t.Fatal(err)
	}
	if key == nil {
		key = root
	}
	err = store.Do(ctx, func(tx *storage.Tx) error {
		bot, err := tx.BotNamed("ops")
		if err != nil {
			return err
		}
		stored, err := tx.Identity(bot.ID)
		if err != nil {
			return err
		}
		card, err := policy.ReadIdentity(stored.Card, root.Public().(ed25519.PublicKey))
		if err != nil {
			return err
		}
		change(&card)
		if stored.Card, err = card.Sign(key); err != nil {
			return err
		}
		return tx.SaveIdentity(stored)
	})
	if err != nil {
		d.t.Fatal(err)
	}
}

func expiringIn(left time.Duration) func(*policy.Identity) {
	return func(i *policy.Identity) {
		i.ExpiresAt = time.Now().Add(left).Unix()
		i.IssuedAt = i.ExpiresAt - 3600
	}
}

func (d *desk) auditedIdentity(outcomes ...string) {
	d.t.Helper()
	got := d.queryText(`SELECT payload->>'outcome' FROM audit WHERE kind = 'identity'`)
	for _, outcome := range outcomes {
		if !slices.Contains(got, outcome) {
			d.t.Errorf("the audit trail has %q, and no %q", got, outcome)
		}
	}
}

func TestIdentityOfAChildStaysWithinItsParent(t *testing.T) {
	d := newFamily(t, `{tool: tickets.get, where: {path: "/open/*"}}, tickets.post`, `tickets.*, {tool: tickets.post, mode: auto}`)
	d.open()
	if child := d.identityOf("aide"); !slices.Equal(child.Scope, []string{"tickets.get", "tickets.post"}) || child.Expires.After(d.identityOf("ops").Expires) {
		t.Errorf("the child's card is %+v", child)
	}
	d.hears(d.request(d.ana, d.group, "hidden", ticketCall("tickets_delete", "/1")), "hidden ended unknown_tool")
	d.hears(d.request(d.ana, d.group, "outside", ticketCall("tickets_get", "/closed/1")), "outside ended not_allowed")
	d.hears(d.request(d.ana, d.group, "inside", ticketCall("tickets_get", "/open/1")), "inside ended ok")
	if names := d.model.Requests()[0].ToolNames(); slices.Contains(names, "tickets_delete") {
		t.Errorf("the child was offered %v", names)
	}

	d.ask(d.ana, d.group, "/remember the sky is blue", "")
	typed := d.ask(d.ana, d.group, "/whoami", "I am").Text
	d.hears(d.request(d.ana, d.group, "self", callTo("whoami", "{}").Calls), "self ended ok")
	requests := d.model.Requests()
	t.Log(typed)
	for _, view := range []string{typed, fmt.Sprint(requests[len(requests)-1].Results())} {
		for _, want := range []string{"aide", d.identityOf("aide").ID, "Holder: ana", "Parent:", "tickets.get", "/open/", "this channel: 1", "tokens"} {
			if !strings.Contains(view, want) || strings.Contains(view, "tickets.delete") {
				t.Errorf("want %q, and no tool that is not granted, in %s", want, view)
			}
		}
	}

	// What asks for the parent asks for the child, and neither a new key nor a new scope disturbs the card.
	card, before := d.propose(d.ben, d.group, "kept"), d.identityOf("ops")
	d.cli("identity", "rotate", "ops")
	d.cli("grant", "--bot", "ops", "tickets.put")
	d.Click(d.ana, card, "Approve")
	d.hears(card.Place, "kept ended ok")
	if after := d.identityOf("ops"); after.ID != before.ID || after.Key == before.Key || !slices.Contains(d.identityOf("aide").Scope, "tickets.put") {
		t.Errorf("rotating and granting made %+v of %+v", after, before)
	}
	d.effects("GET /open/1", "POST /kept")
	d.auditedIdentity("issued", "rotated", "renewed")
}

func TestIdentityRevokedStopsTheFamilyForGood(t *testing.T) {
	d := newFamily(t, "tickets.*", "tickets.*")
	p := d.open()
	card := d.propose(d.ben, d.group, "voided")
	d.request(d.ana, d.dm, "slow", ticketCall("tickets_get", "/hang"), ticketCall("tickets_get", "/next"))
	receive(t, "the call", d.hanging)
	asked, before := len(d.model.Requests()), d.identityOf("ops")
	d.cli("identity", "revoke", "ops")
	close(d.release)
	d.hears(d.dm, "has been revoked")
	d.hears(card.Place, "has been revoked")
	d.shows(card, "Nothing ran", 0)
	d.Click(d.ana, card, "Approve")
	d.whispers(d.ana, "already closed")

	p.end(syscall.SIGTERM)
	d.declareFamily("tickets.*", "grants: [tickets.*]")
	d.open()
	d.ask(d.ana, d.dm, "hello", "has been revoked")
	d.ask(d.ana, d.group, "/run tickets.get path=/typed", "has been revoked")
	d.ask(d.ana, d.dm, "/resume", "reissue")
	d.ask(d.ana, d.dm, "/whoami", "I may touch nothing")
	if output, err := d.command("identity", "rotate", "ops").CombinedOutput(); err == nil || len(d.model.Requests()) != asked {
		t.Errorf("rotating said %s, and the model got %d more requests", output, len(d.model.Requests())-asked)
	}
	d.effects("GET /hang")

	d.cli("identity", "reissue", "ops")
	d.ask(d.ana, d.dm, "back", "back ended")
	if d.identityOf("ops").ID == before.ID || d.identityOf("aide").State != "revoked" {
		t.Error("reissuing should give a new id, and only to that bot")
	}
	d.auditedIdentity("revoked", "refused", "reissued")
}

func TestIdentityPausedLosesNothing(t *testing.T) {
	d := newFamily(t, "tickets.*", "tickets.*")
	p := d.open()
	card := d.propose(d.ben, d.group, "held")
	d.request(d.ana, d.dm, "slow", ticketCall("tickets_get", "/hang"), ticketCall("tickets_get", "/next"))
	receive(t, "the call", d.hanging)
	d.ask(d.ben, d.group, "/pause", "holder or an admin")
	d.ask(d.ben, d.group, "/pause ops", "is paused")
	asked := len(d.model.Requests())
	close(d.release)
	d.hears(d.dm, "I am paused")
	d.Click(d.ana, card, "Approve")
	d.hears(card.Place, "I am paused")
	d.ask(d.ana, d.dm, "first", "I am paused")
	d.ask(d.ana, d.dm, "second", "I am paused")

	p.end(syscall.SIGTERM)
	d.open()
	d.ask(d.ana, d.group, "/resume", "stays paused")
	d.effects("GET /hang")
	if more := len(d.model.Requests()) - asked; more != 0 {
		t.Errorf("the model got %d requests during the pause", more)
	}
	d.cli("identity", "resume", "ops")
	d.hears(card.Place, "held ended ok")
	d.hears(d.dm, "second ended")
	var answers []string
	for _, s := range d.written() {
		if s.Place == d.dm && strings.Contains(s.Text, " ended") {
			answers = append(answers, s.Text)
		}
	}
	if want := []string{"slow ended ok", "first ended", "second ended"}; !slices.Equal(answers, want) {
		t.Errorf("after the pause came %q, want %q", answers, want)
	}
	d.auditedIdentity("paused", "resumed")
}

func TestIdentityCardIsRenewedAndReliedOn(t *testing.T) {
	d := newFamily(t, "tickets.*", "tickets.*")
	p := d.open()
	d.replaceCard(nil, expiringIn(-time.Hour))
	d.ask(d.ana, d.group, "renewed", "renewed ended")

	card := d.propose(d.ana, d.dm, "forged")
	_, stranger, _ := ed25519.GenerateKey(nil)
	d.replaceCard(stranger, func(*policy.Identity) {})
	d.Click(d.ana, card, "Approve")
	d.hears(d.dm, "card is not valid")
	d.ask(d.ana, d.group, "child", "card is not valid")
	d.effects()
	d.cli("identity", "rotate", "ops")
	d.ask(d.ana, d.group, "mended", "mended ended")

	d.replaceCard(nil, expiringIn(7*time.Hour))
	p.end(syscall.SIGTERM)
	d.open()
	if left := time.Until(d.identityOf("ops").Expires); left < 11*time.Hour {
		t.Errorf("a card with 7 hours left was not renewed early: it has %v", left)
	}
}

func TestIdentityOnANodeWithoutTheRootKey(t *testing.T) {
	d := newFamily(t, "tickets.get", "tickets.get")
	d.open().end(syscall.SIGTERM)
	keys := filepath.Join(d.dir, "data", "keys")
	move := func(from, to string) {
		if err := os.Rename(from, to); err != nil {
			t.Fatal(err)
		}
	}
	move(keys, keys+".away")
	p := d.open()
	d.cli("grant", "--bot", "ops", "tickets.put", "auto")
	d.hears(d.request(d.ana, d.dm, "signed", ticketCall("tickets_get", "/1")), "signed ended ok")
	d.hears(d.request(d.ana, d.dm, "unsigned", ticketCall("tickets_put", "/1")), "unsigned ended unknown_tool")
	if warnings := strings.Count(p.output(), "cannot renew"); warnings != 1 {
		t.Errorf("the node warned %d times", warnings)
	}
	p.end(syscall.SIGTERM)

	move(keys+".away", keys)
	d.replaceCard(nil, expiringIn(-time.Hour))
	move(keys, keys+".away")
	d.open()
	d.ask(d.ana, d.dm, "late", "has lapsed")
}
