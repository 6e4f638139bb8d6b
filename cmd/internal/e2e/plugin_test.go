package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestThePluginOfTheDocsIsGoverned(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/resources/plugins.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := strings.Split(strings.ReplaceAll(string(page), "```yaml\n", "```"), "```")
	manifest, config := blocks[1], blocks[3]
	if lines := strings.Count(manifest+config, "\n"); lines >= 40 {
		t.Errorf("the example has %d lines", lines)
	}
	const token = "status-canary-51c7e2"
	d := newDesk(t, chat.Telegram)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "OAuth "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		d.serveTickets(httptest.NewRecorder(), r)
		fmt.Fprintf(w, `{"id":8,"incidents":[{"id":7,"title":%q,"bulk":"dropped"}],"meta":{"cursor":"c2"}}`, token)
	}))
	defer api.Close()
	if err := os.WriteFile(filepath.Join(d.dir, "status.yaml"), []byte(strings.Replace(manifest, "https://status.example.com", api.URL, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	d.configure("%schannels:\n  %s: {grants: [\"*\"]}\n", config, d.id(d.dm.Channel))
	if output, err := d.feed(token, "secret", "set", "status-token"); err != nil {
		t.Fatal(output)
	}
	d.start()

	if shown := d.ask(d.ana, d.dm, "/run status.list_incidents service=Shop-EU next=c1", "[credential]").Text; strings.Contains(shown, "dropped") || !strings.Contains(shown, "c2") {
		t.Errorf("the result is %s", shown)
	}
	open := func(service string) []openaitest.Call {
		return []openaitest.Call{{Name: "status_open_incident", Arguments: fmt.Sprintf(`{"service":%q,"title":"Checkout is down"}`, service)}}
	}
	d.hears(d.request(d.ana, d.dm, "outside", open("payroll")), "outside ended not_allowed")
	d.request(d.ana, d.dm, "inside", open("shop-eu"))
	card := d.card("Checkout is down")
	const read = "GET /api/services/shop-eu/incidents?after=c1&limit=20"
	d.effects(read)
	d.Click(d.ana, card, "Approve")
	d.hears(d.dm, "inside ended ok")
	d.effects(read, `POST /api/services/shop-eu/incidents {"incident":{"public":true,"severity":3,"title":"Checkout is down"}}`)

	trail := d.cli("audit", "--json")
	for text, want := range map[string]bool{"status.list_incidents": true, "status.open_incident": true, "payroll": true, token: false} {
		if strings.Contains(trail, text) != want {
			t.Errorf("the audit trail holds %q: %t", text, !want)
		}
	}
}
