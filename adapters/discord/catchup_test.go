package discord

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"deputy/core/chat"
)

type paced struct{ remembering }

func (paced) Paced() bool { return true }

func TestCatchingUpAndSendingTogetherKeepToTheGlobalLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	c := missedInDMs(r, 30)
	r.EnforceGlobalLimit()
	go r.adapter.Listen(r.ctx, paced{c}) //nolint:errcheck // It ends with the test.
	await(r, r.connections)
	for sends, n := rate.NewLimiter(30, 1), 0; n < 45 && sends.Wait(r.ctx) == nil; n++ {
		r.send(plain(r.group, "an answer"))
	}
	if n := await(r, c.committed); n != len(c.places) || r.Invalid() != 0 {
		t.Errorf("%d messages were committed, and %d requests refused", n, r.Invalid())
	}
}

func TestCatchingUpSlowsDownAfterInvalidRequestsEvenWithoutPacing(t *testing.T) {
	t.Parallel()
	const closed, burst, every = 30, 5, 50 * time.Millisecond
	r := newRig(t)
	c := missedInDMs(r, 0)
	for i := range closed {
		group := r.Group(fmt.Sprint("closed", i), r.ana)
		r.say(group, "unseen")
		r.Kick(group)
		c.places = append(c.places, group)
	}
	began := time.Now()
	r.adapter.rest.allowance.invalid = rate.NewLimiter(rate.Every(every), burst)
	go r.adapter.Listen(r.ctx, c) //nolint:errcheck // It ends with the test.
	await(r, c.marks)
	if allowed := burst + maxReaders + int(time.Since(began)/every); r.Invalid() != closed || closed > allowed {
		t.Errorf("%d invalid requests, where %d were allowed", r.Invalid(), allowed)
	}
}

func TestOnlyItsOwnChannelWaitsForAGap(t *testing.T) {
	r := newRig(t)
	c := missedInDMs(r, 0)
	slow := r.DM(r.ana)
	c.places = append(c.places, slow)
	r.say(slow, "missed")
	release := r.HoldHistory(slow.Channel)
	go r.adapter.Listen(r.ctx, c) //nolint:errcheck // It ends with the test.
	await(r, r.connections)
	r.say(slow, "behind")
	r.say(r.group, "elsewhere")
	r.hear("elsewhere")
	if len(c.marks) > 0 {
		t.Error("the cursor passed the gap")
	}
	release()
	r.hear("missed")
	r.hear("behind")
}

func TestGapsAreReadInTheOrderOfNeed(t *testing.T) {
	o := outage{since: 5, owed: map[string]uint64{}, places: map[string]uint64{"busy dm": 1, "older": 2, "quiet dm": 3, "newer": 4, "awaited dm": 5, "idle": 6}}
	o.restart([]guild{{ID: "guild"}}, []string{"forgotten dm"})
	arrivals := o.guildBack("guild", []channel{
		{ID: "unserved", LastMessageID: "9"}, {ID: "older", LastMessageID: "6"}, {ID: "newer", LastMessageID: "8"}, {ID: "idle", LastMessageID: "5"},
		{ID: "new thread", Type: 11, ParentID: "idle", LastMessageID: "7"},
	})
	g := gaps{open: map[string]*hole{}}
	for _, a := range append(arrivals, o.settle(time.Time{})...) {
		g.add(*a.gap)
	}
	g.hold(arrival{message: &message{ChannelID: "awaited dm"}})
	var got []string
	for h := g.claim(); h != nil; h = g.claim() {
		got = append(got, h.channel)
	}
	if want := []string{"awaited dm", "newer", "new thread", "older", "busy dm", "quiet dm", "forgotten dm", "unserved"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPageFromBeforeASecondOutageDoesNotCloseItsGap(t *testing.T) {
	r := newRig(t)
	l, g := &listener{Adapter: r.adapter, inbox: r, work: r.ctx}, &r.adapter.backlog.gaps
	g.add(gap{channel: "dm", after: 5})
	stale := find{hole: g.claim()}
	g.hold(arrival{message: &message{ChannelID: "dm"}, change: chat.Edited})
	g.add(gap{channel: "dm", after: 9})
	if err := l.fill(stale); err != nil {
		t.Fatal(err)
	}
	if h := g.claim(); h == nil || h.after != 5 || len(h.behind) != 1 {
		t.Errorf("what is left is %+v", h)
	}
}

func TestGapsAreReadWhileACommitIsSlow(t *testing.T) {
	r := newRig(t)
	c := missedInDMs(r, 20)
	release := make(chan struct{})
	defer close(release)
	r.commit = func(chat.Message) error {
		<-release
		return nil
	}
	go r.adapter.Listen(r.ctx, c) //nolint:errcheck // It ends with the test.
	// A DM becomes known as its gap is read, for which there is no signal.
	for len(r.adapter.directory.directChannels()) < len(c.places) {
		await(r, time.After(time.Millisecond))
	}
}
