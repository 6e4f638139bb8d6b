package console_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/adapters/console"
	"deputy/core/chat"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestWhatIsLocalOnlyIsForwardedNowhereElse(t *testing.T) {
	s := newBrowsers(t, pgtest.URL(t))
	ana, web := s.User("ana"), s.host.Setup().Connections[chat.WebConnection]
	vault, open := s.tab(s.Group("vault", ana)), s.tab(s.Group("open", ana))
	for _, address := range []chat.Address{"web:#vault", "web:#safe"} {
		s.config.Channels[address] = storage.DeclaredChannel{Bot: "first", LocalOnly: true}
	}
	s.reload()
	id := must(web.Send(t.Context(), chat.Outgoing{Key: "1", Place: vault.place, Part: &chat.Part{Plain: "salaries"}}))
	offered := words(having(vault.page("/console/chat"+vault.query()+"&do=forward&line="+id), "aria-label", "Forward to")[0])
	if offered != "To all in #safe" {
		t.Errorf("the form offers %q", offered)
	}
	note, taken := open.try("forward", nil, "key", rand.Text(), "from", "#vault", "line", id)
	if taken || !strings.Contains(note, "local-only") || strings.Contains(words(open.page("/console/chat"+open.query())), "salaries") {
		t.Errorf("the forward was not refused: %q", note)
	}
}

func TestChatKeepsToTheRetentionOfMessages(t *testing.T) {
	s := newBrowsers(t, pgtest.URL(t))
	b, web := s.tab(s.DM(s.User("ana"))), s.host.Setup().Connections[chat.WebConnection]
	must(web.Send(t.Context(), chat.Outgoing{Key: "1", Place: b.place, File: &chat.File{Name: "old.txt", Data: []byte("old")}}))
	for _, c := range []struct {
		cutoff time.Duration
		left   int
	}{{-time.Hour, 1}, {time.Hour, 0}} {
		if err := s.host.Store.ExpireMessages(t.Context(), time.Now().Add(c.cutoff)); err != nil {
			t.Fatal(err)
		}
		if files := having(b.page("/console/chat"), "class", "file"); len(files) != c.left {
			t.Errorf("with a cutoff %s from now, %d files are left, want %d", c.cutoff, len(files), c.left)
		}
	}
}

func TestAThreadOutlivesItsFirstMessage(t *testing.T) {
	s := newBrowsers(t, pgtest.URL(t))
	ana, web := s.User("ana"), s.host.Setup().Connections[chat.WebConnection]
	b := s.tab(s.DM(ana))
	thread := s.Thread(b.place, ana)
	reply := func(key string) {
		must(web.Send(t.Context(), chat.Outgoing{Key: key, Place: thread, Part: &chat.Part{Plain: key}}))
	}
	expire := func(cutoff time.Time, want string) {
		t.Helper()
		if err := s.host.Store.ExpireMessages(t.Context(), cutoff); err != nil {
			t.Fatal(err)
		}
		got := words(having(b.page("/console/chat"), "id", "lines")[0])
		if !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "a topic") {
			t.Errorf("the chat shows %q, want %q and no topic", got, want)
		}
	}
	between := time.Now()
	reply("soon")
	expire(between, "1 reply")
	expire(time.Now(), "")
	reply("late") // As a schedule that was set there would.
	expire(between, "1 reply")
}

func TestNoPageWaitsForNewsOnceTheServerIsLeaving(t *testing.T) {
	s := newBrowsers(t, pgtest.URL(t))
	b := s.tab(s.DM(s.User("ana")))
	s.site.Config.Handler.(*console.Console).Leave()
	b.client.Timeout = 24 * time.Second // A wait would last 25.
	b.page("/console/chat/news?since=0&wait=1")
}

func TestAMessageOrAnEditPastItsLimitChangesNothing(t *testing.T) {
	s := newBrowsers(t, pgtest.URL(t))
	ana := s.User("ana")
	room := s.tab(s.Group("team", ana))
	thread, long := s.tab(s.Thread(room.place, ana)), strings.Repeat("x", 256<<10+1)
	refused := func(b *tab, want, action string, files []chat.File, fields ...string) {
		t.Helper()
		if note, taken := b.try(action, files, append(fields, "key", rand.Text())...); taken || !strings.Contains(note, want) {
			t.Errorf("%s gave %.200q, want %q", action, note, want)
		}
	}
	refused(room, "up to 256 KB", "edit", nil, "line", thread.place.Thread, "text", long)
	refused(thread, "up to 256 KB", "say", nil, "text", long)
	refused(thread, "up to 10 files", "say", slices.Repeat([]chat.File{{Name: "a.txt"}}, 11))
	if shown := words(having(room.page("/console/chat"+room.query()), "id", "lines")[0]); strings.Contains(shown, "xxx") || strings.Contains(shown, "1 reply") {
		t.Errorf("the room shows %.200q", shown)
	}
}
