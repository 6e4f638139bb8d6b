package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func (d *desk) offered() []string {
	requests := d.model.Requests()
	return requests[len(requests)-1].ToolNames()
}

func TestAChannelsHabitsAreOfferedFromItsNextConversation(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	config := "resources:\n"
	for i := range 40 {
		config += fmt.Sprintf("  api%d: {type: http, base_url: %q}\n", i, d.api.URL)
	}
	d.configure("%s  zebra: {type: http, base_url: %q}\nchannels:\n  %s: {grants: [\"*\"]}\n", config, d.api.URL, d.id(d.group.Channel))
	d.start()
	d.does("use", ticketCall("zebra_get", "/"))
	d.ask(d.ana, d.dm, "/new", "afresh")
	d.hears(d.request(d.ana, d.dm, "one"), "one ended")
	first := d.offered()
	d.hears(d.request(d.ana, d.dm, "two"), "two ended")
	if !slices.Contains(first, "zebra_get") || !slices.Equal(first, d.offered()) {
		t.Errorf("offered %v and then %v", first, d.offered())
	}
	d.hears(d.request(d.ben, d.group, "other"), "other ended")
	if slices.Contains(d.offered(), "zebra_get") {
		t.Error("another channel got the habit")
	}
	address := "telegram:" + d.dm.Channel
	mustHold(t, d.cli("tools", "--bot", "default", "--channel", address), "zebra_get")
	mustHold(t, d.cli("tools", "--channel", address, "--search", "delete a zebra", "--json"), `"name": "zebra_delete"`)
	d.does("sum", oneCall("find_tools", `{"query":"arithmetic"}`), oneCall("calculate", `{"expression":"0.1+0.2*7"}`))
	if !slices.Contains(d.offered(), "calculate") || !strings.Contains(d.latestPrompt(), "1.5") {
		t.Errorf("the calculator should be found and answer: %s", d.latestPrompt())
	}
}

