package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// secondTelegram returns the rig as seen through another Telegram account, which knows
// ana and ben by the same ids, and that account's entry for a config.
func (r *rig) secondTelegram() (*rig, string) {
	other := *r
	other.Server = fakes[chat.Telegram]()
	r.t.Cleanup(other.Close)
	if other.User("ana") != r.ana || other.User("ben") != r.ben {
		r.t.Fatal("both accounts should know people by the same ids")
	}
	// Every fake has the same token, so a proxy gives this one another.
	const token = "7000000002:AASecondAccount"
	back, _ := url.Parse(other.URL())
	front := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(p *httputil.ProxyRequest) {
		p.Out.URL.Path = strings.Replace(p.In.URL.Path, token, other.Tokens()["token"], 1)
		p.SetURL(back)
	}})
	r.t.Cleanup(front.Close)
	return &other, fmt.Sprintf("{type: telegram, api_url: %q, token: %q, pacing: false}", front.URL, token)
}

func TestWorkspacesShareNothing(t *testing.T) {
	t.Parallel()
	top := newRig(t, chat.Telegram, echo)
	sales, account := top.secondTelegram()
	ana, ben := top.ana, top.ben
	group := top.Group("ops", ana, ben)
	if sales.Group("ops", ana, ben) != group {
		t.Fatal("both accounts should know the group by the same id")
	}
	team := func(connection string) string {
		return fmt.Sprintf("resources: {notes: {type: files}}\nbots: {ops: {grants: [notes.*]}}\nchannels: {%s:%s: {grants: [notes.read, notes.write, notes.delete]}}\n", connection, group.Channel)
	}
	second := fmt.Sprintf("platforms: {desk: %s}\npeople: {ana: {accounts: [%s]}, ben: {accounts: [%s], admin: true}}\n%s", account, top.id(ana.ID), top.id(ben.ID), team("desk"))
	both := team("telegram") + "workspaces:\n  sales:\n    " + strings.ReplaceAll(second, "\n", "\n    ")
	top.configure("%s", both)
	mustHold(t, top.cli("check"), "The workspace sales is fine")
	p := top.start()
	p.expect("desk: connected as")

	top.ask(ana, group, "/remember the vault code is plum", "Noted")
	sales.ask(ana, group, "/memory", "no notes")
	sales.ask(ana, group, "what is the vault code", "echo")
	top.neverToldModel("plum")

	sales.ask(ana, group, "/grant notes.list", "Only an admin")
	top.ask(ben, group, "/grant notes.list", "Only an admin")
	top.ask(ana, group, "/grant notes.list", "Granted")
	sales.ask(ana, group, "/run notes.list", "There is no tool")

	top.ask(ana, group, "/run notes.write path=walrus.txt content=hi", "is done")
	sales.ask(ana, group, "/run notes.read path=walrus.txt", "did not succeed")

	top.Say(chattest.Speech{From: ana, Place: group, Text: "/run notes.delete path=narwhal.txt", Mention: true})
	top.wait("a card", func(s chattest.Sent) bool { return len(s.Buttons) > 0 && strings.Contains(s.Text, "narwhal") })
	sales.ask(ben, group, "/approvals", "Nothing is waiting")
	mustHold(t, top.cli("audit", "--json"), "narwhal")
	if trail := top.cli("--workspace", "sales", "audit", "--json"); strings.Contains(trail, "narwhal") || !strings.Contains(trail, "notes.read") {
		t.Errorf("the trail of sales should hold its own calls and no others: %s", trail)
	}
	top.cliRefuses(`did you mean "sales"?`, "--workspace", "sale", "grants")

	sales.ask(ben, group, "/remember the target is fig", "Noted")
	top.configure("%s", team("telegram"))
	p.signal(syscall.SIGHUP)
	p.expect(`(?s)The workspace sales is no longer served.*The config is reloaded`)
	top.ask(ana, group, "/memory", "plum")
	top.configure("%s", both)
	p.signal(syscall.SIGHUP)
	sales.ask(ben, group, "/memory", "fig")
	if code := p.end(syscall.SIGTERM); code != 0 {
		t.Errorf("exit code %d", code)
	}
	p.expect("Ctrl-C again ends now")
}

func TestEachWorkspaceHasItsOwnClaimCode(t *testing.T) {
	t.Parallel()
	top := newRig(t, chat.Telegram, echo)
	sales, account := top.secondTelegram()
	top.writeConfig(top.connections() + "workspaces: {sales: {platforms: {desk: " + account + "}}}\n")
	p := top.start()
	first, second := p.expect(`on telegram: (.+)\n`)[1], p.expect(`on desk: (.+)\n`)[1]
	sales.ask(top.ben, sales.DM(top.ben), first, "not the code")
	sales.ask(top.ana, sales.DM(top.ana), second, "You own")
	owners := top.queryText("SELECT name || ' ' || account FROM accounts JOIN workspaces ON id = workspace_id WHERE standing = 'owner'")
	if want := "sales telegram:" + top.ana.ID; len(owners) != 1 || owners[0] != want {
		t.Errorf("the owners are %q, want only %q", owners, want)
	}
}

func TestASecondTerminalStandsByAndShowsOpenCards(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	open := func() (*process, io.WriteCloser) {
		cmd := r.command()
		keys, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		return launch(t, cmd), keys
	}
	first, keys := open()
	fmt.Fprintln(keys, "/run files.write path=a.txt content=hi\n/run files.delete path=a.txt")
	first.expect(`\[1\] Approve`)
	second, secondKeys := open()
	second.expect("Another Deputy on this database has the terminal chat")
	first.end(syscall.SIGTERM)
	second.expect(`(?s)a\.txt.*\[1\] Approve`)
	fmt.Fprintln(secondKeys, "1")
	second.expect(`files\.delete.* is done`)
}
