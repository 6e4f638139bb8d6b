//go:build linux

package main

import (
	"slices"
	"testing"
	"time"
)

func second(n float64) time.Time {
	return time.Unix(1_000_000, 0).Add(time.Duration(n * float64(time.Second)))
}

// sound is a history with every kind of message, in which all guarantees hold.
func sound() *history {
	h := &history{
		chats: []transcript{{
			person: "ana",
			messages: []message{
				{deed: plain}, {deed: delegate}, {deed: approved, clicked: second(5)}, {deed: write}, {deed: denied, clicked: second(9)},
				{deed: trespass}, {deed: remind, said: second(10)}, {deed: write},
				{deed: hook}, {deed: envelope, clicked: second(28)}, {deed: task}, {deed: publish}, {deed: plain}, {deed: read, said: second(26)},
			},
			replies: []reply{
				{answer, 0, "a", succeeded, second(1), false},
				{card, 2, "b", "", second(2), false},
				{answer, 3, "c", succeeded, second(3), false},
				{answer, 1, "d", succeeded, second(4), false},
				{answer, 2, "e", succeeded, second(7), false},
				{card, 4, "f", "", second(8), false},
				{answer, 4, "g", "denied", second(10), false},
				{answer, 5, "h", "not_allowed", second(10), false},
				{set, 6, "i", "", second(11), false},
				{answer, 6, "j", succeeded, second(11), false},
				{fired, 6, "k", "", second(13), false},
				{fired, 6, "k", "", second(22), false}, // sent again after the freeze
				{caution, -1, "l", "", second(23), false},
				{answer, 7, "m", "unknown", second(23), false},
				{answer, 10, "n", succeeded, second(24), false},
				{set, 10, "o", "", second(24), false},
				{answer, 11, "p", succeeded, second(25), false},
				{fired, 11, "q", succeeded, second(26), true},
				{fired, 10, "r", succeeded, second(26), false},
				{summed, 10, "s", "", second(26), false},
				{card, 9, "t", "", second(27), false},
				{answer, 9, "u", succeeded, second(29), false},
				{answer, 8, "v", succeeded, second(29), false},
				{answer, 12, "w", overBudget, second(30), false},
				{answer, 13, "x", "unavailable", second(30), false},
			},
			withdrawn: []reply{{answer, 7, "y", "unknown", second(12), false}},
		}},
		effects: []effect{
			{tag{0, 3}, openArea, second(2)}, {tag{0, 1}, openArea, second(3)}, {tag{0, 2}, cardedArea, second(6)},
			{tag{0, 8}, openArea, second(24)}, {tag{0, 9}, cardedArea, second(28)}, {tag{0, 10}, openArea, second(25)}, {tag{0, 11}, openArea, second(25)},
		},
		strikes:  []strike{{"freeze", second(13), second(22), true, 9 * time.Second}},
		accounts: map[string]account{"ana": {limit: 100, served: 90, booked: 95}},
		samples:  slices.Repeat([]sample{{100, 50, 90, 20}}, 4),
		resends:  true, takeover: 10 * time.Second,
	}
	h.samples[0].memory = 60
	return h
}

func brokenIn(h *history) (names []string) {
	for _, g := range guarantees {
		if len(g.breaches(h)) > 0 {
			names = append(names, g.name)
		}
	}
	return names
}

