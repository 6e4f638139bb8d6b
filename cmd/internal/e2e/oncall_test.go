package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/adapters/resources/sshhost/sshtest"
	"deputy/core/chat"
	"deputy/core/tool"
)

func runOn(host string, commands ...string) (calls []openaitest.Call) {
	for _, command := range commands {
		calls = append(calls, oneCall("prod_run", string(tool.Encode(map[string]string{"host": host, "command": command})))...)
	}
	return calls
}

func TestTheOnCallRecipe(t *testing.T) {
	t.Parallel()
	d, server := newDesk(t, chat.Telegram), sshtest.Start(t)
	logs, restarts := filepath.Join(server.Dir, "log"), filepath.Join(server.Dir, "restarts")
	_ = os.Mkdir(logs, 0o755) // Writing into it reports a failure.
	for name, content := range map[string]string{
		"log/app.log": "pool exhausted\n", "log/web.log": "upstream 502\n", "private": "not a log\n",
		"journalctl": "#!/bin/sh\necho started; echo ERROR out of memory\n", "sudo": "#!/bin/sh\necho \"$@\" >>" + restarts + "\n",
	} {
		if err := os.WriteFile(filepath.Join(server.Dir, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile("../../../docs/on-call.md")
	if err != nil {
		t.Fatal(err)
	}
	_, recipe, _ := strings.Cut(string(page), "```yaml\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	address := fmt.Sprintf(`"127.0.0.1:%d"`, server.Port)
	recipe = strings.NewReplacer("user: deputy", "user: "+server.User+"\n    jump: web2", "10.0.1.7", address, "10.0.1.8", strings.Replace(address, "127.0.0.1", "localhost", 1),
		"/srv/shop/log", logs, "type: github", "type: github\n    base_url: "+d.api.URL, `"slack:C024BE91L"`, d.id(d.dm.Channel)).Replace(recipe)
	if strings.Contains(recipe, "10.0.") || !strings.Contains(recipe, d.api.URL) {
		t.Fatal("the recipe has an address that is not the test's")
	}
	d.configure("%s", recipe)
	typed := func(input, want string, args ...string) {
		t.Helper()
		cmd := d.command(args...)
		cmd.Stdin = strings.NewReader(input)
		if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), want) {
			t.Fatalf("deputy %q should print %q:\n%s", args, want, output)
		}
	}
	fingerprint := ssh.FingerprintSHA256(server.HostKeys[0])
	typed(server.PrivateKey, "Stored", "secret", "set", "prod-key")
	typed(deskCredential, "Stored", "secret", "set", "github-token")
	typed("no\n", fingerprint, "ssh", "accept", "prod", "web2")
	typed("yes\n", "nothing was accepted", "ssh", "accept", "prod", "web2", "--fingerprint", "SHA256:other")
	d.start()
	d.hears(d.request(d.ana, d.dm, "early", runOn("web1", "journalctl")), "early ended unavailable")
	typed("yes\n", "Accepted", "ssh", "accept", "prod", "web2")
	typed("", "Accepted", "ssh", "accept", "prod", "web1", "--fingerprint", fingerprint)

	d.request(d.ana, d.dm, "outage",
		runOn("web1", "journalctl -u shop --since -1h | grep -i error | tail -n 20"),
		runOn("web1", "tail -n 50 "+logs+"/*.log", "tail -n 9 "+logs+"/web.log | grep -c 502"),
		runOn("web2", "journalctl -u shop -n 100 | wc -l", "tail -n 1 "+logs+"/app.log"),
		runOn("web1", "sudo systemctl restart shop"),
		oneCall("github_create_issue", `{"repo":"acme/shop","title":"Out of memory"}`))
	card := d.card("restart shop")
	for _, seen := range []string{"ERROR out of memory", "pool exhausted", "upstream 502"} {
		if !strings.Contains(d.latestPrompt(), seen) {
			t.Errorf("the model was not shown %q", seen)
		}
	}
	if read := strings.Count(d.latestPrompt(), "exit_status"); read != 5 {
		t.Errorf("%d logs were read", read)
	}
	if _, err := os.Stat(restarts); err == nil {
		t.Error("the restart did not wait for its card")
	}
	d.Click(d.ana, card, "Approve")
	d.hears(d.dm, "outage ended ok")
	d.effects(`POST /repos/acme/shop/issues {"title":"Out of memory"}`)

	read := "tail -n 5 " + logs + "/app.log"
	for i, calls := range [][]openaitest.Call{
		runOn("web1", read+"; sudo chained", read+" && sudo chained", read+"\nsudo chained"),
		runOn("web1", "tail -n $(sudo substituted) "+logs+"/app.log", "tail -n `sudo substituted` "+logs+"/app.log", read+" >"+restarts),
		runOn("web1", "tail -n 5 "+logs+"/../private", read+" "+server.Dir+"/private", read+" | sudo piped"),
		append(runOn("127.0.0.1", read), runOn("web1", "sudo systemctl restart shop other", "journalctl --vacuum-time=1s")...),
	} {
		word := fmt.Sprint("trick", i)
		d.request(d.ana, d.dm, word, calls)
		if said := d.wait(word, func(s chattest.Sent) bool { return strings.Contains(s.Text, word+" ended") }); strings.Contains(said.Text, " ok") {
			t.Errorf("one of %v ran: %s", calls, said.Text)
		}
	}
	if ran, _ := os.ReadFile(restarts); string(ran) != "systemctl restart shop\n" || d.cardsDrawn() != 1 {
		t.Errorf("sudo ran %q, and %d cards were drawn", ran, d.cardsDrawn())
	}
}
