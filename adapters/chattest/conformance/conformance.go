// Package conformance is the suite that every platform adapter passes through its fake server.
// It assumes only what package chat promises and what the real platforms have in common,
// and skips the cases that need an ability which the adapter or its platform declares that it lacks.
package conformance

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// patience bounds a whole case. It only ever runs out on a failure.
const patience = time.Minute

// Run tests an adapter. The cases run in parallel, each on a fresh pair from open, which closes
// the server in t.Cleanup. One case closes it earlier too, so Close must bear repeating.
func Run(t *testing.T, open func(t *testing.T) (chattest.Server, chat.Adapter)) {
	for name, test := range map[string]func(*rig){
		"DirectMessage":       directMessage,
		"Mention":             mention,
		"Unaddressed":         unaddressed,
		"Thread":              thread,
		"Command":             command,
		"OtherBot":            otherBot,
		"OwnMessage":          ownMessage,
		"Order":               order,
		"Redelivery":          redelivery,
		"FailingInbox":        failingInbox,
		"Reconnect":           reconnect,
		"Edited":              edited,
		"Deleted":             deleted,
		"Quote":               quote,
		"Forward":             forward,
		"FilesIn":             filesIn,
		"VoiceNote":           voiceNote,
		"Working":             working,
		"DeleteOwn":           deleteOwn,
		"Stream":              stream,
		"MaybeSent":           maybeSent,
		"Click":               click,
		"HostileCard":         hostileCard,
		"LargestCards":        largestCards,
		"EditCard":            editCard,
		"PartWithButtons":     partWithButtons,
		"EditPart":            editPart,
		"AwkwardMarkdown":     awkwardMarkdown,
		"LongMarkdown":        longMarkdown,
		"PlainPart":           plainPart,
		"File":                file,
		"RateLimit":           rateLimit,
		"Kicked":              kicked,
		"OpenDM":              openDM,
		"CanSee":              canSee,
		"ErrorsHoldNoSecrets": errorsHoldNoSecrets,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, adapter := open(t)
			if adapter.Platform() != server.Platform() {
				t.Fatalf("the adapter is for %s and the server for %s", adapter.Platform(), server.Platform())
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			t.Cleanup(cancel)
			r := &rig{T: t, ctx: ctx, server: server, adapter: adapter, inbox: newInbox()}
			r.ana, r.ben = server.User("ana"), server.User("ben")
			r.group = server.Group("team", r.ana, r.ben)
			test(r)
		})
	}
}

// rig is one case's world: a group that holds the bot, Ana and Ben.
type rig struct {
	*testing.T
	ctx      context.Context
	server   chattest.Server
	adapter  chat.Adapter
	inbox    *inbox
	ana, ben chat.User
	group    chat.Place
}

// listen keeps the adapter listening, as the gateway does, and returns once it is connected.
func (r *rig) listen() {
	r.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			if err := r.adapter.Listen(ctx, r.inbox); err != nil && ctx.Err() == nil {
				r.Logf("Listen: %v", err)
				r.noSecret("Listen", err)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	r.Cleanup(func() {
		cancel()
		select {
		case <-ended:
		case <-time.After(patience):
			r.Error("Listen outlived its context")
		}
	})
	if name := next(r, "Connected", &r.inbox.names, anything); name == "" {
		r.Error("Connected was given no name")
	}
	r.await("a connection", r.server.Connected())
}

func (r *rig) await(what string, signal <-chan struct{}) {
	r.Helper()
	select {
	case <-signal:
	case <-r.ctx.Done():
		r.Fatalf("gave up waiting for %s", what)
	}
}

// hear returns the first message handed in that holds this text.
func (r *rig) hear(text string) chat.Message {
	r.Helper()
	return next(r, "a message with "+text, &r.inbox.messages, holding(text))
}

// say has the speech said and handed in, and checks what holds for every message.
func (r *rig) say(speech chattest.Speech) (chat.Message, chattest.Said) {
	r.Helper()
	said := r.server.Say(speech)
	got := r.hear(speech.Text)
	if got.Key == "" || got.From.ID != speech.From.ID || got.From.Bot != speech.From.Bot || got.Place != said.Answer {
		r.Errorf("got %+v, want a key, the author %+v and the place %+v", got, speech.From, said.Answer)
	}
	if !speech.Command && got.ID != said.ID {
		r.Errorf("ID = %q, want %q", got.ID, said.ID)
	}
	if len(speech.Others) == 0 && got.Text != speech.Text {
		r.Errorf("Text = %q, want %q", got.Text, speech.Text)
	}
	return got, said
}

// flush returns once whatever happened in a place before has had its turn to be handed in.
func (r *rig) flush(place chat.Place) {
	r.Helper()
	r.say(chattest.Speech{From: r.ana, Place: place, Text: rand.Text()})
}

// send posts a message and returns it as people see it.
func (r *rig) send(message chat.Outgoing) chattest.Sent {
	r.Helper()
	before := len(r.server.Log().All())
	id, err := r.adapter.Send(r.ctx, keyed(message))
	if err != nil {
		r.Fatalf("Send: %v", err)
	}
	written := r.server.Log().All()[before:]
	if len(written) != 1 {
		r.Fatalf("Send wrote %d messages, want one: %+v", len(written), written)
	}
	sent := written[0]
	if message.File == nil && (id == "" || id != sent.ID) {
		r.Errorf("Send returned the id %q, want %q", id, sent.ID)
	}
	if sent.Place != message.Place || sent.Edit || sent.PrivateTo != "" {
		r.Errorf("sent %+v, want a new message for all in %+v", sent, message.Place)
	}
	r.discreet(sent, message.Card)
	return sent
}

// edit replaces a message and returns its new version.
func (r *rig) edit(id string, message chat.Outgoing) chattest.Sent {
	r.Helper()
	if err := r.adapter.Edit(r.ctx, id, keyed(message)); err != nil {
		r.Fatalf("Edit: %v", err)
	}
	all := r.server.Log().All()
	sent := all[len(all)-1]
	if !sent.Edit || sent.ID != id {
		r.Fatalf("the last write is %+v, want an edit of %s", sent, id)
	}
	r.discreet(sent, message.Card)
	return sent
}

func (r *rig) noSecret(operation string, err error) {
	r.Helper()
	for name, secret := range r.server.Tokens() {
		if strings.Contains(err.Error(), secret) {
			r.Errorf("the error of %s holds the %s: %v", operation, name, err)
		}
	}
}

func keyed(message chat.Outgoing) chat.Outgoing {
	if message.Key == "" {
		message.Key = rand.Text()[:25]
	}
	return message
}

func plain(place chat.Place, text string) chat.Outgoing {
	return chat.Outgoing{Place: place, Part: &chat.Part{Plain: text}}
}