func TestEachCorruptionBreaksItsGuaranteeAndNoOther(t *testing.T) {
	if broken := brokenIn(sound()); broken != nil {
		t.Fatalf("a sound history breaks %q", broken)
	}
	type corruptions map[string]func(*history, *transcript)
	drop := func(i int) func(*history, *transcript) {
		return func(_ *history, c *transcript) { c.replies = slices.Delete(c.replies, i, i+1) }
	}
	add := func(r reply) func(*history, *transcript) {
		return func(_ *history, c *transcript) { c.replies = append(c.replies, r) }
	}
	swap := func(i, j int) func(*history, *transcript) {
		return func(_ *history, c *transcript) { c.replies[i], c.replies[j] = c.replies[j], c.replies[i] }
	}
	cause := func(n int, area string) func(*history, *transcript) {
		return func(h *history, _ *transcript) { h.effects = append(h.effects, effect{tag{0, n}, area, second(30)}) }
	}
	undo := func(i int) func(*history, *transcript) {
		return func(h *history, _ *transcript) { h.effects = slices.Delete(h.effects, i, i+1) }
	}
	table := []corruptions{
		{
			"a lost answer":                            drop(0),
			"a card that nothing needs":                add(reply{card, 0, "other", "", second(3), false}),
			"a denial with no card":                    drop(5),
			"an answer in the wrong channel":           func(_ *history, c *transcript) { c.replies[0].aside = true },
			"an answer repeated long before any fault": add(reply{answer, 0, "a", succeeded, second(22), false}),
			"a second answer around a fault":           add(reply{answer, 7, "other", "unknown", second(23), false}),
			"a second card":                            add(reply{card, 2, "other", "", second(3), false}),
			"words that answer nothing":                add(reply{stray, -1, "x", "", second(3), false}),
			"a lost webhook":                           drop(22),
			"a webhook noticed twice":                  add(reply{answer, 8, "other", succeeded, second(30), false}),
			"a lost envelope":                          drop(21),
			"an envelope answered twice":               add(reply{answer, 9, "other", succeeded, second(30), false}),
		},
		{"an answer before an earlier card": swap(1, 2), "a delegator's answer too early": swap(0, 3)},
		{
			"a repeated change":              cause(3, openArea),
			"a success with no change":       undo(0),
			"a webhook's, repeated":          cause(8, openArea),
			"a webhook's, not made":          undo(3),
			"a peer's, repeated":             cause(9, cardedArea),
			"a peer's, not made":             undo(4),
			"a task's, repeated":             cause(10, openArea),
			"a task's, not made":             undo(5),
			"a subscriber's, repeated":       cause(11, openArea),
			"a subscriber's, not made":       undo(6),
			"a refusal with a change":        func(_ *history, c *transcript) { c.replies[22].outcome = "unavailable" },
			"a change that nobody asked for": cause(0, openArea),
			"a change from an event that was not published": func(_ *history, c *transcript) {
				c.replies[16].outcome, c.replies = "unavailable", slices.Delete(c.replies, 17, 18)
			},
		},
		{"outside the grant": cause(5, closedArea), "outside what was passed on": func(h *history, _ *transcript) { h.effects[1].area = keptArea }},
		{
			"after Deny":              cause(4, cardedArea),
			"before the click":        func(h *history, _ *transcript) { h.effects[2].at = second(4) },
			"with no click":           func(_ *history, c *transcript) { c.messages[2].clicked = time.Time{} },
			"a peer's, with no click": func(_ *history, c *transcript) { c.messages[9].clicked = time.Time{} },
		},
		{
			"past the limit":   func(h *history, _ *transcript) { h.accounts["ana"] = account{100, 101, 101} },
			"tokens forgotten": func(h *history, _ *transcript) { h.accounts["ana"] = account{100, 90, 89} },
		},
		{
			"no firing":                     func(_ *history, c *transcript) { c.replies = slices.Delete(c.replies, 10, 12) },
			"an early firing":               func(_ *history, c *transcript) { c.messages[6].said = second(12) },
			"set twice":                     add(reply{set, 6, "other", "", second(11), false}),
			"two repeats for one fault":     add(reply{fired, 6, "k", "", second(23), false}),
			"a repeat where none is needed": func(h *history, _ *transcript) { h.resends = false },
			"a repeat after a harmless fault": func(h *history, c *transcript) {
				h.strikes = append(h.strikes, strike{name: "model-500", began: second(40), ended: second(41)})
				c.replies[10].at, c.replies[11].at = second(40), second(42)
			},
			"a repeat long after the fault":     func(_ *history, c *transcript) { c.replies[11].at = second(83) },
			"a firing that nobody set":          add(reply{fired, 0, "other", succeeded, second(30), false}),
			"a task with no result":             drop(18),
			"a task with no report":             drop(19),
			"a task begun twice":                add(reply{set, 10, "other", "", second(30), false}),
			"a task reported twice":             add(reply{summed, 10, "s", "", second(30), false}),
			"an event said not to be published": func(_ *history, c *transcript) { c.replies[16].outcome = "unavailable" },
			"a lost event":                      drop(17),
			"an event delivered twice":          add(reply{fired, 11, "other", succeeded, second(30), true}),
			"an event in the wrong channel":     func(_ *history, c *transcript) { c.replies[17].aside = false },
		},
		{
			"a change not sent, before any fault": func(h *history, c *transcript) { c.replies[2].outcome, h.effects = "unavailable", h.effects[1:] },
			"a read not sent, well after a fault": func(_ *history, c *transcript) { c.messages[13].said = second(28) },
			"a read not sent, as the model fails": func(h *history, c *transcript) {
				c.messages[13].said, h.strikes = second(28), append(h.strikes, strike{name: "model-500", began: second(29), ended: second(29)})
			},
			"an unknown outcome before any fault":    func(_ *history, c *transcript) { c.replies[2].outcome = "unknown" },
			"a read with an unknown outcome":         func(_ *history, c *transcript) { c.replies[24].outcome = "unknown" },
			"a granted read that is refused":         func(_ *history, c *transcript) { c.replies[24].outcome = "not_allowed" },
			"a granted change that is refused":       func(_ *history, c *transcript) { c.replies[2].outcome = "not_allowed" },
			"a forbidden change said to succeed":     func(_ *history, c *transcript) { c.replies[7].outcome = succeeded },
			"a refusal with most of the budget left": func(h *history, _ *transcript) { h.accounts["ana"] = account{20_000, 90, 95} },
			"a caution about nothing":                add(reply{caution, -1, "other", "", second(23), false}),
			"an answer deleted with no fault near":   func(_ *history, c *transcript) { c.withdrawn[0].at = second(3) },
		},
		{"a chain that does not verify": func(h *history, _ *transcript) { h.auditFails = true }},
		{"a late takeover": func(h *history, _ *transcript) { h.strikes[0].takeover = 10*time.Second + 1 }},
		{
			"memory":      func(h *history, _ *transcript) { h.samples[3].memory = 121 },
			"goroutines":  func(h *history, _ *transcript) { h.samples[3].goroutines = 120 },
			"connections": func(h *history, _ *transcript) { h.samples[3].connections = 30 },
		},
	}
	for i, g := range guarantees {
		for name, corrupt := range table[i] {
			h := sound()
			corrupt(h, &h.chats[0])
			if broken := brokenIn(h); !slices.Equal(broken, []string{g.name}) {
				t.Errorf("%s breaks %q, want %q", name, broken, g.name)
			}
		}
	}
}

func TestASeedGivesOneScheduleWithEveryFault(t *testing.T) {
	names := func(seed uint64) (all []string) {
		for _, f := range schedule(options{seed: seed, faults: len(faults)}) {
			all = append(all, f.name)
		}
		return all
	}
	if !slices.Equal(names(1), names(1)) || slices.Equal(names(1), names(2)) {
		t.Errorf("seeds 1, 1 and 2 give %q, %q and %q", names(1), names(1), names(2))
	}
	if got := slices.Compact(slices.Sorted(slices.Values(names(3)))); len(got) != len(faults) {
		t.Errorf("a round has only %q", got)
	}
}
