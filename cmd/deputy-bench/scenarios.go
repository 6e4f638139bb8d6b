package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// sizes says how much work the scenarios do.
type sizes struct {
	// samples, clicks and restarts count the timings behind a percentile, and gap is the pause before each.
	samples, clicks, restarts int
	gap                       time.Duration
	// chats each send messages; crowd is the larger number of chats.
	chats, messages, crowd int
	inFlight               int
	// slowModel answers the crowds, and crashModel those in flight at the crash.
	slowModel, crashModel time.Duration
	// aftermath is how long a gateway has to finish its background work, settling how long it is left alone
	// before it counts as idle, and idle how long it is watched then.
	aftermath, settling, idle time.Duration
	// stored messages are in so many channels, and so many cards are open.
	stored, channels, cards int
	// tries counts the timings of each feature, and slowTries those of one that takes tens of milliseconds. A peer may make 120 requests.
	tries, slowTries int
	// timers are stored timerGap apart, and the first timersWatched are waited for.
	timers, timersWatched int
	timerGap              time.Duration
}

var fullSize = sizes{
	samples: 100, clicks: 20, restarts: 5, gap: 100 * time.Millisecond,
	chats: 200, messages: 10, crowd: 2000, inFlight: 100,
	slowModel: time.Second, crashModel: 2 * time.Second,
	aftermath: 4 * time.Second, settling: 14 * time.Second, idle: 8 * time.Second,
	stored: 1_000_000, channels: 10_000, cards: 100_000, tries: 31, slowTries: 7,
	timers: 100_000, timersWatched: 8, timerGap: 24 * time.Hour / 100_000,
}

// A script starts the rig's gateway, and leaves it with every answer heard.
type script func(context.Context, *rig, sizes) ([]figure, error)

// A scenario has run, or inTurn, which is a script for several rigs that take turns at each timing.
type scenario struct {
	name   string
	reach  reach
	run    script
	inTurn func(context.Context, sizes, ...*rig) (map[*rig][]figure, error)
}

func (s scenario) alone(ctx context.Context, r *rig, size sizes) ([]figure, error) {
	if s.run != nil {
		return s.run(ctx, r, size)
	}
	figures, err := s.inTurn(ctx, size, r)
	return figures[r], err
}

// reach says where a scenario can run. Each includes those before it.
type reach int

const (
	emptyDeputy reach = iota
	storedDeputy
	anyGateway
)

// Those that leave many rows behind come last, since all share one database when it is stocked.
var scenarios = []scenario{
	{name: "idle", reach: anyGateway, run: idle},
	{name: "request", reach: anyGateway, run: firstRequest},
	{name: "latency", reach: anyGateway, inTurn: latency},
	{name: "restart", reach: anyGateway, run: restart},
	{name: "click", reach: storedDeputy, run: click},
	{name: "features", reach: storedDeputy, inTurn: features},
	{name: "throughput", reach: anyGateway, run: throughput},
	{name: "chats", reach: anyGateway, run: func(ctx context.Context, r *rig, s sizes) ([]figure, error) {
		return atOnce(ctx, r, s.chats, s.slowModel)
	}},
	{name: "crowd", reach: anyGateway, run: func(ctx context.Context, r *rig, s sizes) ([]figure, error) {
		return atOnce(ctx, r, s.crowd, s.slowModel)
	}},
	{name: "queue", reach: anyGateway, run: queue},
	{name: "crash", reach: anyGateway, run: crash},
	{name: "timers", reach: storedDeputy, run: timers},
	{name: "cards", reach: emptyDeputy, run: cards},
	{name: "floor", reach: emptyDeputy, run: floor},
}

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// latency runs from a message being posted to its answer arriving, first contact included.
func latency(ctx context.Context, size sizes, rigs ...*rig) (map[*rig][]figure, error) {
	var talks []*talk
	for _, r := range rigs {
		one, err := r.begin(ctx, 1, 1)
		if talks = append(talks, one...); err != nil {
			return nil, err
		}
	}
	times, figures := map[*rig]timings{}, map[*rig][]figure{}
	for range size.samples {
		for _, t := range talks {
			if err := t.rig.pause(ctx, size.gap); err != nil {
				return nil, err
			}
			took, err := t.exchange(ctx)
			if times[t.rig] = append(times[t.rig], took); err != nil {
				return nil, err
			}
		}
	}
	for r, took := range times {
		slices.Sort(took)
		figures[r] = []figure{
			millis("p50", "Added latency in one chat, p50", took.percentile(50)),
			millis("p99", "Added latency in one chat, p99", took.percentile(99)),
		}
	}
	return figures, nil
}

// throughput has each chat send its next message when the last is answered, first contact included.
func throughput(ctx context.Context, r *rig, size sizes) ([]figure, error) {
	talks, err := r.begin(ctx, size.chats, 1)
	if err != nil {
		return nil, err
	}
	cpu, took, err := r.meter(func() (time.Duration, error) {
		took, err := together(ctx, talks, size.messages, 1)
		if err != nil {
			return 0, err
		}
		// What follows a reply in the background, such as its episode, is part of its cost.
		return took, r.pause(ctx, size.aftermath)
	})
	if err != nil {
		return nil, err
	}
	count := float64(size.chats * size.messages)
	rate := figure{"rate", fmt.Sprintf("Messages answered, %d chats x %d", size.chats, size.messages), count / took.Seconds(), "/s"}
	return append([]figure{rate}, cpu.figures("cpu", "CPU per answered message", 1000/count, "ms")...), nil
}

func atOnce(ctx context.Context, r *rig, chats int, delay time.Duration) ([]figure, error) {
	r.model.delay.Store(int64(delay))
	talks, err := r.begin(ctx, chats, 1)
	if err != nil {
		return nil, err
	}
	took, err := together(ctx, talks, 1, 1)
	return []figure{seconds("last_answer", fmt.Sprintf("%d chats at once, %s model", chats, delay), took)}, err
}

func queue(ctx context.Context, r *rig, size sizes) ([]figure, error) {
	talks, err := r.begin(ctx, size.chats, size.messages)
	if err != nil {
		return nil, err
	}
	took, err := together(ctx, talks, 1, size.messages)
	return []figure{seconds("last_answer", fmt.Sprintf("%d messages queued at once, answered in order", size.chats*size.messages), took)}, err
}

// greet starts the gateway, and has it answer one "hi".
func greet(ctx context.Context, r *rig) error {
	talks, err := r.begin(ctx, 1, 1)
	if err != nil {
		return err
	}
	talks[0].say("hi")
	_, err = talks[0].hear(ctx)
	return err
}

func firstRequest(ctx context.Context, r *rig, _ sizes) ([]figure, error) {
	err := greet(ctx, r)
	return []figure{{"body", `Whole first request for "hi"`, float64(r.model.firstBytes.Load()), "bytes"}}, err
}

// idle watches a gateway that has answered one message and has then been left alone.
func idle(ctx context.Context, r *rig, size sizes) ([]figure, error) {
	if err := greet(ctx, r); err != nil {
		return nil, err
	}
	if err := r.pause(ctx, size.settling); err != nil {
		return nil, err
	}
	cpu, took, err := r.meter(func() (time.Duration, error) { return size.idle, r.pause(ctx, size.idle) })
	if err != nil {
		return nil, err
	}
	memory, err := r.memory()
	return append(memory.figures("memory", "Idle memory (PSS)", 1.0/(1<<20), "MiB"),
		cpu.figures("cpu", "Idle CPU", 100/took.Seconds(), "% of a core")...), err
}
