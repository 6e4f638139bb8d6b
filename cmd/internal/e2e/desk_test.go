package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
	"deputy/core/tool"
)

const deskCredential = "canary7c1f09e2b4d6"

// desk is a rig whose bot has a ticket API, and whose model makes the calls that the test plans.
type desk struct {
	*rig
	api       *httptest.Server
	dm, group chat.Place
	// hanging gets a value for each request below /hang, which is answered only once release is closed.
	hanging, release chan struct{}

	mu       sync.Mutex
	plans    map[string][][]openaitest.Call
	received []string
}

func newDesk(t *testing.T, platform chat.Platform) *desk {
	d := &desk{plans: map[string][][]openaitest.Call{}, hanging: make(chan struct{}, 16), release: make(chan struct{})}
	d.api = httptest.NewServer(http.HandlerFunc(d.serveTickets))
	t.Cleanup(d.api.Close)
	d.rig = newRig(t, platform, d.think)
	d.dm, d.group = d.DM(d.ana), d.Group("ops", d.ana, d.ben)
	return d
}

// permit gives the bot these grants, and all of them to both DMs and the group, which takes further settings.
func (d *desk) permit(grants, group string) {
	d.configure(`resources:
  tickets: {type: http, base_url: %[1]q, credential: "${TICKETS}"}
  hasty: {type: http, base_url: %[1]q, timeout: 1s}
bots:
  ops: {holder: ana, max_steps: 4, grants: [%s]}
channels:
  %s: {grants: ["*"]}
  %s: {grants: ["*"]}
  %s: {grants: ["*"], %s}
`, d.api.URL, grants, d.id(d.dm.Channel), d.id(d.DM(d.ben).Channel), d.id(d.group.Channel), group)
}

func (d *desk) open() *process { return d.start("TICKETS=" + deskCredential) }

// serveTickets records each request, and gives the credential away as a careless API does.
func (d *desk) serveTickets(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	d.mu.Lock()
	d.received = append(d.received, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL, body)))
	d.mu.Unlock()
	if strings.HasPrefix(r.URL.Path, "/hang") {
		d.hanging <- struct{}{}
		select {
		case <-d.release:
		case <-r.Context().Done():
		}
	}
	if r.URL.Path == "/broken" {
		w.WriteHeader(http.StatusBadGateway)
	}
	_, _ = fmt.Fprintf(w, `{"you_sent":%q}`, r.Header.Get("Authorization"))
}

// effects fails the test unless the API has received exactly these requests, in this order.
func (d *desk) effects(want ...string) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.received, want) {
		d.t.Fatalf("the API received %q, want %q", d.received, want)
	}
}

// think takes the planned steps for a message's last word, and then says "WORD ended" and how the last calls did.
func (d *desk) think(_ context.Context, r openaitest.Request) openaitest.Reply {
	words := strings.Fields(r.LastUser())
	word, step := words[len(words)-1], 0
	for i := len(r.Messages) - 1; r.Messages[i].Role != "user"; i-- {
		if r.Messages[i].Role == "assistant" {
			step++
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if strings.Contains(r.LastUser(), "asked for again") {
		return openaitest.Reply{Text: word + " resumed"}
	}
	if plan := d.plans[word]; step < len(plan) {
		return openaitest.Reply{Calls: slices.Clone(plan[step])}
	}
	text := word + " ended"
	for _, content := range r.Results() {
		var result tool.Result
		if _ = json.Unmarshal([]byte(content), &result); result.Error != nil {
			text += " " + string(result.Error.Code)
		} else {
			text += " ok"
		}
	}
	return openaitest.Reply{Text: text}
}

func ticketCall(name, path string) []openaitest.Call {
	return []openaitest.Call{{Name: name, Arguments: fmt.Sprintf(`{"path":%q}`, path)}}
}

// request says a word to which the model responds with these steps, and returns where the answer belongs.
func (d *desk) request(from chat.User, in chat.Place, word string, steps ...[]openaitest.Call) chat.Place {
	d.mu.Lock()
	d.plans[word] = steps
	d.mu.Unlock()
	return d.Say(chattest.Speech{From: from, Place: in, Text: word, Mention: true}).Answer
}

// propose has the model post to /WORD, and returns the card, wherever it is shown.
func (d *desk) propose(from chat.User, in chat.Place, word string) chattest.Sent {
	d.t.Helper()
	d.request(from, in, word, ticketCall("tickets_post", "/"+word))
	return d.card("/" + word)
}

// card returns the first open card that holds the text and is none of the earlier ones.
func (d *desk) card(text string, earlier ...chattest.Sent) chattest.Sent {
	d.t.Helper()
	return d.wait("a card with "+text, func(s chattest.Sent) bool {
		return len(s.Buttons) >= 2 && strings.Contains(s.Text, text) && !slices.ContainsFunc(earlier, func(e chattest.Sent) bool { return e.ID == s.ID })
	})
}

// shows waits for a version of the card with the status and this many buttons. Two stands for an open card, however many it has.
func (d *desk) shows(card chattest.Sent, status string, buttons int) chattest.Sent {
	d.t.Helper()
	return d.wait("the card to show "+status, func(s chattest.Sent) bool {
		return s.Edit && s.ID == card.ID && s.Place.Channel == card.Place.Channel && strings.Contains(s.Text, status) && min(len(s.Buttons), 2) == buttons
	})
}

func (d *desk) hears(in chat.Place, text string) {
	d.t.Helper()
	d.wait(text, func(s chattest.Sent) bool {
		return s.Place == in && !s.Edit && s.PrivateTo == "" && strings.Contains(s.Text, text)
	})
}

func (d *desk) whispers(to chat.User, text string) {
	d.t.Helper()
	d.wait("a private "+text, func(s chattest.Sent) bool { return s.PrivateTo == to.ID && strings.Contains(s.Text, text) })
}

// queryText runs SQL on the rig's database, and returns the one text column of its rows.
func (r *rig) queryText(statement string) []string {
	r.t.Helper()
	conn, err := pgx.Connect(r.t.Context(), r.database)
	if err != nil {
		r.t.Fatal(err)
	}
	defer conn.Close(r.t.Context())
	rows, _ := conn.Query(r.t.Context(), statement)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		r.t.Fatal(err)
	}
	return texts
}
