package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestAWebChatEndsWithItsReason(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, func(ctx context.Context, request openaitest.Request) openaitest.Reply {
		if strings.HasSuffix(request.LastUser(), "remind me") && request.Messages[len(request.Messages)-1].Role == "user" {
			return openaitest.Reply{Calls: scheduleCall(`{"remind":"stretch","when":"every 2h"}`)}
		}
		return toolTeller(ctx, request)
	})
	const config = "listen: 127.0.0.1:0\nresources: {notes: {type: files}}\nbots:\n  desk: {holder: %s, grants: [notes.list]}\n%s"
	r.configure(config, "ben", "")
	node, reloads := r.start(), 0
	reload := func() {
		node.signal(syscall.SIGHUP)
		reloads++
		node.expect(fmt.Sprintf(`(?s)(The config is reloaded.*){%d}`, reloads))
	}
	ben := r.chatter(listeningOn(node), "ben", "desk")
	ben.say("/run notes.list")
	ben.say("first")
	ben.hear("with (notes_list): ")
	r.ask(r.ben, r.DM(r.ben), "hello", "with (notes_list)")

	// He no longer holds the bot. His DM still lets him talk to it, but gives the web chat no tools.
	r.configure(config, "ana", fmt.Sprintf("channels: {%s: {members: [ben]}}\n", r.id(r.DM(r.ben).Channel)))
	output, _ := r.command("policy", "diff", "deputy.yaml").CombinedOutput()
	mustHold(t, string(output), "notes.list")
	reload()
	ben.say("second")
	ben.hear("with (): ")
	mustHold(t, r.cli("audit", "export", "--kind", "revoke"), "lapsed")
	ben.say("remind me")
	ben.hear("Reminder 1 is set")

	// Nor does his DM admit him now.
	r.configure(config, "ana", fmt.Sprintf("channels: {%s: {members: [ana]}, %s: {}}\n", r.id(r.DM(r.ben).Channel), r.id(r.DM(r.ana).Channel)))
	reload()
	r.queryText(`UPDATE timers SET next_at = now() RETURNING text`)
	r.ask(r.ana, r.DM(r.ana), "remind me", "Reminder 2 is set") // That winds the clock.
	r.untilRow(`SELECT FROM timers WHERE id = 1 AND (paused <> '' OR next_at > now())`)
	if fired := r.queryText(`SELECT text FROM timers WHERE id = 1 AND paused = ''`); len(fired) > 0 {
		t.Error("his reminder fired")
	}

	// Admitting someone again does not revive their session.
	ben.get("").holds(t, "Sign out")
	r.writeConfig(r.connections() + "listen: 127.0.0.1:0\n")
	reload()
	r.configure(config, "ben", "")
	reload()
	ben.get("").lacks(t, "Sign out")
}

func TestADMsFirstGrantEndsWithItsReason(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, toolTeller)
	const config = "resources: {notes: {type: files}}\nbots:\n  desk: {holder: %s, grants: [notes.list]}\n"
	r.configure(config, "ben")
	node, reloads := r.start(), 0
	holdBy := func(holder string) {
		r.configure(config, holder)
		node.signal(syscall.SIGHUP)
		reloads++
		node.expect(fmt.Sprintf(`(?s)(The config is reloaded.*){%d}`, reloads))
	}
	r.ask(r.ben, r.DM(r.ben), "first", "with (notes_list)")
	holdBy("ana")
	r.ask(r.ben, r.DM(r.ben), "second", "with ()")
	mustHold(t, r.cli("audit", "export", "--kind", "revoke"), "lapsed")

	// What a command has granted as well is the admin's decision, and stays.
	r.ask(r.ana, r.DM(r.ana), "third", "with (notes_list)")
	r.cli("grant", "--channel", "telegram:"+r.DM(r.ana).Channel, "*")
	holdBy("ben")
	r.ask(r.ana, r.DM(r.ana), "fourth", "with (notes_list)")
}

func TestADMsFirstGrantEndsWithItsReasonAfterAMove(t *testing.T) {
	t.Parallel()
	const config = "resources: {notes: {type: files}}\nbots:\n  desk: {holder: %s, grants: [notes.list]}\n"
	from, to := newRig(t, chat.Telegram, toolTeller), newRig(t, chat.Telegram, toolTeller)
	file := filepath.Join(from.dir, "desk.bot")
	from.configure(config, "ben")
	node := from.start()
	from.ask(from.ben, from.DM(from.ben), "first", "with (notes_list)")
	node.end(syscall.SIGTERM)
	from.cli("export", "desk", file)
	to.configure(config, "ben")
	to.cli("import", file)
	to.configure(config, "ana")
	to.start()
	mustHold(t, to.ask(to.ben, to.DM(to.ben), "second", "with (").Text, "with ()")
}

func TestAnImportedFirstGrantLapsesUnlessItsPersonOwnsTheBot(t *testing.T) {
	t.Parallel()
	const config = "resources: {notes: {type: files}}\nbots:\n  desk: {holder: ana, grants: [notes.list]}\n"
	from, to := newRig(t, chat.Telegram, toolTeller), newRig(t, chat.Telegram, toolTeller)
	file := filepath.Join(from.dir, "desk.bot")
	from.configure(config)
	node := from.start()
	from.ask(from.ana, from.DM(from.ana), "first", "with (notes_list)")
	node.end(syscall.SIGTERM)
	from.queryText(`UPDATE grants SET owner = 'telegram:` + from.ben.ID + `' WHERE owner <> '' RETURNING ''`)
	from.cli("export", "desk", file)
	to.configure(config)
	to.cli("import", file)
	if revoked := to.queryText(`SELECT revoked::text FROM grants WHERE owner <> ''`); len(revoked) != 1 || revoked[0] != "true" {
		t.Errorf("ben's first grant arrived as revoked: %q", revoked)
	}
}

func TestAWebEditActsAsWhoeverMakesIt(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	r := newRig(t, chat.Telegram, func(ctx context.Context, request openaitest.Request) openaitest.Reply {
		if strings.HasSuffix(request.LastUser(), "slowly") {
			return openaitest.Reply{Text: "Thinking", Hold: release}
		}
		return toolTeller(ctx, request)
	})
	configure := func(ana, ben string) {
		r.writeConfig(r.connections() + fmt.Sprintf(`listen: 127.0.0.1:0
people:
  ana: {accounts: [%s], admin: true}
  ben: {accounts: [%s], grants: [notes.list]}
resources: {notes: {type: files}}
bots:
  desk: {holder: ana, grants: [notes.list, notes.read]}
channels:
  "web:#team": {grants: ["*"]}
`, ana, ben))
	}
	configure("telegram:1", "telegram:2")
	node := r.start()
	ben := r.chatter(listeningOn(node), "ben", "#team")
	ben.say("@desk slowly")
	ben.hear("Thinking")

	configure("telegram:1, telegram:2", "telegram:3")
	node.signal(syscall.SIGHUP)
	node.expect(`The config is reloaded`)
	ben = r.chatter(listeningOn(node), "ben", "#team")
	ben.post("chat/edit", "with", "#team", "line", r.queryText(`SELECT key FROM room_lines WHERE person_id <> 0`)[0], "text", "@desk reworded")
	ben.hear("with (").holds(t, "with (notes_list): ")
}
