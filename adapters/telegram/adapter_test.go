package telegram_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/chattest/conformance"
	"deputy/adapters/telegram"
	"deputy/adapters/telegram/telegramtest"
	"deputy/core/chat"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) (chattest.Server, chat.Adapter) { return open(t) })
}

func open(t testing.TB) (*telegramtest.Server, *telegram.Adapter) {
	server := telegramtest.NewServer()
	t.Cleanup(server.Close)
	return server, connect(t, telegram.Options{Token: server.Tokens()["token"], APIURL: server.URL()})
}

func connect(t testing.TB, options telegram.Options) *telegram.Adapter {
	t.Helper()
	adapter, err := telegram.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func plain(place chat.Place, text string) chat.Outgoing {
	return chat.Outgoing{Place: place, Part: &chat.Part{Plain: text}}
}

func send(t *testing.T, server *telegramtest.Server, adapter *telegram.Adapter, out chat.Outgoing) chattest.Sent {
	t.Helper()
	if _, err := adapter.Send(patient(t), out); err != nil {
		t.Fatal(err)
	}
	all := server.Log().All()
	return all[len(all)-1]
}

func TestBadOptions(t *testing.T) {
	for _, options := range []telegram.Options{
		{},
		{Token: "1:hunter2\n"},
		{Token: "bot1:hunter2"},
		{Token: "1:hunter2", APIURL: "localhost:8081"},
		{Token: "1:hunter2", WebhookURL: "http://localhost/platforms/telegram"},
		{Token: "1:hunter2", WebhookURL: "/platforms/telegram"},
		{Token: "1:hunter2", Proxy: "ftp://me:hunter2@localhost"},
	} {
		if _, err := telegram.New(options); !errors.Is(err, chat.ErrMisconfigured) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestRepliesOnlyInGroups(t *testing.T) {
	server, adapter := open(t)
	ana := server.User("ana")
	group := server.Group("team", ana)
	for place, replies := range map[chat.Place]bool{group: true, server.DM(ana): false} {
		out := plain(place, "hello")
		out.ReplyTo = server.Say(chattest.Speech{From: ana, Place: place, Text: "hi"}).ID
		if sent := send(t, server, adapter, out); (sent.ReplyTo == out.ReplyTo) != replies {
			t.Errorf("in %v the answer replies to %q", place, sent.ReplyTo)
		}
		out.ReplyTo = "99" // As if deleted.
		send(t, server, adapter, out)
	}
}

func TestMoreUsernamesThanEntitiesPingNobody(t *testing.T) {
	server, adapter := open(t)
	ana := server.User("ana")
	group, text := server.Group("team", ana), strings.Repeat("🙂 @ben,", 150)
	if sent := send(t, server, adapter, plain(group, text)); sent.Text != text || len(sent.Pinged) > 0 {
		t.Errorf("plain text: %+v", sent)
	}
	card := &chat.Card{Title: text, Mentions: []chat.Mention{{ID: ana.ID, Name: strings.Repeat("🙂", 5000)}, {ID: "S1", Name: "@ops", Group: true}}}
	if sent := send(t, server, adapter, chat.Outgoing{Place: group, Card: card}); !strings.Contains(sent.Text, text) || !slices.Equal(sent.Pinged, []string{ana.ID}) {
		t.Errorf("card: %+v", sent)
	}
}

func TestRefusals(t *testing.T) {
	server, adapter := open(t)
	ana := server.User("ana")
	group := server.Group("team", ana)
	for name, c := range map[string]struct {
		out  chat.Outgoing
		want error
	}{
		"no DM yet":     {plain(chat.Place{Channel: ana.ID}, "hi"), chat.ErrUndeliverable},
		"unknown chat":  {plain(chat.Place{Channel: "-5"}, "hi"), chat.ErrUndeliverable},
		"unknown topic": {plain(chat.Place{Channel: group.Channel, Thread: "5"}, "hi"), chat.ErrUndeliverable},
		"long text":     {plain(group, strings.Repeat("a", 4097)), chat.ErrUndeliverable},
		"empty file":    {chat.Outgoing{Place: group, File: &chat.File{Name: "a"}}, chat.ErrUndeliverable},
		"large file":    {chat.Outgoing{Place: group, File: &chat.File{Name: "a", Data: make([]byte, 50<<20+1)}}, chat.ErrUndeliverable},
		"nothing":       {chat.Outgoing{Place: group}, chat.ErrUndeliverable},
		"open tag":      {chat.Outgoing{Place: group, Part: &chat.Part{Markup: "<b>hi"}}, chat.ErrMarkup},
		"only tags":     {chat.Outgoing{Place: group, Part: &chat.Part{Markup: "<b></b>"}}, chat.ErrMarkup},
	} {
		if _, err := adapter.Send(patient(t), c.out); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestOddAnswers(t *testing.T) {
	for _, c := range []struct{ body, want string }{
		{`<html>Bad Gateway for PATH</html>`, "HTTP 502"},
		{`{"ok":false,"error_code":500,"description":"no route for PATH"}`, "no route for /bot1:[token]/"},
		{`{"ok":false,"error_code":400,"description":"upgraded","parameters":{"migrate_to_chat_id":-1009}}`, "supergroup with the id -1009"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadGateway)
			fmt.Fprint(w, strings.ReplaceAll(c.body, "PATH", r.URL.Path))
		}))
		t.Cleanup(server.Close)
		_, err := connect(t, telegram.Options{Token: "1:hunter2", APIURL: server.URL}).Send(patient(t), plain(chat.Place{Channel: "-1"}, "hi"))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// BenchmarkEcho times a message in and its answer out, with the adapter and the fake in one process.
func BenchmarkEcho(b *testing.B) {
	server, adapter := open(b)
	ana := server.User("ana")
	speech := chattest.Speech{From: ana, Place: server.DM(ana), Text: "What is on the calendar today?"}
	heard := make(chan chat.Message, 1)
	go func() {
		_ = adapter.Listen(b.Context(), inbox{receive: func(messages []chat.Message) error { heard <- messages[0]; return nil }})
	}()
	for b.Loop() {
		server.Say(speech)
		out := chat.Outgoing{Place: (<-heard).Place, Part: &chat.Part{Markup: "Only <b>lunch</b>, at noon."}}
		if _, err := adapter.Send(b.Context(), out); err != nil {
			b.Fatal(err)
		}
	}
}
