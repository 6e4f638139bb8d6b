package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestSearchResultsAreFetchedFreelyAndAnInventedURLAsks(t *testing.T) {
	t.Parallel()
	var invented, denied atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/search":
			fmt.Fprintf(w, `{"results":[{"url":"http://%[1]s/one"},{"url":"http://%[1]s/two"},{"url":"http://%[1]s/moved"},{"url":%q}]}`, r.Host, r.FormValue("q"))
		case "/moved":
			http.Redirect(w, r, "/private", http.StatusFound)
		case "/private":
			denied.Add(1)
		case "/invented":
			invented.Add(1)
		default:
			fmt.Fprint(w, "<html><p>A page.")
		}
	}))
	defer site.Close()
	d := newDesk(t, chat.Telegram)
	d.permit(`web.*, {tool: web.fetch, mode: deny, where: {url: "*/private"}}`, "")
	d.rewrite("resources:\n", fmt.Sprintf("resources:\n  web: {type: web, search: searxng, search_url: %q, allow_hosts: [127.0.0.1]}\n", site.URL))
	d.open()
	fetch := func(path string) []openaitest.Call {
		return oneCall("web_fetch", fmt.Sprintf(`{"url":%q}`, site.URL+path))
	}

	d.hears(d.request(d.ana, d.dm, "research", oneCall("web_search", fmt.Sprintf(`{"query":%q}`, site.URL+"/invented")), fetch("/one")), "research ended ok")
	d.does("later", fetch("/two"))
	d.hears(d.request(d.ana, d.dm, "redirected", fetch("/moved")), "redirected ended not_allowed")
	d.mu.Lock()
	d.plans["typed"] = [][]openaitest.Call{fetch("/mine?a=1")}
	d.mu.Unlock()
	d.Say(chattest.Speech{From: d.ana, Place: d.dm, Text: "Read (" + site.URL + "/mine?a=1). typed"})
	d.hears(d.dm, "typed ended ok")
	if drawn := d.cardsDrawn(); drawn != 0 {
		t.Fatalf("%d cards were drawn", drawn)
	}

	// The engine repeated this URL from the query, which does not make it a finding.
	d.request(d.ana, d.dm, "invent", fetch("/invented"))
	card := d.card("/invented")
	if !strings.Contains(card.Text, "chosen where it goes") || invented.Load()+denied.Load() != 0 {
		t.Errorf("%d and %d forbidden requests; the card: %s", invented.Load(), denied.Load(), card.Text)
	}
	d.Click(d.ana, card, "Approve")
	d.hears(d.dm, "invent ended ok")
	if trail := d.cli("audit"); !strings.Contains(trail, " at "+site.Listener.Addr().String()) {
		t.Errorf("the audit trail lacks the destination: %s", trail)
	}
	diff := d.command("policy", "diff", "--json", "deputy.yaml")
	diff.Env = append(diff.Env, "TICKETS="+deskCredential)
	if report, err := diff.CombinedOutput(); err != nil || !strings.Contains(string(report), `"changes": []`) || strings.Contains(string(report), `"replayed": 0`) {
		t.Errorf("the same config should replay alike: %v %s", err, report)
	}
}
