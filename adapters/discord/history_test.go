package discord

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

func TestEarlier(t *testing.T) {
	r := newRig(t)
	expect := func(place chat.Place, before string, limit int, want ...string) []chat.Quote {
		t.Helper()
		quotes, err := r.adapter.Earlier(r.ctx, place, before, limit)
		var got []string
		for _, quote := range quotes {
			got = append(got, quote.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		return quotes
	}
	thread := r.ThreadFrom(r.say(r.group, "root"), r.ben)
	r.send(chat.Outgoing{Place: thread, Card: question})
	r.say(thread, "yes")
	asked := r.say(thread, "asked")
	if quotes := expect(thread, asked.ID, 9, "root", question.Title, "yes"); quotes[0].From != r.ana || quotes[0].Own || !quotes[1].Own {
		t.Errorf("got %+v", quotes)
	}
	expect(thread, asked.ID, 2, "root", "yes")
	expect(thread, asked.ID, 1, "root")
	var all []string
	for i := range 250 {
		all = append(all, fmt.Sprint(i))
		r.say(thread, all[i])
	}
	expect(thread, "", 3, "root", "248", "249")
	expect(thread, "", 151, append([]string{"root"}, all[100:]...)...)

	private := r.PrivateThread(r.group, r.ana)
	first := r.say(private, "first")
	expect(private, first.ID, 9)
	expect(private, r.say(private, "second").ID, 9, "first")
	expect(r.group, "", 9)
	expect(r.DM(r.ana), r.say(r.DM(r.ana), "direct").ID, 9)
}

func TestMaybeSentOutlivesTheNonce(t *testing.T) {
	r := newRig(t)
	r.say(r.group, "same *words*")
	for i := range historyPage {
		r.say(r.group, fmt.Sprint(i))
	}
	one, two := r.say(r.group, "one"), r.say(r.group, "two")
	part := &chat.Part{Markup: "same *words*\n"}
	for i, message := range []chat.Outgoing{
		{Part: part, ReplyTo: one.ID},
		{Part: part, ReplyTo: two.ID},
		{Card: question},
		{Card: &chat.Card{Title: question.Title, Buttons: []chat.Button{{ID: "other", Label: "Approve"}}}},
		{File: &chat.File{Name: "a b.txt", Data: []byte("one")}},
		{File: &chat.File{Name: "a b.txt", Data: []byte("other")}},
	} {
		message.Key, message.Place, message.MaybeSent = fmt.Sprint("key", i), r.group, time.Now().Add(-time.Hour)
		first := r.send(message)
		r.Elapse(time.Hour)
		if id, err := adapt(t, r.Server).Send(r.ctx, message); err != nil || id != first.ID || len(r.Log().All()) != i+1 {
			t.Fatalf("message %d: got %q, %v and the log %+v", i, id, err, r.Log().All())
		}
	}
}

func TestTypingAndDelete(t *testing.T) {
	r := newRig(t)
	thread := r.Thread(r.group, r.ana)
	id := r.send(plain(thread, "draft")).ID
	for _, on := range []bool{true, false} {
		if lasts, err := r.adapter.Working(r.ctx, thread, "", on); err != nil || on && lasts != 10*time.Second {
			t.Errorf("got %s, %v", lasts, err)
		}
		if err := r.adapter.Delete(r.ctx, thread, id); err != nil {
			t.Error(err)
		}
	}
	if all := r.Log().All(); len(all) != 3 || !all[1].Working || all[1].Place != thread || !all[2].Deleted {
		t.Errorf("got %+v", all)
	}
}

// remembering is an inbox with a cursor.
type remembering struct {
	*rig
	since  time.Time
	places []chat.Place
	// For each call of Heard, marks gets its time and committed the number of messages taken in.
	marks     chan time.Time
	committed chan int
}

func (c remembering) Missed(_ context.Context, limit int) (time.Time, []chat.Place, error) {
	return c.since, c.places[:min(limit, len(c.places))], nil
}

func (remembering) Paced() bool { return false }

func (c remembering) Heard(_ context.Context, until time.Time) error {
	c.committed <- len(c.messages)
	c.marks <- until
	return nil
}

// missedInDMs has so many people write while the bot is away.
func missedInDMs(r *rig, people int) remembering {
	c := remembering{r, time.Now().Add(-time.Minute), nil, make(chan time.Time, 100), make(chan int, 100)}
	for i := range people {
		user := r.User(fmt.Sprint("user", i))
		c.places = append(c.places, r.DM(user))
		r.Say(chattest.Speech{From: user, Place: r.DM(user), Text: "missed"})
	}
	return c
}

func TestANewMessageWaitsForNoOtherChannelsGap(t *testing.T) {
	r := newRig(t)
	c := missedInDMs(r, 500)
	var first sync.Once
	r.commit = func(chat.Message) error {
		first.Do(func() { r.say(r.group, "new") })
		return nil
	}
	go r.adapter.Listen(r.ctx, c) //nolint:errcheck // It ends with the test.
	if n := await(r, c.committed); n < len(c.places) {
		t.Fatalf("the cursor moved with %d messages committed", n)
	}
	for range len(c.places) - 1 {
		if await(r, r.messages).Text == "new" {
			return
		}
	}
	t.Error("it came after all that was missed")
}

func TestALostConnectionDoesNotWaitForTheCatchingUp(t *testing.T) {
	r := newRig(t)
	c := missedInDMs(r, 500)
	var first sync.Once
	r.commit = func(chat.Message) error {
		first.Do(r.Disconnect)
		return nil
	}
	if err := r.adapter.Listen(r.ctx, c); len(r.messages) == len(c.places) {
		t.Fatalf("it stayed offline until all was read: %v", err)
	}
	go r.adapter.Listen(r.ctx, c) //nolint:errcheck // It ends with the test.
	if n := await(r, c.committed); n != len(c.places) {
		t.Errorf("the cursor moved with %d messages committed", n)
	}
}

func TestCatchesUpFromTheCursor(t *testing.T) {
	r := newRig(t)
	r.SetHeartbeat(time.Second)
	dm, archived, closed := r.DM(r.ana), r.Thread(r.group, r.ana), r.Group("closed")
	r.say(r.group, "old")
	since := time.Now().Add(time.Millisecond)
	for snowflakeAt(time.Now()) < snowflakeAt(since) {
		time.Sleep(time.Millisecond)
	}
	places := []chat.Place{closed, dm, archived, r.group}
	for _, place := range places {
		r.say(place, "1")
		r.say(place, "2")
	}
	r.Archive(archived)
	r.Kick(closed)
	c := remembering{r, since, places, make(chan time.Time, 100), make(chan int, 100)}
	go r.adapter.Listen(r.ctx, c) //nolint:errcheck // It ends with the test.
	await(r, r.Server.Connected())
	for _, place := range places[1:] {
		r.Say(chattest.Speech{From: r.ben, Place: place, Text: "3"})
	}
	first := await(r, c.marks)
	if n := await(r, c.committed); n < 6 || first.Before(since.Add(-time.Millisecond)) {
		t.Errorf("heard until %s with %d messages committed", first, n)
	}
	heard, keys := map[chat.Place]string{}, map[string]bool{}
	for len(keys) < 9 {
		if m := await(r, r.messages); !keys[m.Key] {
			keys[m.Key], heard[m.Place] = true, heard[m.Place]+m.Text
			if m.Direct != (m.Place == dm) {
				t.Errorf("got %+v", m)
			}
		}
	}
	for _, place := range places[1:] {
		if heard[place] != "123" {
			t.Errorf("heard %q in %+v", heard[place], place)
		}
	}
	if next := await(r, c.marks); !next.After(first) {
		t.Errorf("the cursor went from %s to %s", first, next)
	}
}

func TestAbsentGuildHoldsTheCursorButNotTheDMs(t *testing.T) {
	o := outage{since: 5, places: map[string]uint64{"dm": 1, "team": 2}, owed: map[string]uint64{}}
	o.restart([]guild{{ID: "guild"}}, nil)
	if first := o.take("team"); len(first) != 1 || *first[0].gap != (gap{"team", 5, turn{possible, 2}}) {
		t.Errorf("a live message would follow %+v", first)
	}
	if rest := o.settle(time.Now()); len(rest) != 1 || *rest[0].gap != (gap{"dm", 5, turn{possible, 1}}) {
		t.Errorf("got %+v", rest)
	}
	o.guildBack("guild", nil)
	if rest := o.settle(time.Now()); len(rest) != 1 || rest[0].mark.IsZero() {
		t.Errorf("got %+v", rest)
	}
}
