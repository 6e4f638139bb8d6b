//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"time"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
	"deputy/storage"
)

// A fault returns once what it broke is there again, or has only been set in motion. Either way the next may find its traces.
type fault struct {
	name string
	// severs says that it ends processes or connections.
	severs bool
	strike func(*trial, context.Context, *rand.Rand) (takeover time.Duration, err error)
}

var faults = []fault{
	{"kill", true, (*trial).kill},
	{"freeze", true, (*trial).freeze},
	{"kill-any", true, untimed((*trial).killAny)},
	{"rolling-restart", true, untimed((*trial).roll)},
	{"postgres-restart", true, postgresEndedBy(syscall.SIGINT)},
	{"postgres-crash", true, postgresEndedBy(syscall.SIGQUIT)},
	{"cut", true, untimed((*trial).cut)},
	{"model-429", false, modelFails(http.StatusTooManyRequests, time.Second)},
	{"model-500", false, modelFails(http.StatusInternalServerError, 0)},
	{"model-half", false, spoiling(func(_ context.Context, r openaitest.Reply) openaitest.Reply {
		return openaitest.Reply{Text: r.Text[:len(r.Text)/2] + " and", Cut: true}
	})},
	{"model-silent", false, spoiling(silence)},
	{"platform-429", false, untimed((*trial).throttle)},
	{"redelivery", false, untimed((*trial).redeliver)},
}

// schedule deals shuffled rounds of all the faults, so that a short run has each of them too.
func schedule(o options) (all []fault) {
	random := rand.New(rand.NewPCG(o.seed, 0))
	round := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.severs && o.soak != 0 })
	for len(all) < o.faults {
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		all = append(all, round...)
	}
	return all[:o.faults]
}

func untimed(strike func(*trial, context.Context, *rand.Rand) error) func(*trial, context.Context, *rand.Rand) (time.Duration, error) {
	return func(t *trial, ctx context.Context, random *rand.Rand) (time.Duration, error) {
		return 0, strike(t, ctx, random)
	}
}

func postgresEndedBy(signal syscall.Signal) func(*trial, context.Context, *rand.Rand) (time.Duration, error) {
	return untimed(func(t *trial, ctx context.Context, _ *rand.Rand) error { return t.restartPostgres(ctx, signal) })
}

func spoiling(how mishap) func(*trial, context.Context, *rand.Rand) (time.Duration, error) {
	return untimed(func(t *trial, _ context.Context, random *rand.Rand) error {
		t.model.spoil(1+random.IntN(1+t.chats/4), how)
		return nil
	})
}

func modelFails(status int, retryAfter time.Duration) func(*trial, context.Context, *rand.Rand) (time.Duration, error) {
	return spoiling(func(context.Context, openaitest.Reply) openaitest.Reply {
		return openaitest.Reply{Status: status, RetryAfter: retryAfter}
	})
}

// The first chats are not part of the load. They find the node that is at work, and time its takeover.
const (
	hangingChat = iota
	stallingChat
	newChat
	probes
)

