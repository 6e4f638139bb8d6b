package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/resources/resourcetest"
	"deputy/adapters/resources/shell"
	"deputy/core/chat"
)

func TestAShellUsesACredentialThatItNeverHolds(t *testing.T) {
	t.Parallel()
	if err := shell.Check(); err != nil {
		resourcetest.Skip(t, err.Error())
	}
	resourcetest.Need(t, "curl", "curl")
	const credential = "shell-canary-77120"
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "genuine:", r.Header.Get("X-Key") == credential)
	}))
	defer api.Close()
	d := newDesk(t, chat.Telegram)
	d.configure(`resources:
  box: {type: shell, credential: "${KEY}", credential_host: %q}
bots:
  ops: {holder: ana, grants: [{tool: box.run, auto_when: {command: "echo *"}}]}
channels:
  %s: {grants: ["*"]}
`, api.URL, d.id(d.dm.Channel))
	check := d.command("check")
	check.Env = append(check.Env, "KEY="+credential, "PATH="+t.TempDir())
	if output, err := check.CombinedOutput(); err != nil || !strings.Contains(string(output), "box is not offered: bubblewrap") || !strings.Contains(string(output), "tools: 0") {
		t.Errorf("without bubblewrap: %v: %s", err, output)
	}
	d.start("KEY=" + credential)
	d.ask(d.ana, d.dm, `/run box.run command="echo unasked"`, `unasked\n`)
	d.Say(chattest.Speech{From: d.ana, Place: d.dm, Text: `/run box.run script="curl -s -H X-Key:$CREDENTIAL ` + api.URL + `; printenv CREDENTIAL"`})
	d.Click(d.ana, d.card("curl"), "Approve")
	d.hears(d.dm, "genuine:trueplaceholder-")
}

func TestAScreenshotArrivesAsAFile(t *testing.T) {
	t.Parallel()
	resourcetest.Need(t, "chromium", "chromium")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Dashboard</h1>") }))
	defer site.Close()
	d := newDesk(t, chat.Telegram)
	d.configure(`resources:
  chrome: {type: browser, timeout: 2m}
bots:
  ops: {holder: ana, grants: [{tool: chrome.open, where: {url: %q}}, chrome.screenshot]}
channels:
  %s: {grants: ["*"]}
`, site.URL, d.id(d.dm.Channel))
	defer d.start().end(syscall.SIGTERM) // A browser that is killed may still write to its profile as that is removed.
	d.ask(d.ana, d.dm, "/run chrome.open url="+site.URL, "Dashboard")
	d.Say(chattest.Speech{From: d.ana, Place: d.dm, Text: "/run chrome.screenshot"})
	d.wait("a picture", func(s chattest.Sent) bool { return s.File != nil && bytes.HasPrefix(s.File.Data, []byte("\x89PNG")) })
}
