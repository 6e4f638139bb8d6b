package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// birdWatcher is a model that lists the birds in all that it was sent, and writes a note when told to.
func birdWatcher(_ context.Context, r openaitest.Request) openaitest.Reply {
	if r.Messages[len(r.Messages)-1].Role == "tool" {
		return openaitest.Reply{Text: "It is written."}
	} else if strings.Contains(lastLine(r), "write it down") {
		return openaitest.Reply{Calls: []openaitest.Call{{Name: "notes_write", Arguments: `{"path":"a.txt","content":"seen"}`}}}
	}
	var birds []string
	for _, bird := range []string{"heron", "ibis", "kestrel", "lapwing", "plover"} {
		if strings.Contains(fmt.Sprint(r.Messages), bird) {
			birds = append(birds, bird)
		}
	}
	return openaitest.Reply{Text: fmt.Sprintf("%s %v", regexp.MustCompile(`Q\d|$`).FindString(lastLine(r)), birds)}
}

// lineWith returns the key of the last line at the top level whose body starts with the text.
func (c chatter) lineWith(text string) string {
	c.t.Helper()
	return c.get("chat", "with", c.bot).find(c.t, `(?s).*<article id="([^"]+)".*?dir="auto">`+regexp.QuoteMeta(text))
}

// answered waits until the bot has finished saying exactly this, and returns the page of the top level.
func (r *rig) answered(c chatter, text string) webPage {
	r.t.Helper()
	r.untilRow(`SELECT FROM room_lines WHERE text = '` + text + `' AND state = 'said'`)
	return c.get("chat", "with", c.bot)
}

func (c chatter) send(action string, fields ...string) webPage {
	c.t.Helper()
	return c.post("chat/"+action, append([]string{"with", c.bot, "key", rand.Text()}, fields...)...)
}

func (p webPage) unseen(t *testing.T, what string) {
	t.Helper()
	if p.status != http.StatusNotFound {
		t.Errorf("%s: %d, want 404", what, p.status)
	}
}

func TestWebChatEditsRepliesAndThreads(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, birdWatcher)
	r.configure("listen: 127.0.0.1:0\nbots: {ops: {holder: ana}, desk: {holder: ana}}\n")
	ana := r.chatter(listeningOn(r.start()), "ana", "ops")
	ana.say("Q1 heron")
	r.answered(ana, "Q1 [heron]")
	first := ana.lineWith("Q1 heron")
	ana.send("edit", "line", first, "text", " ").holds(t, "Write something")
	ana.send("edit", "line", first, "text", "Q1 ibis").holds(t, "Q1 ibis", "Edited").lacks(t, "Q1 heron")
	ana.send("edit", "line", ana.lineWith("<p>Q1"), "text", "forged").unseen(t, "editing the bot's answer")
	ana.say("Q2 kestrel")
	r.answered(ana, "Q2 [heron ibis kestrel]")

	// A thread starts from its first message alone, and stays out of the top level.
	asked := ana.send("say", "thread", first, "text", "Q3 lapwing").holds(t, "Back to ops").find(t, `(?s).*<article id="(p[^"]+)"`)
	r.answered(ana, "Q3 [ibis lapwing]").holds(t, "2 replies").lacks(t, "lapwing")
	ana.send("say", "thread", asked, "text", "deeper").unseen(t, "a thread in a thread")
	ana.send("unsay", "line", first).holds(t, "This message is gone", "2 replies").lacks(t, "Q1 ibis")

	ana.say("/new")
	ana.send("say", "reply", ana.lineWith("Q2 kestrel"), "text", "Q4").holds(t, "In reply to")
	ana.hear("Q4 [kestrel]")

	// What is forwarded brings its files, and is outside content.
	ana.attach("bird.txt", []byte("plover"))
	desk := chatter{ana.tab, "desk"}
	desk.send("forward", "from", "ops", "line", ana.hear("bird.txt").find(t, `file=[^"]*?%2f(p[^"%]+)%2f0"`)).holds(t, "Forwarded", "bird.txt")
	desk.hear("[plover]")
	desk.send("forward", "from", "ops", "line", ana.lineWith("/new"))
	desk.send("edit", "line", desk.lineWith("/new"), "text", "mine").unseen(t, "editing a forward")
	r.untilRow(`SELECT FROM messages WHERE text = '/new' AND kind = 'request' AND outside = 'forward'`)
}

