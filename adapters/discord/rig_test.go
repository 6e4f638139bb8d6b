package discord

import (
	"context"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/chattest/conformance"
	"deputy/adapters/discord/discordtest"
	"deputy/core/chat"
)

func open(t *testing.T) (*discordtest.Server, *Adapter) {
	server := discordtest.NewServer()
	t.Cleanup(server.Close)
	return server, adapt(t, server)
}

func adapt(t *testing.T, server *discordtest.Server) *Adapter {
	adapter, err := New(Options{
		Token: server.Tokens()["token"], APIURL: server.URL(),
		Commands: []chat.Command{
			{Name: "tools", Description: "List the tools", Translations: map[string]string{"zh": "列出工具", "tlh": "jan"}},
			{Name: "run", Arguments: "TOOL key=value…"},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	adapter.session.shortestGap = time.Millisecond
	return adapter
}

func TestConformance(t *testing.T) {
	conformance.Run(t, func(t *testing.T) (chattest.Server, chat.Adapter) { return open(t) })
}

// rig is an adapter, its server and its inbox, with Ana and Ben in a group.
type rig struct {
	*testing.T
	*discordtest.Server
	ctx      context.Context
	adapter  *Adapter
	ana, ben chat.User
	group    chat.Place

	connections chan string
	messages    chan chat.Message
	clicks      chan chat.Click
	// commit runs before a message is taken in, and may block or refuse it.
	commit func(chat.Message) error
}

func newRig(t *testing.T) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{
		T: t, ctx: ctx, commit: func(chat.Message) error { return nil },
		connections: make(chan string, 100), messages: make(chan chat.Message, 1000), clicks: make(chan chat.Click, 100),
	}
	r.Server, r.adapter = open(t)
	r.ana, r.ben = r.User("Ana"), r.User("Ben")
	r.group = r.Group("team", r.ana, r.ben)
	return r
}

func (r *rig) Connected(name string) { r.connections <- name }

func (r *rig) Receive(_ context.Context, messages ...chat.Message) error {
	for _, m := range messages {
		if err := r.commit(m); err != nil {
			return err
		}
		r.messages <- m
	}
	return nil
}

func (r *rig) Click(_ context.Context, click chat.Click) (string, error) {
	r.clicks <- click
	return "noted", nil
}

// listen calls Listen once and waits until it is connected. The channel gets its result.
func (r *rig) listen() <-chan error {
	r.Helper()
	ended := make(chan error, 1)
	go func() { ended <- r.adapter.Listen(r.ctx, r) }()
	await(r, r.connections)
	return ended
}

func await[T any](r *rig, from <-chan T) (value T) {
	r.Helper()
	select {
	case value = <-from:
	case <-r.ctx.Done():
		r.Fatalf("gave up waiting for a %T", value)
	}
	return value
}

func (r *rig) say(place chat.Place, text string) chattest.Said {
	return r.Say(chattest.Speech{From: r.ana, Place: place, Text: text})
}

// hear expects the next message to have this text.
func (r *rig) hear(text string) chat.Message {
	r.Helper()
	m := await(r, r.messages)
	if m.Text != text {
		r.Fatalf("heard %q, want %q", m.Text, text)
	}
	return m
}

func (r *rig) send(message chat.Outgoing) chattest.Sent {
	r.Helper()
	if _, err := r.adapter.Send(r.ctx, message); err != nil {
		r.Fatal(err)
	}
	all := r.Log().All()
	return all[len(all)-1]
}

func (r *rig) private(user chat.User) chattest.Sent {
	r.Helper()
	sent, err := r.Log().Wait(r.ctx, func(sent chattest.Sent) bool { return sent.PrivateTo == user.ID })
	if err != nil {
		r.Fatal(err)
	}
	return sent
}

// Log is the server's, not the test's.
func (r *rig) Log() *chattest.Log { return r.Server.Log() }

func plain(place chat.Place, text string) chat.Outgoing {
	return chat.Outgoing{Place: place, Part: &chat.Part{Plain: text}}
}

var question = &chat.Card{Title: "Delete it?", Buttons: []chat.Button{{ID: "yes", Label: "Approve"}}}
