package e2e

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// callOnRequest is a model that makes the call in "call TOOL JSON" and repeats its result, and otherwise echoes.
func callOnRequest(ctx context.Context, r openaitest.Request) openaitest.Reply {
	if results := r.Results(); len(results) > 0 {
		return openaitest.Reply{Text: "result `" + results[0] + "`"}
	}
	if _, call, ok := strings.Cut(lastLine(r), "call "); ok {
		name, arguments, _ := strings.Cut(call, " ")
		return openaitest.Reply{Calls: []openaitest.Call{{Name: name, Arguments: arguments}}}
	}
	return echo(ctx, r)
}

func TestGrantAndRevokeTakeEffectOnTheNextCall(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, callOnRequest)
		ops := r.Group("ops", r.ana, r.ben)
		const config = "resources:\n  files: {type: files}\nbots:\n  helper: {persona: %s, grants: [{tool: files.list}, {tool: files.read}, {tool: files.write}]}\nchannels:\n  %s: {grants: [{tool: files.list}]}\n"
		r.configure(config, "first", r.id(ops.Channel))
		p := r.start()
		const write = `/run files.write path=“a b.txt” content=‘it’s <here> & now’`

		r.ask(r.ben, ops, write, "There is no tool")
		r.ask(r.ben, ops, "/grant files.write", "Only an admin")
		r.ask(r.ben, ops, "/revoke files.list", "Only an admin")
		r.ask(r.ana, ops, "/grant files.delete", "Not granted")
		r.ask(r.ana, ops, "/grant files.wirte", "files.write")
		r.ask(r.ana, ops, "/grant files.write path=*.txt", "Granted")
		r.ask(r.ben, ops, write, "is done")
		r.ask(r.ben, ops, "/run files.write path=a.md content=x", "did not succeed")
		r.ask(r.ben, ops, "/run files.write a b", "key=value")

		r.cliRefuses("Not granted", "grant", "--channel", "ops", "files.delete")
		r.cli("grant", "--channel", "ops", "files.*")
		r.ask(r.ben, ops, `/run files.read {"path": "a b.txt"}`, "it’s <here> & now")
		r.ask(r.ben, ops, "/run files.delete path=x", "There is no tool")
		r.cli("revoke", "--channel", "ops", "files.read")
		r.ask(r.ben, ops, `call files_read {"path":"a b.txt"}`, "unknown_tool")
		r.ask(r.ana, ops, "/grant files.read", "Granted")
		r.ask(r.ben, ops, `call files_read {"path":"a b.txt"}`, "& now")

		r.ask(r.ana, ops, "/revoke files.*", "Revoked")
		r.ask(r.ben, ops, "/tools", "No tools")
		r.configure(config, "second", r.id(ops.Channel))
		p.signal(syscall.SIGHUP)
		p.expect("The config is reloaded")
		r.ask(r.ben, ops, "/tools", "No tools")
		p.end(syscall.SIGTERM)
		r.configure(config, "third", r.id(ops.Channel))
		r.start()
		r.ask(r.ben, ops, "/tools", "No tools")
		mustHold(t, r.cli("grants", "--channel", "ops"), "There are no grants")
	})
}

func TestNotesStayInTheirChannel(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		r := newRig(t, platform, callOnRequest)
		own, other, dm := r.Group("own", r.ana), r.Group("other", r.ana), r.DM(r.ana)
		r.configure("channels:\n  %s: {}\n", r.id("*"))
		r.start()
		first := r.Thread(own, r.ana)
		r.ask(r.ana, first, "/remember the door code is walrus", "#1")
		r.ask(r.ana, first, `call remember {"text":"the safe code is pelican"}`, `"id":2`)

		before := len(r.model.Requests())
		for _, place := range []chat.Place{other, dm} {
			r.ask(r.ana, place, `call recall {"query":"code"}`, `"data":[]`)
			r.ask(r.ana, place, `call forget {"id":1}`, "no such note")
			r.ask(r.ana, place, "/forget 2", "There is no note")
			r.ask(r.ana, place, "/recall code", "No note")
		}
		for _, request := range r.model.Requests()[before:] {
			if raw := string(request.Raw); strings.Contains(raw, "walrus") || strings.Contains(raw, "pelican") {
				t.Errorf("another channel's request holds a note: %s", raw)
			}
		}

		last := func() openaitest.Request { all := r.model.Requests(); return all[len(all)-1] }
		second := r.Thread(own, r.ana)
		r.ask(r.ana, second, "which code? quickly", "echo")
		mustHold(t, last().LastUser(), "walrus", "pelican")
		r.ask(r.ana, second, "/forget walrus", "Forgotten")
		r.ask(r.ana, second, "/new", "Starting afresh")
		r.ask(r.ana, second, "the code again", "echo")
		if raw := string(last().Raw); strings.Contains(raw, "quickly") || strings.Contains(raw, "walrus") || !strings.Contains(raw, "pelican") {
			t.Errorf("after /forget and /new only the other note should be left: %s", raw)
		}
	})
}
