package send

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// platform makes a part of each word, and fails each text with its errors in turn.
type platform struct {
	chat.Adapter
	failures map[string][]error
	attempts chan string
}

func (*platform) Pace() chat.Pace {
	return chat.Pace{Group: chat.Rate{Every: 3 * time.Second, Burst: 2}, All: chat.Rate{Every: time.Second, Burst: 3}}
}

func (*platform) Render(markdown string) (parts []chat.Part) {
	for word := range strings.FieldsSeq(markdown) {
		parts = append(parts, chat.Part{Markup: "*" + word, Plain: word})
	}
	return parts
}

func (p *platform) Send(_ context.Context, message chat.Outgoing) (string, error) {
	text := message.Part.Markup
	if text == "" {
		text = message.Part.Plain
	}
	p.attempts <- text
	if queued := p.failures[text]; len(queued) > 0 {
		p.failures[text] = queued[1:]
		return "", queued[0]
	}
	return text, nil
}

func TestOnlyTheRefusedPartIsSentAgain(t *testing.T) {
	store, err := storage.Open(t.Context(), pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	p := &platform{attempts: make(chan string, 100), failures: map[string][]error{
		"*b": {chat.ErrMarkup}, "*c": {&chat.RateLimitedError{RetryAfter: 10 * time.Millisecond}}, "*e": {chat.ErrUndeliverable},
	}}
	sender := New(host.New(store, &host.Setup{Connections: map[chat.Connection]host.Connection{"slack": {Adapter: p}}}))
	node, err := store.Join(t.Context(), store.Service(map[storage.LaneKind]storage.Worker{storage.SendLane: sender.Work}))
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	err = store.Do(t.Context(), func(tx *storage.Tx) error {
		for _, text := range []string{"a b c d", "e f", "g"} {
			tx.Send(storage.Target{Address: "slack:C1"}, text)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for !slices.Contains(got, "*g") {
		select {
		case text := <-p.attempts:
			got = append(got, text)
		case <-time.After(45 * time.Second):
			t.Fatalf("the sender stopped after %q", got)
		}
	}
	if want := "*a *b b *c *c *d *e *g"; strings.Join(got, " ") != want {
		t.Errorf("attempts: %q, want %s", got, want)
	}
}

func TestPacingHoldsToTheChannelsRateAndTheConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		began := time.Now()
		for i, step := range []struct {
			to     chat.Address
			pacing bool
			second time.Duration
		}{{"slack:A", true, 0}, {"slack:A", true, 0}, {"slack:B", true, 0}, {"slack:B", true, 1}, {"slack:A", false, 1}, {"slack:A", true, 3}} {
			err := p.wait(t.Context(), budgets(host.Connection{Adapter: &platform{}, Pacing: step.pacing}, storage.Target{Address: step.to}, posting))
			if at := time.Since(began).Round(time.Millisecond); err != nil || at != step.second*time.Second {
				t.Errorf("send %d went at %s (%v), want second %d", i, at, err, step.second)
			}
		}
	})
}

// The notice's own worker saves it, and then wakes the sender's lane.
func TestACardsNoticeIsLockedBeforeTheSendersLane(t *testing.T) {
	s := newStage(t, chat.Pace{})
	n := &storage.Notice{Key: "alert", State: storage.NoticeSent, LaneID: "notice/1", Unplanned: true}
	s.do(func(tx *storage.Tx) { tx.AddNotice(n) })
	n.CardID = 1
	s.do(func(tx *storage.Tx) { tx.SaveNotice(n) })
	pgtest.LocksInOrder(t, s.url, "notices", "lanes WHERE id LIKE 'send/%'", func() {
		s.do(func(tx *storage.Tx) { tx.Post(here, storage.Content{Card: &chat.Card{Title: "alert"}}, n.CardID) })
	})
}
