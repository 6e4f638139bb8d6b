package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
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
	desk := *r
	desk.Server = fakes[chat.Telegram]()
	t.Cleanup(desk.Close)
	dm := r.DM(r.ana)
	if same := desk.User("ana"); same.ID != r.ana.ID || desk.DM(same) != dm {
		t.Fatalf("both accounts should know ana as %s, not %s", r.ana.ID, same.ID)
	}
	// Every fake has the same token, so a proxy gives this one another.
	const otherToken = "7000000002:AASecondAccount"
	back, _ := url.Parse(desk.URL())
	front := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(p *httputil.ProxyRequest) {
		p.Out.URL.Path = strings.Replace(p.In.URL.Path, otherToken, desk.Tokens()["token"], 1)
		p.SetURL(back)
	}})
	t.Cleanup(front.Close)
	r.configure("bots:\n  ops: {persona: You are Ops.}\n  helper: {persona: You are Helper.}\n")
	r.rewrite("platforms:\n", fmt.Sprintf("platforms:\n  helpdesk: {type: telegram, bot: helper, api_url: %q, token: %q, pacing: false}\n", front.URL, otherToken))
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
