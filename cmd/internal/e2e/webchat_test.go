package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// chatter is someone's Chat page with one bot, in a browser with no JavaScript.
type chatter struct {
	*tab
	bot string
}

func (r *rig) chatter(base, who, bot string) chatter {
	r.t.Helper()
	b := newTab(r.t, base)
	_, key, _ := strings.Cut(r.link("--as", who), "#")
	b.post("signin", "link", key).holds(r.t, "Sign out")
	return chatter{b, bot}
}

func (c chatter) say(text string) webPage {
	c.t.Helper()
	return c.post("chat/say", "with", c.bot, "key", rand.Text(), "text", text)
}

// hear follows the news from the start of the chat, and returns the piece that holds the text.
func (c chatter) hear(text string) webPage {
	c.t.Helper()
	for since, began := "0", time.Now(); time.Since(began) < patience; {
		news := c.get("chat/news", "with", c.bot, "since", since, "wait", "1")
		if strings.Contains(news.text, text) {
			return news
		}
		since = news.find(c.t, `data-revision="(\d+)"`)
	}
	c.t.Fatalf("the chat never showed %q:\n%s", text, c.get("chat", "with", c.bot).words())
	return webPage{}
}

func (p webPage) find(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.text)
	if match == nil {
		t.Fatalf("the page (%d) has no %s:\n%s", p.status, pattern, p.words())
	}
	return match[1]
}

func (c chatter) attach(name string, data []byte) webPage {
	c.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_, _ = form.WriteField("with", c.bot), form.WriteField("key", rand.Text())
	part, _ := form.CreateFormFile("files", name)
	_, _ = part.Write(data)
	_ = form.Close()
	request, _ := http.NewRequest(http.MethodPost, c.base+"/console/chat/say", &body)
	request.Header = http.Header{"Content-Type": {form.FormDataContentType()}, "Deputy-Csrf": {c.csrf}}
	return c.do(request)
}

func listeningOn(node *process) string { return node.expect(`Listening on (\S+)\n`)[1] }

// toolTeller is a model that says which tools for files it was offered, and what it was asked.
func toolTeller(_ context.Context, r openaitest.Request) openaitest.Reply {
	var offered []string
	for _, name := range r.ToolNames() {
		if strings.HasPrefix(name, "notes_") || name == "files_write" {
			offered = append(offered, name)
		}
	}
	return openaitest.Reply{Text: fmt.Sprintf("with (%s): %s", strings.Join(offered, " "), lastLine(r))}
}

func TestWebChatForANewOwner(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, toolTeller)
	r.writeConfig(r.connections())
	node := r.start()
	base, _, _ := strings.Cut(r.link(), "/console/")
	operator := newTab(t, base)
	operator.post("signin", "link", r.link())
	operator.get("chat").holds(t, "The operator has no chat")

	r.ask(r.ana, r.DM(r.ana), node.expect(`on telegram: (/claim \S+)`)[1], "")
	ana := r.chatter(base, "ana", "default")
	ana.get("chat").holds(t, "Ask default anything")
	ana.say("hello")
	ana.hear("with (files_write): ")
	ana.say("/console")
	ana.hear("in the console already").lacks(t, chat.SignInMark)

	node.signal(syscall.SIGHUP)
	node.expect("The config is reloaded")
	ana.say("/revoke *")
	ana.say("once more")
	ana.hear("with (): ")
}

func TestWebChatGivesOnlyWhatWasGranted(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, toolTeller)
	const config = `listen: 127.0.0.1:0
resources: {notes: {type: files}}
bots:
  ops: {holder: ana, grants: [notes.*]}
  desk: {holder: ana, grants: [notes.*]}
channels:
  "telegram:*": {bot: desk, grants: [notes.list]}
`
	r.configure(config)
	node := r.start()
	ana, ben := r.chatter(listeningOn(node), "ana", "ops"), r.chatter(listeningOn(node), "ben", "desk")
	refused := func(what string, got webPage) {
		t.Helper()
		if got.status != http.StatusNotFound {
			t.Errorf("%s: %d, want 404", what, got.status)
		}
	}

	// The config says what each channel has, so even the holder starts with nothing.
	ana.say("first")
	ana.hear("with (): ")
	ana.say("/grant notes.write")
	ana.say("second")
	ana.hear("with (notes_write): ")

	ben.get("chat").holds(t, "No bot to talk to yet")
	refused("a bot of none of his DMs", ben.say("hello"))
	r.ask(r.ben, r.DM(r.ben), "hello", "with (notes_list)")
	ben.say("about my dentist")
	ben.hear("with (): ")
	ben.say("/grant notes.write")
	ben.hear("Only an admin")
	refused("another bot", chatter{ben.tab, "ops"}.say("hello"))
	refused("another bot's page", ben.get("chat", "with", "ops"))

	// His files and words are his alone.
	ben.attach("teeth.html", []byte("<html>molar"))
	link, _ := url.QueryUnescape(ben.hear("teeth.html").find(t, `file=([^"]+)"`))
	if got := ben.get("chat", "with", "desk", "file", link).holds(t, "molar"); got.header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("a page is served as %s", got.header.Get("Content-Type"))
	}
	refused("another's file", ana.get("chat", "with", "desk", "file", link))
	ana.get("chat", "with", "desk").lacks(t, "dentist")
	ana.get("runs").lacks(t, "dentist")
	ben.attach("large.txt", make([]byte, 20<<20)).holds(t, "20 MB together")
	ben.say(" ").holds(t, "Write something")

	// An entry for the console decides alone.
	r.configure(config + `  "web:*": {bot: ops, members: [ben], grants: [notes.read]}` + "\n")
	node.signal(syscall.SIGHUP)
	node.expect("The config is reloaded")
	refused("his DM's bot", ben.say("hello"))
	ben.bot = "ops"
	ben.say("third")
	ben.hear("with (notes_read): ")

	r.configure(config)
	r.cli("person", "erase", "ben", "--yes")
	if left := r.queryText(`SELECT text FROM room_lines WHERE text ~ 'dentist|third' UNION ALL SELECT 'a file' FROM room_files`); len(left) > 0 {
		t.Errorf("erasing left %q", left)
	}
	ana.get("chat", "with", "ops").holds(t, "second")
}

func TestWebChatAcrossNodes(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r := newRig(t, chat.Telegram, func(context.Context, openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Text: "so far", Hold: release, Rest: " and the rest"}
	})
	r.configure("listen: 127.0.0.1:0\n")
	worker := r.start()
	other := launch(t, r.command())
	other.expect("standing by")
	here := r.chatter(listeningOn(worker), "ana", "default")
	there := r.chatter(listeningOn(other), "ana", "default")
	here.get("chat")
	bells := func(want int) {
		t.Helper()
		if got := r.queryText(`SELECT query FROM pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN deputy_rooms'`); len(got) != want {
			t.Errorf("%d connections listen, want %d", len(got), want)
		}
	}
	bells(0)

	key := rand.Text()
	for range 2 {
		here.post("chat/say", "with", "default", "key", key, "text", "tell me")
	}
	there.hear("so far").holds(t, "draft")
	bells(1)
	worker.end(syscall.SIGKILL)
	close(release)
	there.hear("and the rest")
	r.awaitDrafts(0, "true")

	other.end(syscall.SIGTERM)
	there.base = listeningOn(r.start())
	if page := there.get("chat").lacks(t, "data-working", "draft"); strings.Count(page.text, "tell me") != 1 || strings.Count(page.text, "so far") != 1 {
		t.Errorf("want one question and one answer: %s", page.words())
	}
}
