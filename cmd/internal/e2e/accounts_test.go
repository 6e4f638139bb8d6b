package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"deputy/core/chat"
)

// rewrite replaces what matches the pattern in the rig's config.
func (r *rig) rewrite(pattern, with string) {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, "deputy.yaml"))
	if wanted := regexp.MustCompile(pattern); err != nil || !wanted.Match(text) {
		r.t.Fatalf("the config has no %s: %v", pattern, err)
	} else {
		r.writeConfig(wanted.ReplaceAllLiteralString(string(text), with))
	}
}

func TestTwoBotsShareADMIDAndNothingElse(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	desk, account := r.secondTelegram()
	dm := r.DM(r.ana)
	desk.DM(r.ana)
	r.configure("bots:\n  ops: {persona: You are Ops.}\n  helper: {persona: You are Helper.}\n")
	r.rewrite("platforms:\n", "platforms:\n  helpdesk: {bot: helper, "+account[1:]+"\n")
	r.start().expect("helpdesk: connected as")

	r.ask(r.ana, dm, "/remember the vault code is plum", "")
	desk.ask(r.ana, dm, "/remember the vault code is fig", "")
	r.ask(r.ana, dm, "vault code for operations", "echo vault code for operations")
	desk.ask(r.ana, dm, "vault code for support", "echo vault code for support")
	own := [][]string{{"You are Ops.", "is plum", "for operations"}, {"You are Helper.", "is fig", "for support"}}
	for i, request := range r.model.Requests() {
		for j := range own[i] {
			if sent := string(request.Raw); !strings.Contains(sent, own[i][j]) || strings.Contains(sent, own[1-i][j]) {
				t.Errorf("the request should hold %q and not %q: %s", own[i][j], own[1-i][j], sent)
			}
		}
	}
	if said := r.cli("enable", "helpdesk:-100777", "--tools", "none"); !strings.Contains(said, "for the bot helper") {
		t.Errorf("the command line should know the account and its bot: %s", said)
	}
}
