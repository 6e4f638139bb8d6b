package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// sentPiece is a text of a request, and what it was sent as.
type sentPiece struct{ as, text string }

// piecesReceived is a request as the model's server got it.
func piecesReceived(q openaitest.Request) []sentPiece {
	pieces := []sentPiece{{"system", q.System()}}
	for _, tool := range q.Tools {
		pieces = append(pieces, sentPiece{"name", tool.Function.Name}, sentPiece{"description", tool.Function.Description}, schemaPiece(tool.Function.Parameters))
	}
	for _, m := range q.Messages[1:] {
		if m.Content != "" {
			pieces = append(pieces, sentPiece{m.Role, m.Content})
		}
		for _, call := range m.ToolCalls {
			pieces = append(pieces, sentPiece{"call", call.Function.Name}, sentPiece{"arguments", call.Function.Arguments})
		}
	}
	return pieces
}

// schemaPiece leaves out how a schema was spelled.
func schemaPiece(schema []byte) sentPiece {
	var value any
	if err := json.Unmarshal(schema, &value); err != nil {
		return sentPiece{"broken schema", string(schema)}
	}
	return sentPiece{"schema", encodeJSON(value)}
}

// showsRequest checks that a page shows all that the model got, in order, and nothing else.
func (p webPage) showsRequest(t *testing.T, q openaitest.Request) webPage {
	t.Helper()
	var shown []sentPiece
	for _, match := range regexp.MustCompile(`data-sent="(\w+)">([^<]*)<`).FindAllStringSubmatch(p.body, -1) {
		piece := sentPiece{match[1], html.UnescapeString(match[2])}
		if piece.as == "schema" {
			piece = schemaPiece([]byte(piece.text))
		}
		shown = append(shown, piece)
	}
	if got := piecesReceived(q); !slices.Equal(shown, got) {
		t.Fatalf("the page (%d) shows\n%.300q\nand the model got\n%.300q", p.status, shown, got)
	}
	return p.lacks(t, "has changed since, so")
}

// requestsPath is where the requests are of the run that answered a message, less their number.
func (r *rig) requestsPath(text string) string {
	return "runs/" + r.queryText(`SELECT r.id::text FROM runs r JOIN messages m ON m.id = message_id WHERE text LIKE '%` + text + `%' ORDER BY r.id`)[0] + "/requests/"
}

// requestsAbout returns what the model was sent in answer to a message that ends in the text.
func (r *rig) requestsAbout(text string) []openaitest.Request {
	return slices.DeleteFunc(r.model.Requests(), func(q openaitest.Request) bool {
		return !strings.Contains(q.System(), "a bot in a chat") || !strings.HasSuffix(q.LastUser(), text)
	})
}

func (r *rig) consoleTab(args ...string) *tab {
	link := r.link(args...)
	base, _, _ := strings.Cut(link, "/console/")
	b := newTab(r.t, base)
	b.post("signin", "link", link).holds(r.t, "Sign out")
	return b
}

func TestConsoleShowsWhatTheModelWasSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Discord, func(_ context.Context, q openaitest.Request) openaitest.Reply {
		switch {
		case summarising(q):
			return openaitest.Reply{Text: "So far: " + strings.Join(regexp.MustCompile(`\w+canary`).FindAllString(q.LastUser(), -1), " ") + fmt.Sprint(" and ", len(q.Raw))}
		case strings.HasSuffix(q.LastUser(), "the log") && len(q.Results()) == 0:
			return callTo("logs_get", `{"path":"/today"}`)
		}
		return openaitest.Reply{Text: "Fine."}
	})
	eve := r.User("evelyn")
	group := r.Group("ops", r.ana, r.ben, eve)
	r.configure("resources:\n  logs: {type: http, base_url: %q}\nbots:\n  default: {persona: Be terse., grants: [logs.get]}\nchannels:\n  %s: {members: everyone, grants: [\"*\"]}\n",
		serving(t, strings.Repeat("a line of the log\n", 2000)), r.id(group.Channel))
	node := r.start()
	r.ask(r.ana, group, "hello", "Fine")
	r.ask(eve, group, "erasedcanary", "Fine")
	summed := r.Say(chattest.Speech{From: r.ana, Place: group, Text: "summedcanary", Mention: true})
	chatUntil := func(versions int) {
		for i := 0; i < 60 && len(r.queryText(`SELECT text FROM summary_versions`)) < versions; i++ {
			r.ask(r.ana, group, "chatter", "Fine")
		}
	}
	chatUntil(1)
	deleted := r.Say(chattest.Speech{From: r.ana, Place: group, Text: "deletedcanary " + markup, Mention: true})
	r.untilRow(`SELECT FROM steps WHERE message::text LIKE '%deletedcanary%'`)
	r.ask(r.ben, group, "read the log", "Fine")
	r.ask(r.ben, group, "and then", "Fine")
	logRun, nextRun := r.requestsPath("the log"), r.requestsPath("and then")
	withLog, next := r.requestsAbout("the log"), r.requestsAbout("and then")[0]

	// Neither a later summary nor another config changes what is shown.
	chatUntil(2)
	if stored := r.queryText(`SELECT count(*)::text FROM preambles`)[0]; stored != "1" {
		t.Errorf("one system prompt and list of tools is stored %s times", stored)
	}
	node.end(syscall.SIGTERM)
	r.rewrite("Be terse", "Be lavish")
	r.rewrite("model: scripted", "model: newer")
	r.start()
	admin, ben := r.consoleTab(), r.consoleTab("--as", "ben")
	admin.get(strings.TrimSuffix(logRun, "/requests/")).holds(t, logRun+"1", logRun+"2").lacks(t, logRun+"3")
	admin.get(logRun+"1").showsRequest(t, withLog[0]).lacks(t, "cut to fit")
	admin.get(logRun+"2").showsRequest(t, withLog[1]).holds(t, "cut to fit")
	page := admin.get(nextRun+"1").showsRequest(t, next).holds(t, "scripted", "Be terse", "So far: erasedcanary summedcanary", "deletedcanary", "cut to fit").lacks(t, "newer")
	webPage{text: page.body}.holds(t, "&lt;img src=x").lacks(t, "<img src=x")
	for _, number := range []string{"0", "2", "x", "99999999999"} {
		if got := admin.get(nextRun + number); got.status != http.StatusNotFound {
			t.Errorf("request %s: %d", number, got.status)
		}
	}

	// A member sees his own turns and the names of his tools.
	ben.get(nextRun+"1").holds(t, "read the log", "and then", "logs_get", "Other people's exchanges", "only to admins").
		lacks(t, "canary", "chatter", "Be terse", "scripted", next.Tools[0].Function.Description)
	ben.get(r.requestsPath("hello")+"1").holds(t, "Nothing here")

	gone := func(canary string) {
		t.Helper()
		r.untilRow(`SELECT WHERE NOT EXISTS (SELECT FROM messages WHERE text LIKE '%` + canary + `%')`)
		if lines := r.dumpedLines(canary); len(lines) > 0 {
			t.Errorf("the database still holds %q", lines)
		}
	}
	ownRun := r.requestsPath("deletedcanary")
	r.Retract(deleted)
	gone("deletedcanary")
	admin.get(nextRun+"1").holds(t, "An exchange was sent here that has since been deleted", "summedcanary").lacks(t, "deletedcanary")
	admin.get(ownRun+"1").holds(t, "These turns have since been deleted").lacks(t, "deletedcanary")
	r.Retract(summed)
	gone("summedcanary")
	admin.get(nextRun+"1").holds(t, "The summary that was sent is no longer stored", "read the log").lacks(t, "canary")

	r.ask(r.ana, group, "sum up anew", "Fine")
	r.untilRow(`SELECT FROM summary_versions WHERE text LIKE '%erasedcanary%'`)
	r.ask(r.ana, group, "lastly", "Fine")
	lastRun := r.requestsPath("lastly")
	admin.get(lastRun+"1").showsRequest(t, r.requestsAbout("lastly")[0]).holds(t, "erasedcanary", "newer", "Be lavish")
	r.cli("person", "erase", "evelyn", "--yes")
	gone("erasedcanary")
	admin.get(lastRun+"1").holds(t, "Nothing here").lacks(t, "canary", "evelyn")
}

