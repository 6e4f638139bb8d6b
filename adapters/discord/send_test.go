package discord

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"deputy/adapters/discord/discordtest"
	"deputy/core/chat"
)

func TestRepeatedKeyPostsOnce(t *testing.T) {
	r := newRig(t)
	message := plain(r.group, "once")
	message.Key, message.ReplyTo = "key", "12345" // Nor does a deleted message stop a reply.
	first := r.send(message)
	if id, err := r.adapter.Send(r.ctx, message); err != nil || id != first.ID || len(r.Log().All()) != 1 {
		t.Errorf("got %q, %v and the log %+v", id, err, r.Log().All())
	}
}

func TestEditReopensThreadAndPingsNobody(t *testing.T) {
	r := newRig(t)
	oncall := r.Role("oncall", 0)
	thread := r.Thread(r.group, r.ana)
	card := chat.Outgoing{Place: thread, Card: &chat.Card{Title: "Go?", Mentions: []chat.Mention{{ID: r.ana.ID}, {ID: oncall, Group: true}}}}
	if sent := r.send(card); !slices.Equal(sent.Pinged, []string{r.ana.ID, oncall}) {
		t.Errorf("pinged %q", sent.Pinged)
	}
	id := r.send(plain(thread, "Working")).ID
	r.Archive(thread)
	if err := r.adapter.Edit(r.ctx, id, card); err != nil {
		t.Fatal(err)
	}
	if edit := r.Log().All()[2]; edit.Text != "@Ana @oncall\nGo?" || len(edit.Pinged) > 0 {
		t.Errorf("got %+v", edit)
	}
}

func TestTextIsShownExactly(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{"`a`", "a\n```\nb", "``", `\`, "- a\n1. b\n-# c\n>>> d", "__a__ ~~b~~", "http://a.example/b_c_"} {
		if got := r.send(plain(r.group, text)).Text; got != text {
			t.Errorf("the part %q is shown as %q", text, got)
		}
		card := &chat.Card{Title: text, Details: text, Fields: []chat.Field{{Label: text, Value: text}}, Status: text}
		if got, want := r.send(chat.Outgoing{Place: r.group, Card: card}).Text, strings.Repeat("\n"+text, 5)[1:]; got != want {
			t.Errorf("the card %q is shown as %q", want, got)
		}
	}
	r.send(chat.Outgoing{Place: r.group, Card: &chat.Card{Title: "t", Fields: []chat.Field{{Label: "no value"}}}})
}

func TestUndeliverable(t *testing.T) {
	r := newRig(t)
	for name, message := range map[string]chat.Outgoing{
		"Unknown Channel": plain(chat.Place{Channel: "1/2"}, "hello"),
		"2000":            plain(r.group, strings.Repeat("a", 2001)),
		"too large":       {Place: r.group, File: &chat.File{Name: "big", Data: make([]byte, 10<<20+1)}},
	} {
		if _, err := r.adapter.Send(r.ctx, message); !errors.Is(err, chat.ErrUndeliverable) || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want %q", err, name)
		}
	}
}

func TestTriesOnceAndKeepsToSpentBuckets(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset-After", "3600")
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer server.Close()
	adapter, err := New(Options{Token: "token", APIURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	for i, channel := range []string{"1", "2", "1"} {
		_, err := adapter.Send(t.Context(), plain(chat.Place{Channel: channel}, "hello"))
		if _, limited := errors.AsType[*chat.RateLimitedError](err); err == nil || errors.Is(err, chat.ErrUndeliverable) || limited != (i == 2) {
			t.Errorf("send %d: got %v", i, err)
		}
	}
	if n := requests.Load(); n != 2 {
		t.Errorf("made %d requests", n)
	}
}

func TestCanSee(t *testing.T) {
	r := newRig(t)
	staff, barred, admin, moderator, outsider := r.User("staff"), r.User("barred"), r.User("admin"), r.User("moderator"), r.User("outsider")
	r.Overwrite(r.group, r.Role("staff", 0, staff, barred, moderator), discordtest.ViewChannel, 0)
	r.Overwrite(r.group, barred.ID, 0, discordtest.ViewChannel)
	r.Role("admins", discordtest.Administrator, admin)
	r.Role("moderators", discordtest.ManageThreads, moderator, outsider)
	public, private := r.Thread(r.group, r.ana).Thread, r.PrivateThread(r.group, r.ana, barred).Channel
	for user, want := range map[chat.User][3]bool{
		r.ana:                   {true, true, true},
		staff:                   {true, true, false},
		barred:                  {},
		outsider:                {},
		admin:                   {true, true, true},
		moderator:               {true, true, true},
		r.Owner():               {true, true, true},
		{ID: "1", Name: "gone"}: {},
	} {
		for i, channel := range []string{r.group.Channel, public, private} {
			if got, err := r.adapter.CanSee(r.ctx, channel, user.ID); err != nil || got != want[i] {
				t.Errorf("%s in place %d: got %t, %v", user.Name, i, got, err)
			}
		}
	}
}
