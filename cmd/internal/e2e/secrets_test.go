package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"deputy/core/chat"
	"deputy/core/secret/oauthtest"
)

// feed runs a command with this standard input, and returns what it printed.
func (r *rig) feed(input string, args ...string) (string, error) {
	cmd := r.command(args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestSecretsReachOnlyTheirResource(t *testing.T) {
	t.Parallel()
	const stored, pasted = "vault-canary-93d1f0c2", "pasted0canary4417"
	provider := oauthtest.NewServer()
	defer provider.Close()
	d := newDesk(t, chat.Telegram)
	d.configure(`resources:
  tickets: {type: http, base_url: %[1]q, credential: tickets-token}
  crm: {type: http, base_url: %[1]q, credential: crm}
  mistaken: {type: http, base_url: %[1]q, credential: %s}
  notes: {type: files, root: ./notes}
bots:
  ops: {holder: ana, grants: [tickets.get, crm.get, mistaken.get, notes.read]}
channels:
  %s: {grants: ["*"]}
`, d.api.URL, pasted, d.id(d.dm.Channel))
	shown, err := d.feed(stored+"\n", "secret", "set", "tickets-token")
	if err != nil {
		t.Fatal(shown)
	}
	for _, args := range [][]string{{"set", "X" + pasted}, {"set", "a", pasted}, {"set", "empty"}, {"rm", pasted}, {pasted}, {"login", pasted}} {
		output, err := d.feed("\n", append([]string{"secret"}, args...)...)
		if shown += output; err == nil {
			t.Errorf("%q is accepted", args)
		}
	}
	login := func(flags ...string) {
		cmd := d.command(append([]string{"secret", "login", "crm"}, flags...)...)
		cmd.Env = append(cmd.Env, "CRM="+oauthtest.ClientSecret)
		stdin, _ := cmd.StdinPipe()
		p := launch(t, cmd)
		next, _ := oauthtest.Browse(p.expect(`(http://\S+)\n`)[1])
		fmt.Fprintln(stdin, next)
		p.expect("Logged in")
		shown += p.output()
	}
	provider.SetLife(-1)
	login("--client-id", oauthtest.ClientID, "--client-secret-env", "CRM", "--scope", oauthtest.Scope, "--auth-url", provider.URL+"/authorize", "--token-url", provider.URL+"/token")

	p := d.start()
	d.ask(d.ana, d.dm, "/run crm.get path=/refreshed", "Bearer [credential]")
	provider.Revoke()
	d.ask(d.ana, d.dm, "/run crm.get path=/lapsed", "deputy secret login crm")
	login()
	d.ask(d.ana, d.dm, "/run mistaken.get path=/unset", "secret is not set")
	p.expect("secret is not set")
	keys := d.cli("secret", "keys")
	shown += d.cli("secret", "rotate-key") + d.cli("secret", "list") + d.cli("secret", "list", "--json")
	keys += d.cli("secret", "keys")
	d.hears(d.request(d.ana, d.dm, "read", ticketCall("tickets_get", "/rotated"), ticketCall("crm_get", "/again")), "read ended ok")
	d.effects("GET /refreshed", "GET /rotated", "GET /again")

	_ = os.Mkdir(filepath.Join(d.dir, "notes"), 0o700)
	if err := os.WriteFile(filepath.Join(d.dir, "notes", "env"), []byte(stored+" and "+d.Tokens()["token"]), 0o600); err != nil {
		t.Fatal(err)
	}
	d.ask(d.ana, d.dm, "/run notes.read path=env offset=3", "[credential] and [credential]")
	shown += d.cli("secret", "rm", "tickets-token")
	d.hears(d.request(d.ana, d.dm, "gone", ticketCall("tickets_get", "/gone")), "gone ended unavailable")

	trail := d.cli("audit", "--json")
	for _, outcome := range []string{"set", "logged in", "refreshed", "lapsed", "used", "keys shown", "master key rotated", "removed"} {
		if !strings.Contains(trail, `"`+outcome+`"`) {
			t.Errorf("the audit trail has no %q", outcome)
		}
	}
	if output, err := d.feed(stored, "secret", "set", "tickets-token"); err != nil {
		t.Fatal(output)
	}
	dump, err := exec.Command("pg_dump", d.database).CombinedOutput()
	if err != nil || !strings.Contains(string(dump), "tickets-token") {
		t.Fatalf("pg_dump: %v\n%.500s", err, dump)
	}
	places := map[string]string{"the dump": string(dump), "the log": p.output(), "the chat": fmt.Sprint(d.Log().All()), "a command's output": shown + trail}
	for _, request := range d.model.Requests() {
		places["a model request"] += string(request.Raw)
	}
	_, canaries, _ := provider.State()
	canaries = append(canaries, stored, pasted, oauthtest.ClientSecret, d.Tokens()["token"])
	for line := range strings.FieldsSeq(keys) {
		_, text, _ := strings.Cut(line, "=")
		key, _ := base64.StdEncoding.DecodeString(text)
		canaries = append(canaries, text, string(key))
	}
	for place, text := range places {
		for _, canary := range canaries {
			if strings.Contains(text, canary) || strings.Contains(text, hex.EncodeToString([]byte(canary))) {
				t.Errorf("%s holds %q", place, canary)
			}
		}
	}
}

func TestSecretsAloneFailOnANodeWithoutTheMasterKey(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.configure(`resources:
  tickets: {type: http, base_url: %[1]q, credential: tickets-token}
  public: {type: http, base_url: %[1]q}
bots:
  ops: {holder: ana, grants: [tickets.get, public.get]}
channels:
  %s: {grants: ["*"]}
`, d.api.URL, d.id(d.dm.Channel))
	if output, err := d.feed("a-token-to-lose", "secret", "set", "tickets-token"); err != nil {
		t.Fatal(output)
	}
	files, _ := filepath.Glob(filepath.Join(d.dir, "data", "keys", "master-*.key"))
	if err := os.Rename(files[0], files[0]+".lost"); err != nil {
		t.Fatal(err)
	}
	p := d.start()
	d.ask(d.ana, d.dm, "/run tickets.get path=/closed", "master key is missing or wrong")
	p.expect("DEPUTY_MASTER_KEY")
	d.hears(d.request(d.ana, d.dm, "open", ticketCall("public_get", "/open")), "open ended ok")
	if err := os.Rename(files[0]+".lost", files[0]); err != nil {
		t.Fatal(err)
	}
	d.ask(d.ana, d.dm, "/run tickets.get path=/restored", "Bearer [credential]")
	d.effects("GET /open", "GET /restored")
}