func TestASkillIsOnlyNamedUntilItIsLoaded(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	write := func(text string) {
		dir := filepath.Join(d.dir, "skills", "deploy")
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d.configure("resources:\n  tickets: {type: http, base_url: %q}\nbots:\n  default: {skills: [skills]}\n", d.api.URL)
	write("---\nname: deploy\n---\n")
	if output, err := d.command("check").CombinedOutput(); err == nil || !strings.Contains(string(output), "description") {
		t.Errorf("check said: %s", output)
	}
	write("---\nname: deploy\ndescription: Ship a release.\nallowed-tools: tickets_get\n---\nFirst wave a flag.")
	d.start()
	d.does("load", oneCall("skill", `{"name":"deploy"}`))
	requests := d.model.Requests()
	if before := string(requests[0].Raw); !strings.Contains(before, "Ship a release.") || strings.Contains(before, "wave") || !strings.Contains(string(requests[1].Raw), "wave") {
		t.Errorf("before: %s\nafter: %s", before, requests[1].Raw)
	}
	d.hears(d.request(d.ana, d.dm, "try", ticketCall("tickets_get", "/")), "try ended unknown_tool")
}

func TestReadsRetryAndFallBackThroughTheGate(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	var tries atomic.Int32
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := tries.Add(1); r.URL.Path == "/lost" {
			w.WriteHeader(http.StatusBadGateway)
		} else if r.URL.Path != "/blip" || n == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(flaky.Close)
	d.configure(`resources:
  main: {type: http, base_url: %q, trusted: true, fallback: {get: spare.get, post: spare.post}}
  spare: {type: http, base_url: %q, trusted: true}
bots:
  default:
    grants:
      - main.get
      - {tool: main.post, mode: auto}
      - {tool: spare.post, mode: auto}
      - {tool: spare.get, where: {path: /open}}
      - {tool: spare.get, where: {path: /guarded}, mode: ask}
channels:
  %s: {grants: ["*"]}
`, flaky.URL, d.api.URL, d.id(d.dm.Channel))
	d.start()
	for _, c := range []struct {
		tool, word, ends string
		tries            int32
	}{
		{"main_get", "blip", "ok", 2}, {"main_get", "open", "ok", 3}, {"main_get", "guarded", "unavailable", 3},
		{"main_get", "barred", "unavailable", 3}, {"main_post", "busy", "ok", 1}, {"main_post", "lost", "unknown", 1},
	} {
		d.hears(d.request(d.ana, d.dm, c.word, ticketCall(c.tool, "/"+c.word)), c.word+" ended "+c.ends)
		if got := tries.Swap(0); got != c.tries {
			t.Errorf("%s was tried %d times, want %d", c.word, got, c.tries)
		}
	}
	if d.effects("GET /open", "POST /busy"); d.cardsDrawn() != 0 {
		t.Error("a fallback drew a card")
	}
}

func TestChangesToOnePathTakeTurns(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit(`{tool: tickets.post, mode: auto}`, "")
	d.open()
	d.request(d.ana, d.dm, "first", ticketCall("tickets_post", "/hang"))
	receive(t, "the first change", d.hanging)
	d.request(d.ben, d.DM(d.ben), "second", ticketCall("tickets_post", "/hang"))
	for len(d.queryText(`SELECT tool FROM calls WHERE state = 'started'`)) < 2 {
		continue
	}
	d.hears(d.request(d.ana, d.group, "other", ticketCall("tickets_post", "/other")), "other ended ok")
	d.effects("POST /hang", "POST /other")
	close(d.release)
	d.hears(d.DM(d.ben), "second ended ok")
	d.effects("POST /hang", "POST /other", "POST /hang")
}

func TestADeniedCallIsNotAskedAboutTwice(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	d.request(d.ana, d.dm, "nag", ticketCall("tickets_post", "/nag"), oneCall("tickets_post", `{ "path": "/nag" }`))
	d.Click(d.ana, d.card("/nag"), "Deny")
	d.hears(d.dm, "nag ended denied")
	if d.effects(); d.cardsDrawn() != 1 {
		t.Errorf("%d cards were drawn", d.cardsDrawn())
	}
}

func TestACallThatWasNeverSentDoesNotTaint(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	closed := httptest.NewServer(nil)
	closed.Close()
	d.configure(`resources:
  tickets: {type: http, base_url: %q}
  down: {type: http, base_url: %q}
  web: {type: web}
bots:
  default: {grants: [down.get, "web.*", {tool: tickets.post, mode: auto}]}
channels:
  %s: {grants: ["*"]}
`, d.api.URL, closed.URL, d.id(d.dm.Channel))
	d.start()
	d.does("clean", ticketCall("down_get", "/"), oneCall("web_fetch", fmt.Sprintf(`{"url":%q}`, d.api.URL)), ticketCall("tickets_post", "/clean"))
	d.effects("POST /clean")
}

func TestChatHistoryAndPosts(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		d := newDesk(t, platform)
		news, hidden, vault := d.Group("news", d.ana), d.Group("hidden", d.ana), d.Group("vault", d.ana)
		d.configure(`resources:
  chat: {type: chat}
bots:
  default: {grants: [chat.history, {tool: chat.post, where: {channel: %[2]s}}]}
channels:
  %[1]s: {grants: ["*"]}
  %[2]s: {grants: ["*"]}
  %[3]s: {grants: ["*"]}
  %[4]s: {grants: ["*"], local_only: true}
`, d.id(d.group.Channel), d.id(news.Channel), d.id(hidden.Channel), d.id(vault.Channel))
		config, _ := os.ReadFile(filepath.Join(d.dir, "deputy.yaml"))
		d.writeConfig(strings.Replace(string(config), "model: scripted", "model: scripted, local: true", 1))
		d.start()
		d.hears(d.request(d.ana, news, "elsewhere"), "elsewhere ended")
		d.hears(d.request(d.ben, d.group, "kiwi"), "kiwi ended")
		d.hears(d.request(d.ana, d.group, "sum", oneCall("chat_history", `{"minutes":60}`)), "sum ended ok")
		requests := d.model.Requests()
		if got := requests[len(requests)-1].Results()[0]; !strings.Contains(got, "kiwi") || strings.Contains(got, "elsewhere") ||
			strings.Contains(got, "no history") != (platform == chat.Telegram) {
			t.Errorf("the history is %s", got)
		}
		post := func(to string) string {
			return fmt.Sprintf(`{"channel":%q,"name":"fake","text":"hello @everyone <!channel> @ana"}`, to)
		}
		address := string(platform) + ":" + news.Channel
		d.hears(d.request(d.ana, d.group, "barred", oneCall("chat_post", post(string(platform)+":"+hidden.Channel))), "barred ended not_allowed")
		d.hears(d.request(d.ana, vault, "leak", oneCall("chat_post", post(address))), "leak ended not_allowed")
		at := d.request(d.ana, d.group, "tell", oneCall("chat_post", post("#news")))
		card := d.card(address)
		if !strings.Contains(card.Text, "news") || strings.Contains(card.Text, "fake") {
			t.Errorf("the card says %s", card.Text)
		}
		d.Click(d.ana, card, "Approve")
		d.hears(at, "tell ended ok")
		posted := d.wait("the post", func(s chattest.Sent) bool { return s.Place == news && strings.HasPrefix(s.Text, "hello") })
		if rows := d.queryText(`SELECT address FROM outbox WHERE content::text LIKE '{"markdown":"hello%'`); len(posted.Pinged) > 0 || len(rows) != 1 {
			t.Errorf("posted to %v, and pinged %v", rows, posted.Pinged)
		}
	})
}
