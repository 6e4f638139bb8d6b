package e2e

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"deputy/core/chat"
)

// oddValues are what no field of the console may fail on.
var oddValues = []string{"a\x00b", "\xff\xfe", "-1", "2147483648", "9223372036854775807", "9223372036854775808", strings.Repeat("é", 400)}

func TestConsoleSearchAndPagingTakeAnyValue(t *testing.T) {
	t.Parallel()
	f := newFirm(t)
	shelf, _ := f.note("Replica db-7")
	run := f.runAbout("checkout slow")
	for _, b := range []*tab{f.signIn(), f.signIn("--as", "ben")} {
		for page, names := range map[string]string{
			"runs": "find channel state before", "permissions": "find bot after", "memory": "find after q from", "schedules": "list before",
			"audit": "kind bot channel person tool run since before",
		} {
			for name := range strings.FieldsSeq(names) {
				for _, value := range oddValues {
					if got := b.get(page, "in", shelf, name, value); got.status >= http.StatusInternalServerError {
						t.Errorf("%s with %s=%q answered %d", page, name, value, got.status)
					}
				}
			}
		}
		for _, number := range oddValues[2:6] {
			if got := b.get("runs/" + run + "/requests/" + number); got.status >= http.StatusInternalServerError {
				t.Errorf("the request %s answered %d", number, got.status)
			}
		}
		b.get("runs", "find", strings.Repeat("é", 500)).lacks(t, "A search has up to")
		b.get("runs", "find", strings.Repeat("é", 501)).holds(t, "A search has up to 500 characters")
		b.get("memory", "q", strings.Repeat("x", 501)).holds(t, "A search has up to 500 characters")
		b.get("schedules", "list", strings.Repeat("x", 64<<10)).holds(t, "larger than 64 KB")
	}
}

func TestWebChatFormsTakeAnyValue(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, toolTeller)
	r.configure("listen: 127.0.0.1:0\nbots: {desk: {holder: ana}}\nchannels: {\"web:#team\": {}}\n")
	ana := r.chatter(listeningOn(r.start()), "ana", "#team")
	ana.say("@desk nul\x00 and \xff")
	ana.hear("nul\uFFFD and \uFFFD")
	ana.hear("with (")
	line := r.queryText(`SELECT key FROM room_lines WHERE person_id <> 0`)[0]
	for route, names := range map[string]string{
		"chat/say": "with key thread reply", "chat/edit": "with thread line text", "chat/forward": "with key from line thread", "chat/press": "line button",
		"chat": "with thread line do before file", "chat/news": "with thread since",
	} {
		for name := range strings.FieldsSeq(names) {
			for _, value := range append(oddValues[:5:5], strings.Repeat("k", 30<<10)) {
				send := ana.post
				if route == "chat" || route == "chat/news" {
					send = ana.get
				}
				got := send(route, "with", "#team", "from", "#team", "key", rand.Text(), "line", line, "text", "words", name, value)
				if got.status >= http.StatusInternalServerError {
					t.Errorf("%s with %s=%.40q answered %d", route, name, value, got.status)
				}
			}
		}
	}

	ana.post("chat/edit", "with", "#team", "line", line, "text", "edit\x00\xff").holds(t, "edit\uFFFD\uFFFD")
	ana.post("chat/forward", "with", "desk", "from", "#team", "key", rand.Text(), "line", line).holds(t, "edit\uFFFD\uFFFD")
	ana.post("chat/say", "with", "#team", "thread", line, "key", rand.Text(), "text", "within\x00\xff").holds(t, "within\uFFFD\uFFFD")
	within := r.queryText(`SELECT key FROM room_lines WHERE text LIKE 'within%'`)[0]
	ana.post("chat/say", "with", "#team", "thread", within, "key", rand.Text(), "text", "nested").holds(t, "Nothing here")
	ana.say("@desk still there")
	r.untilRow(`SELECT FROM room_lines WHERE person_id = 0 AND text LIKE '%still there%'`)
}