func TestWebChatInASharedRoom(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, birdWatcher)
	const config = `  cara: {accounts: ["telegram:7001", "telegram:7002"]}
listen: 127.0.0.1:0
resources: {notes: {type: files}}
bots: {ops: {holder: ana, grants: [notes.*]}}
channels:
  "web:*": {bot: ops}
  "web:#team": {bot: ops, members: [%s], approvers: [cara], grants: [{tool: notes.write, mode: ask}]}
schedules: {round: {channel: "web:#team", as: ben, cron: "0 0 1 1 *", prompt: Q5}}
`
	r.configure(config, "ben, cara")
	node := r.start()
	base := listeningOn(node)
	ana, ben, cara := r.chatter(base, "ana", "#team"), r.chatter(base, "ben", "#team"), r.chatter(base, "cara", "#team")
	private := chatter{ben.tab, "ops"}
	private.say("/remember my bird is the plover")
	private.hear("Noted")

	// The bot answers a mention or a reply, and knows nothing of a member's own chat.
	ben.say("Q1 lunch, @cara? Write to me@ops.example")
	ben.say("@Ops Q2 which is my bird, a heron?")
	r.answered(cara, "Q2 [heron]").holds(t, "Q1 lunch")
	cara.say("an ibis")
	cara.send("say", "reply", cara.lineWith("<p>Q2"), "text", "Q3")
	r.answered(ben, "Q3 [heron ibis]").lacks(t, "Q1 [")
	ben.get("runs").holds(t, "which is my bird")

	r.cli("schedules", "try", "round")
	cara.hear("Q5 [")

	// Its card is shown in the room, and only an approver decides it.
	ben.say("@ops write it down")
	card := cara.hear(">Approve<")
	if got := strings.Count(card.text, "data-mention"); got != 1 {
		t.Errorf("the card mentions its approver %d times", got)
	}
	press := []string{"line", card.find(t, `(?s).*chat/press.*?name="line" value="([^"]+)"`), "button", card.buttonFor(t, "Approve")}
	ben.send("press", press...).holds(t, "not an approver")
	ana.send("press", press...).unseen(t, "an outsider's press")
	cara.send("press", press...)
	ben.hear("It is written")
	ben.say("@ops write it down again")
	second := cara.hear(">Deny<").find(t, `(?s).*chat/press.*?name="line" value="([^"]+)"`)
	r.untilRow(`SELECT WHERE NOT EXISTS (SELECT FROM outbox WHERE state = 'pending')`) // A card is shown just before its id is stored.
	cara.send("say", "reply", second, "text", "no, once is enough")
	ben.hear("Denied by cara")

	// Being an admin is no membership, and being a member gives no hold on another's lines.
	his, secret := ben.lineWith("Q1 lunch"), private.lineWith("/remember")
	ana.get("chat").lacks(t, "#team")
	for _, path := range []string{"chat", "chat/news"} {
		ana.get(path, "with", "#team", "thread", his).unseen(t, "an outsider's "+path)
	}
	for _, action := range []string{"say", "edit", "unsay", "forward"} {
		ana.send(action, "line", his, "from", "#team", "text", "hello").unseen(t, "an outsider's "+action)
	}
	chatter{ana.tab, "ops"}.send("forward", "from", "#team", "line", his).unseen(t, "forwarding out of another's room")
	cara.send("edit", "line", his, "text", "forged").unseen(t, "editing another's line")
	cara.send("unsay", "line", his).unseen(t, "deleting another's line")
	cara.send("forward", "from", "ops", "line", secret).unseen(t, "forwarding from another's chat")
	cara.send("say", "thread", secret, "text", "hello").unseen(t, "a thread of another's chat")
	cara.get("chat", "with", "#team", "do", "reply", "line", secret).unseen(t, "quoting from another's chat")
	cara.send("say", "reply", secret, "text", "hello").lacks(t, "plover")

	// Membership ends with the config, and erasure finds a person's words wherever they were passed on.
	chatter{ben.tab, "ops"}.send("forward", "from", "#team", "line", ben.lineWith("an ibis")).holds(t, "an ibis")
	r.configure(config, "ben")
	node.signal(syscall.SIGHUP)
	node.expect("The config is reloaded")
	cara.get("chat/news", "with", "#team").unseen(t, "a former member's news")
	cara.say("hello").unseen(t, "a former member's message")
	r.cli("person", "erase", "cara", "--yes")
	private.get("chat", "with", "ops").lacks(t, "an ibis").holds(t, "plover")
	ben.get("chat", "with", "#team").lacks(t, "an ibis", "cara").holds(t, "which is my bird")
}
