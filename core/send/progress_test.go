package send

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
	"deputy/storage/pgtest"
)

var here = storage.Target{Address: "chat:C1", ReplyTo: "m"}

// stage is a sender on a platform that describes each call in words, and reacts as scripted to its first such call.
type stage struct {
	chat.Adapter
	t      *testing.T
	url    string
	store  *storage.Store
	sender *Sender
	node   *storage.Node
	pace   chat.Pace
	script sync.Map
	calls  chan string
}

func newStage(t *testing.T, pace chat.Pace) *stage {
	t.Parallel()
	url := pgtest.URL(t)
	store, err := storage.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	s := &stage{t: t, url: url, store: store, pace: pace, calls: make(chan string, 100)}
	s.join()
	t.Cleanup(func() { s.node.Close() })
	return s
}

// join starts a node that remembers nothing.
func (s *stage) join() {
	s.sender = New(host.New(s.store, &host.Setup{Connections: map[chat.Connection]host.Connection{"chat": {Adapter: s, Pacing: true}}}))
	node, err := s.store.Join(s.t.Context(), s.store.Service(map[storage.LaneKind]storage.Worker{storage.SendLane: s.sender.Work, storage.DraftLane: s.sender.Clear}))
	if err != nil {
		s.t.Fatal(err)
	}
	s.node = node
}

var errHang = errors.New("hang")

// always scripts a failure for every such call.
type always struct{ error }

func (s *stage) call(ctx context.Context, format string, args ...any) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	call := fmt.Sprintf(format, args...)
	scripted, _ := s.script.LoadAndDelete(call)
	if _, lasting := scripted.(always); lasting {
		s.script.Store(call, scripted)
	}
	s.calls <- call
	err, _ := scripted.(error)
	if errors.Is(err, errHang) {
		<-ctx.Done()
	}
	return err
}

func describe(m chat.Outgoing) string {
	switch {
	case m.File != nil:
		return m.File.Name
	case m.Card != nil:
		return m.Card.Title
	case !m.MaybeSent.IsZero():
		return "maybe " + m.Part.Plain
	}
	return m.Part.Plain
}

func (s *stage) Pace() chat.Pace { return s.pace }

func (*stage) Render(markdown string) (parts []chat.Part) {
	for text := range strings.SplitSeq(markdown, ";") {
		parts = append(parts, chat.Part{Plain: text})
	}
	return parts
}

func (s *stage) Send(ctx context.Context, m chat.Outgoing) (string, error) {
	return describe(m)[:1], s.call(ctx, "send %s", describe(m))
}

func (s *stage) Edit(ctx context.Context, id string, m chat.Outgoing) error {
	return s.call(ctx, "edit %s to %s", id, describe(m))
}

func (s *stage) Working(ctx context.Context, _ chat.Place, _ string, on bool) (time.Duration, error) {
	return 0, s.call(ctx, "working %t", on)
}

func (s *stage) Delete(ctx context.Context, _ chat.Place, id string) error {
	return s.call(ctx, "delete %s", id)
}

func (s *stage) do(work func(tx *storage.Tx)) {
	s.t.Helper()
	if err := s.store.Do(s.t.Context(), func(tx *storage.Tx) error { work(tx); return nil }); err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) expect(calls ...string) {
	s.t.Helper()
	for _, want := range calls {
		if got := s.next(want); got != want {
			s.t.Fatalf("the platform got %q, want %q", got, want)
		}
	}
}

func (s *stage) next(want string) (call string) {
	s.t.Helper()
	select {
	case call = <-s.calls:
	case <-time.After(45 * time.Second):
		s.t.Fatalf("the platform never got %q", want)
	}
	return call
}

// drafting returns a turn whose draft, with the id "a", is about to be edited.
func (s *stage) drafting() *Progress {
	p := s.sender.Begin(s.t.Context(), &storage.Run{}, here)
	p.Text("a")
	s.expect("working true", "send a ▍")
	p.Text("ab")
	s.expect("edit a to ab ▍")
	return p
}

