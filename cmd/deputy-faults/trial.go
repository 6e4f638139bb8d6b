//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"deputy/adapters/chattest"
	"deputy/cmd/internal/finals"
	"deputy/cmd/internal/harness"
	"deputy/core/chat"
	"deputy/storage"
)

// trial is a cluster with the fakes around it, and the people who talk to it.
type trial struct {
	cluster
	platform chattest.Server
	model    *model
	resource *resource
	talks    []*talk
	// limits holds the budgets, by person.
	limits   map[string]int64
	progress io.Writer
	strikes  []strike
	said     atomic.Int64
	// over says that nobody talks any more.
	over atomic.Bool
}

func newTrial(ctx context.Context, o options, progress io.Writer) (*trial, error) {
	t := &trial{cluster: cluster{options: o}, platform: harness.Fakes[o.platform](), model: newModel(), resource: newResource(), limits: map[string]int64{}, progress: progress}
	t.gather()
	err := t.open(ctx, t.config())
	for _, c := range t.talks {
		if err == nil && c.sender != nil {
			err = c.sender.enrol()
		}
	}
	if err != nil {
		return nil, errors.Join(err, t.close())
	}
	return t, nil
}

// gather opens the chats, and gives every fifth a sender. For every ten, one more person has a budget and draws on it from two groups at once.
// The budgets differ, so that they run out at different times of the run.
func (t *trial) gather() {
	const tokensPerMessage = 1500
	byChannel := map[string]*talk{}
	add := func(user chat.User, place chat.Place, thrifty bool) *talk {
		byChannel[place.Channel] = &talk{transcript: transcript{person: user.Name}, number: len(t.talks), platform: t.platform, user: user, place: place, thrifty: thrifty,
			inbox: make(chan chattest.Sent, 1024), ids: map[string]int{}, tasks: map[string]int{}, open: map[int]*chattest.Sent{}, ticking: map[int]role{}}
		t.talks = append(t.talks, byChannel[place.Channel])
		return byChannel[place.Channel]
	}
	for i := range probes + t.chats {
		user := t.platform.User(fmt.Sprint("user", i))
		if c := add(user, t.platform.DM(user), false); i%5 == probes {
			c.sender, c.aside = &sender{cluster: &t.cluster, name: user.Name}, t.platform.Group(user.Name+"aside", user)
			byChannel[c.aside.Channel] = c
		}
	}
	thrifty := (t.chats + 9) / 10
	for i := range thrifty {
		user := t.platform.User(fmt.Sprint("thrifty", i))
		t.limits[user.Name] = int64(5000 + tokensPerMessage*t.messages/t.chats*(i+1)/thrifty)
		add(user, t.platform.Group(user.Name+"a", user), true)
		add(user, t.platform.Group(user.Name+"b", user), true)
	}
	var filter finals.Filter
	t.platform.Log().Watch(func(sent chattest.Sent) {
		if sent, final := filter.Pass(sent); sent.Deleted || final && !sent.Edit && sent.PrivateTo == "" {
			byChannel[sent.Place.Channel].inbox <- sent // No person has a thousand replies unread.
		}
	})
}

// play runs the load and the faults, stops the nodes so that a late repeat is seen too, and returns what happened.
func (t *trial) play(ctx context.Context) (*history, error) {
	h, began := &history{resends: t.platform.Platform() == chat.Telegram, takeover: t.takeover}, time.Now()
	t.introduce(ctx)
	group, playing := errgroup.WithContext(ctx)
	var struck atomic.Bool
	group.Go(func() error {
		defer struck.Store(true)
		return t.strikeAll(playing)
	})
	group.Go(func() error {
		t.load(playing, func() bool { return struck.Load() && t.said.Load() >= int64(t.messages) })
		return nil
	})
	if t.soak != 0 {
		group.Go(func() (err error) {
			h.samples, err = t.watch(playing)
			return err
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	h.took = time.Since(began)
	for _, n := range t.nodes {
		if err := t.stop(ctx, n, syscall.SIGTERM); err != nil {
			return nil, err
		}
		h.deadlocks += n.wire.deadlocks.Load()
	}
	for _, c := range t.talks {
		for len(c.inbox) > 0 {
			c.hear(<-c.inbox)
		}
		h.chats = append(h.chats, c.transcript)
	}
	t.model.Close()
	t.resource.Close()
	h.effects, h.strikes = t.resource.effects, t.strikes
	t.verifyAudit(h)
	return h, t.readAccounts(h)
}

// introduce has everyone speak once before the first fault. Discord acknowledges nothing, and lists no DMs, so a
// gateway can catch up only on those that it knows.
func (t *trial) introduce(ctx context.Context) {
	if t.platform.Platform() != chat.Discord {
		return
	}
	for _, c := range t.talks {
		c.say(ctx, plain)
	}
	for _, c := range t.talks {
		c.listen(ctx, t.patience, false)
	}
}

// load has each person say a burst and wait for its answers, over and over. One who is left without an answer stops.
func (t *trial) load(ctx context.Context, enough func() bool) {
	defer t.over.Store(true)
	pace := rate.NewLimiter(rate.Limit(t.rate), 3)
	var people sync.WaitGroup
	for _, c := range t.talks[probes:] {
		people.Go(func() {
			random := rand.New(rand.NewPCG(t.seed, uint64(c.number)))
			for served := true; served && !enough(); served = c.listen(ctx, t.patience, false) {
				burst := c.burst(random)
				if pace.WaitN(ctx, len(burst)) != nil {
					return
				}
				for _, d := range burst {
					c.say(ctx, d)
				}
				t.said.Add(int64(len(burst)))
			}
			c.listen(ctx, t.patience, true)
		})
	}
	people.Wait()
}

func (t *trial) verifyAudit(h *history) {
	verdict, err := t.ask("audit", "verify")
	h.audit, h.auditFails = string(verdict), err != nil
}

func (t *trial) readAccounts(h *history) error {
	printed, err := t.ask("usage", "--by", "person", "--json")
	var rows []storage.Spending
	if err := errors.Join(err, json.Unmarshal(printed, &rows)); err != nil {
		return fmt.Errorf("deputy usage: %w: %s", err, printed)
	}
	booked := map[string]int64{}
	for _, row := range rows { // The day's row and the month's agree.
		booked[row.Name] = row.Input + row.Output
	}
	t.model.mu.Lock()
	defer t.model.mu.Unlock()
	h.accounts = map[string]account{}
	for _, c := range t.talks {
		name := c.user.Name
		h.accounts[name] = account{t.limits[name], h.accounts[name].served + t.model.served[c.number], booked[name]}
	}
	return nil
}

func (t *trial) close() error {
	err := t.cluster.close()
	t.platform.Close()
	t.model.Close()
	t.resource.Close()
	return err
}