// The router adds its own changes: it masks, and asks again with less when the model refuses.
func TestConsoleShowsRequestsAsTheyWereFittedAndMasked(t *testing.T) {
	t.Parallel()
	const calls = 12
	made := 0
	r := newRig(t, chat.Telegram, func(_ context.Context, q openaitest.Request) openaitest.Reply {
		if strings.HasSuffix(q.LastUser(), "dig") && !summarising(q) && made < calls {
			made++
			return callTo("logs_get", `{"path":"/%d/%s"}`, made, strings.Repeat("x", 900))
		}
		return openaitest.Reply{Text: "Fine."}
	})
	r.configure("resources:\n  logs: {type: http, base_url: %q, trusted: true}\n", serving(t, strings.Repeat("a line from bob@example.com\n", 600)))
	r.rewrite("model: scripted", "model: scripted, mask: true, local: false")
	r.model.SetWindow(3500)
	r.start()
	dm := r.DM(r.ana)
	r.ask(r.ana, dm, "I am ana@example.com"+strings.Repeat(" and so on", 350), "Fine")
	r.ask(r.ana, dm, "dig", "Fine")
	admin, path, all := r.consoleTab(), r.requestsPath("dig"), ""
	for i, q := range r.requestsAbout("dig") {
		all += admin.get(fmt.Sprint(path, i+1)).showsRequest(t, q).text
	}
	webPage{text: all}.holds(t, "masked-email-", "overflow", "Turns of calls left out to fit", "only its question and answer fitted").lacks(t, "ana@example.com")
}

func TestConsoleShowsChecksPicturesAndForgottenNotesUntilTheyExpire(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, chat.Telegram, "members: everyone")
	node := w.start()
	w.hears(w.commission(w.ben, w.group, "release", `{"do":"Draft it"}`, inOneTurn(ticking(1))), "release achieved")
	admin := w.consoleTab()
	check := w.queryText(`SELECT concat('runs/', run_id, '/requests/', (SELECT count(*) FROM requests WHERE run_id = r.run_id AND id <= r.id)) FROM requests r WHERE is_check`)[0]
	admin.get(check).holds(t, "You check the work of a bot", "That text is not recorded")

	w.ask(w.ana, w.dm, "/remember my cat is Tom", "Noted")
	w.Say(chattest.Speech{From: w.ana, Place: w.dm, Text: "whose cat", Files: []chat.File{{Name: "cat.png", Data: picture(t, 40, 30)}}})
	w.hears(w.dm, "ended")
	path := w.requestsPath("whose cat")
	node.end(syscall.SIGTERM)
	w.rewrite("model: scripted", "model: scripted, vision: false")
	w.start()
	w.ask(w.ana, w.dm, "blindly", "blindly ended")
	admin = w.consoleTab()
	admin.get(path+"1").holds(t, "my cat is Tom", "A picture (image/png)").lacks(t, "cannot see it")
	admin.get(w.requestsPath("blindly")+"1").holds(t, "but you cannot see it").lacks(t, "A picture", "has changed since")
	w.ask(w.ana, w.dm, "/forget Tom", "Forgotten")
	for _, page := range []string{path + "1", strings.TrimSuffix(path, "/requests/")} {
		admin.get(page).holds(t, "has since been forgotten").lacks(t, "Tom")
	}

	w.queryText(`INSERT INTO summary_versions SELECT conversation_id, '', now(), 'old' FROM runs LIMIT 1 RETURNING text`)
	if err := w.store().ExpireRuns(t.Context(), time.Now().Add(2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	if left := w.queryText(`SELECT model FROM requests UNION ALL SELECT content::text FROM preambles UNION ALL SELECT text FROM summary_versions`); len(left) > 0 {
		t.Errorf("retention left %q", left)
	}
}
