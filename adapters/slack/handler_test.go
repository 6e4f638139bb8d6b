package slack_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/slack"
	"deputy/adapters/slack/slacktest"
	"deputy/core/chat"
)

// serve moves the workspace from Socket Mode to HTTP.
func (w *workspace) serve() http.Handler {
	site := httptest.NewUnstartedServer(nil)
	w.t.Cleanup(site.Close)
	w.PostTo("http://" + site.Listener.Addr().String() + "/platforms/slack")
	var err error
	w.adapter, err = slack.New(slack.Options{BotToken: w.Tokens()["bot_token"], SigningSecret: w.Tokens()["signing_secret"], APIURL: w.URL()})
	must(w.t, err)
	site.Config.Handler = w.adapter.Handler(inbox{w})
	site.Start()
	return site.Config.Handler
}

func TestEventsClicksAndCommandsOverHTTP(t *testing.T) {
	w := open(t)
	if w.adapter.Handler(inbox{w}) != nil {
		t.Error("Socket Mode has a handler")
	}
	failure := make(chan error, 1)
	failure <- errors.New("the database is away")
	close(failure)
	w.beforeReceive = func() error { return <-failure }
	w.serve()
	said := w.Say(chattest.Speech{From: w.ana, Place: w.DM(w.ana), Text: "hello"})
	if got := next(w, w.messages); got.ID != said.ID || got.Text != "hello" {
		t.Errorf("got %+v", got)
	}
	w.Say(chattest.Speech{From: w.ana, Place: w.team, Text: "/run a&b=c", Command: true})
	if got := next(w, w.messages); got.Text != "/run a&b=c" || got.Place != w.team || got.From.ID != w.ana.ID {
		t.Errorf("got %+v", got)
	}
	w.shown(func(sent chattest.Sent) bool { return sent.Text == "/deputy run a&b=c" && sent.PrivateTo == w.ana.ID })
	w.Click(w.ben, w.send(chat.Outgoing{Place: w.team, Card: question()}), "Approve")
	w.shown(func(sent chattest.Sent) bool { return sent.Text == "Noted." && sent.PrivateTo == w.ben.ID })
	w.settle()

	w.listen()
	next(w, w.heard)
	if opened := w.Calls("apps.connections.open"); opened > 0 {
		t.Errorf("%d sockets were opened", opened)
	}
}

func TestOnlySignedAndCommittedRequestsSucceed(t *testing.T) {
	w := open(t)
	commits := 0
	w.beforeReceive = func() error { commits++; return errors.New("the database is away") }
	handler := w.serve()
	secret, now := w.Tokens()["signing_secret"], time.Now()
	event := `{"type": "event_callback", "event": {"type": "message", "channel": "D1", "ts": "1.000001", "user": "U1", "text": "hi"}}`
	huge := event + strings.Repeat(" ", 1<<20)
	for name, c := range map[string]struct {
		header http.Header
		body   string
		want   int
	}{
		"unsigned":     {http.Header{}, event, 401},
		"wrong secret": {slacktest.Sign("other", now, event), event, 401},
		"altered":      {slacktest.Sign(secret, now, event), event + " ", 401},
		"old":          {slacktest.Sign(secret, now.Add(-10*time.Minute), event), event, 401},
		"huge":         {slacktest.Sign(secret, now, huge), huge, 413},
		"of no use":    {slacktest.Sign(secret, now, "{}"), "{}", 200},
		"not stored":   {slacktest.Sign(secret, now, event), event, 500},
	} {
		request, answer := httptest.NewRequestWithContext(w.ctx, http.MethodPost, "/", strings.NewReader(c.body)), httptest.NewRecorder()
		request.Header = c.header
		request.Header.Set("Content-Type", "application/json")
		if handler.ServeHTTP(answer, request); answer.Code != c.want {
			t.Errorf("%s: status %d, want %d", name, answer.Code, c.want)
		}
	}
	if commits != 1 {
		t.Errorf("%d requests reached the inbox, want 1", commits)
	}
}