func (s *stage) answer(p *Progress, text string) {
	s.do(func(tx *storage.Tx) { p.Answer(tx, here, text) })
	p.Close()
}

func TestAQuickTurnTouchesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// With no host, a look at the platform or the database would panic.
		p := New(nil).Begin(t.Context(), &storage.Run{}, here)
		p.Text("a")
		time.Sleep(signAfter - 1)
		p.Close()
		time.Sleep(time.Minute)
		if p.show != nil {
			t.Error("progress was shown")
		}
	})
}

func TestADraftBecomesTheFirstPart(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.answer(s.drafting(), "abc")
	s.expect("edit a to abc", "working false")
}

func TestTheAnswerPassesAnEditThatHangs(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("edit a to ab ▍", errHang)
	s.answer(s.drafting(), "xyz")
	s.expect("send xyz", "delete a", "working false")
}

func TestAnAnswerThatIsRolledBackLeavesNothing(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("delete a", errors.New("try later"))
	p := s.drafting()
	_ = s.store.Do(t.Context(), func(tx *storage.Tx) error { p.Answer(tx, here, "xyz"); return errHang })
	p.Close()
	s.expect("delete a", "working false", "delete a")
}

func TestOnlyAnAttemptThatMayHaveArrivedIsDoubted(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("send a", &chat.RateLimitedError{RetryAfter: time.Millisecond})
	s.script.Store("send b", context.DeadlineExceeded)
	s.do(func(tx *storage.Tx) { tx.Send(here, "a;b;c") })
	s.expect("send a", "send a", "send b", "send maybe b", "send c")
}

func TestALongAnswerGoesAsPartsIfItsFileIsRefused(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("send answer.md", chat.ErrUndeliverable)
	s.do(func(tx *storage.Tx) { tx.Send(here, "a;b;c;d;e;f"); tx.Send(here, "u;v;w;x;y;z"); tx.Send(here, "end") })
	s.expect("send a", "send answer.md", "send b", "send c", "send d", "send e", "send f", "send u", "send answer.md", "send end")
}

func TestAnAnswerPassesCardEditsThatWaitForTheirBudget(t *testing.T) {
	s := newStage(t, chat.Pace{Edits: chat.Rate{Every: time.Hour, Burst: 1}})
	s.do(func(tx *storage.Tx) { tx.Post(here, storage.Content{Card: &chat.Card{Title: "open"}}, 1) })
	s.do(func(tx *storage.Tx) { _ = tx.Redraw(1, chat.Card{Title: "approved"}) })
	s.expect("send open", "edit o to approved")
	s.do(func(tx *storage.Tx) { _ = tx.Redraw(1, chat.Card{Title: "done"}); tx.Send(here, "answer") })
	s.expect("send answer")
}

func TestAnEditThatWasSetAsideStillArrives(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("edit o to done", &chat.RateLimitedError{RetryAfter: time.Millisecond})
	s.do(func(tx *storage.Tx) {
		tx.Post(here, storage.Content{Card: &chat.Card{Title: "open"}}, 1)
		_ = tx.Redraw(1, chat.Card{Title: "done"})
	})
	s.expect("send open", "edit o to done", "edit o to done")
}

func TestProgressLeavesABurstToAnswersAndHeedsA429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		edits := []budget{{"edits", chat.Rate{Every: time.Second, Burst: 10}, true}}
		var spared, taken int
		for p.spare("chat", edits) {
			spared++
		}
		for p.take(edits) {
			taken++
		}
		if spared != 5 || taken != 5 || share(edits, 30) != 30*time.Second {
			t.Errorf("progress got %d and answers %d, and 30 runs wait %s each", spared, taken, share(edits, 30))
		}
		p.heed(here, &chat.RateLimitedError{RetryAfter: time.Minute})
		time.Sleep(time.Minute)
		early := p.spare("chat", edits)
		time.Sleep(time.Minute)
		if early || !p.spare("chat", edits) {
			t.Error("progress should be silent during a 429, and resume after it")
		}
	})
}
