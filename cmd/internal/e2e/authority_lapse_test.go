package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestARevokedPeersRunLosesItsTools(t *testing.T) {
	t.Parallel()
	r := newReceiver(t, chat.Telegram)
	r.cli("identity", "pause", "ops")
	for _, name := range []string{"kept", "revoked"} {
		r.intend(name, ticketCall("hr_get", "/"+name))
		r.takes(r.outsider(name, "ask").seal("ask", `{"text":"`+name+`"}`), "^202")
	}
	r.queryText(`UPDATE peers SET revoked_at = now() WHERE name = 'revoked' RETURNING name`) // The command would cancel the run too.
	r.cli("identity", "resume", "ops")
	r.hears(r.group, "kept ended ok")
	r.hears(r.group, "revoked ended unknown_tool")
	r.effects("GET /kept")
	for _, request := range r.model.Requests() {
		if tools := request.ToolNames(); slices.Contains(tools, "hr_get") != strings.Contains(request.LastUser(), `"kept"`) {
			t.Errorf("%q was offered %q", request.LastUser(), tools)
		}
	}
}

func TestNothingIsRetriedUnderAnAccountThatHasPassedToSomeoneElse(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, func(_ context.Context, request openaitest.Request) openaitest.Reply {
		switch {
		case !strings.HasSuffix(request.LastUser(), "later") || strings.Contains(string(request.Raw), "task's goal"):
			return openaitest.Reply{Status: 401}
		case len(request.Results()) == 0:
			return openaitest.Reply{Calls: aiming("sort")}
		}
		return openaitest.Reply{Text: "begun"}
	})
	group := r.Group("team", r.ana, r.ben)
	configure := func(ana, ben string) {
		r.writeConfig(r.connections() + fmt.Sprintf("listen: 127.0.0.1:0\npeople:\n  ana: {accounts: [%s], admin: true}\n  ben: {accounts: [%s]}\nchannels: {%s: {}}\n",
			ana, ben, r.id(group.Channel)))
	}
	configure(r.id(r.ana.ID), r.id(r.ben.ID))
	node := r.start()
	r.ask(r.ben, group, "fail", "refused the key")
	r.ask(r.ben, group, "later", "Task 1")
	r.untilRow(`SELECT FROM runs WHERE id = (SELECT run_id FROM tasks) AND state = 'failed'`)

	configure(r.id(r.ana.ID)+", "+r.id(r.ben.ID), "telegram:3")
	node.signal(syscall.SIGHUP)
	node.expect(`The config is reloaded`)
	ana := r.chatter(listeningOn(node), "ana", "")
	failed := r.queryText(`SELECT id::text FROM runs WHERE state = 'failed' ORDER BY runs.id`)
	if len(failed) != 2 {
		t.Fatalf("runs %q failed, want the message's and the task's", failed)
	}
	for _, run := range failed {
		ana.post("runs/"+run+"/retry").holds(t, "no longer admitted")
	}
}