// takeOver signals the node that is at work, with a change and a request to the model under way. It returns once
// another node has answered both that request and a message said after the signal, and says how long that took.
func (t *trial) takeOver(ctx context.Context, signal syscall.Signal) (victim *node, took time.Duration, err error) {
	release, err := t.hangAChange(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer close(release)
	for len(t.model.stalled) > 0 {
		<-t.model.stalled
	}
	t.talks[stallingChat].say(ctx, stall)
	name, err := await(ctx, t.patience, "a request to reach the model", t.model.stalled)
	if err != nil {
		return nil, 0, err
	}
	victim = t.nodes[slices.IndexFunc(t.nodes, func(n *node) bool { return n.name == name })]
	began := time.Now()
	if err := victim.signal(signal); err != nil {
		return nil, 0, err
	}
	if t.platform.Platform() == chat.Slack {
		t.platform.Disconnect() // The fake would go on dealing events to a frozen node's socket for ever.
	}
	t.talks[newChat].say(ctx, plain)
	for _, probe := range t.talks[stallingChat:probes] {
		probe.listen(ctx, t.patience, false)
	}
	return victim, time.Since(began), nil
}

// hangAChange returns once the resource holds a change. The last fault may yet end one before it is sent, so then it asks again.
func (t *trial) hangAChange(ctx context.Context) (release chan struct{}, err error) {
	for probe, deadline := t.talks[hangingChat], time.After(t.patience); ; {
		if len(probe.open) == 0 {
			probe.say(ctx, hang)
		}
		select {
		case release := <-t.resource.hung:
			return release, nil
		case sent := <-probe.inbox:
			probe.hear(sent)
		case <-deadline:
			return nil, errors.New("no change reached the resource")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (t *trial) kill(ctx context.Context, _ *rand.Rand) (time.Duration, error) {
	victim, took, err := t.takeOver(ctx, syscall.SIGKILL)
	if err != nil {
		return 0, err
	}
	t.talks[hangingChat].listen(ctx, t.patience, false)
	<-victim.exited
	return took, t.start(ctx, victim)
}

// pastAClaim is longer than a frozen node keeps its lanes.
const pastAClaim = 8 * time.Second

// freeze lets the node go on, with all that it had in hand, only after its claims have passed to others.
func (t *trial) freeze(ctx context.Context, _ *rand.Rand) (time.Duration, error) {
	victim, took, err := t.takeOver(ctx, syscall.SIGSTOP)
	if err != nil {
		return 0, err
	}
	storage.Pause(ctx, pastAClaim-took)
	err = victim.signal(syscall.SIGCONT)
	t.talks[hangingChat].listen(ctx, t.patience, false)
	return took, err
}

// killAny may find a node that only fires timers, leads the jobs or resumes another's runs.
func (t *trial) killAny(ctx context.Context, random *rand.Rand) error {
	return t.restart(ctx, t.nodes[random.IntN(len(t.nodes))], syscall.SIGKILL)
}

func (t *trial) roll(ctx context.Context, random *rand.Rand) error {
	for _, i := range random.Perm(len(t.nodes)) {
		if err := t.restart(ctx, t.nodes[i], syscall.SIGTERM); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) restart(ctx context.Context, n *node, signal syscall.Signal) error {
	if err := t.stop(ctx, n, signal); err != nil {
		return err
	}
	return t.start(ctx, n)
}

// cut breaks the platform's connections, and every node's to the database.
func (t *trial) cut(context.Context, *rand.Rand) error {
	for _, n := range t.nodes {
		n.wire.cut()
	}
	t.platform.Disconnect()
	return nil
}

func (t *trial) throttle(ctx context.Context, random *rand.Rand) error {
	for range 1 + random.IntN(20) {
		t.platform.RateLimit(time.Second)
		storage.Pause(ctx, 20*time.Millisecond)
	}
	return nil
}

func (t *trial) redeliver(_ context.Context, random *rand.Rand) error {
	for range 1 + t.chats/4 {
		if again := t.talks[random.IntN(len(t.talks))].again.Load(); again != nil {
			(*again)()
		}
	}
	return nil
}

// clock is how the times of faults and breaches are printed.
const clock = "15:04:05.000"

// strikeAll spreads the schedule evenly over the messages. A fault that is behind follows the last after a short, seeded pause.
func (t *trial) strikeAll(ctx context.Context) error {
	for i, f := range schedule(t.options) {
		random := rand.New(rand.NewPCG(t.seed, uint64(1<<32+i)))
		storage.Pause(ctx, time.Duration(random.IntN(500))*time.Millisecond)
		for t.said.Load() < int64((i+1)*t.messages/(t.faults+1)) && !t.over.Load() && storage.Pause(ctx, 10*time.Millisecond) {
			continue
		}
		s := strike{name: f.name, severs: f.severs, began: time.Now()}
		fmt.Fprintf(t.progress, "%s fault %d after %d messages: %s\n", s.began.Format(clock), i+1, t.said.Load(), f.name)
		var err error
		if s.takeover, err = f.strike(t, ctx, random); errors.Join(err, ctx.Err()) != nil {
			return fmt.Errorf("fault %d (%s): %w", i+1, f.name, errors.Join(err, ctx.Err()))
		}
		s.ended = time.Now()
		t.strikes = append(t.strikes, s)
	}
	return nil
}
