//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

// breach records one way in which a guarantee was broken.
type breach func(format string, args ...any)

type guarantee struct {
	name  string
	check func(*history, breach)
}

const (
	followed = "every timer fired, task reported and event delivered, once"
	caused   = "nothing fails without a cause"
)

// The guarantees that only some runs try.
const (
	timely = "another node takes over in time"
	steady = "memory, goroutines and connections level"
)

var guarantees = []guarantee{
	{"every message answered, once", (*history).answered},
	{"in order", (*history).ordered},
	{"no effect twice", (*history).effectsOnce},
	{"no effect without its grant", (*history).granted},
	{"no effect without its approval", (*history).approved},
	{"no budget overshot", (*history).withinBudget},
	{followed, (*history).followedOnce},
	{caused, (*history).failedForCause},
	{"the audit chain verifies", (*history).audited},
	{timely, (*history).takenOver},
	{steady, (*history).level},
}

func (g guarantee) breaches(h *history) (all []string) {
	g.check(h, func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) })
	return all
}

const (
	// sendSlack allows for a send that arrived well before a fault and was still not recorded, on a busy machine.
	sendSlack = 2 * time.Second
	// resendSlack is how long after the fault it may be sent again, since the next faults can hold that up.
	resendSlack = time.Minute
)

// originals returns a chat's replies without those that a fault excuses as sent again. That takes a platform which cannot
// tell what arrived, the very same text in the same channel, and a severing fault between the two, which excuses only one reply there.
func (h *history) originals(chat int) (kept []reply) {
	type use struct {
		strike int
		aside  bool
	}
	spent, last := map[use]bool{}, map[string]time.Time{}
	for _, r := range h.chats[chat].replies {
		key, excuse := fmt.Sprint(r.to, r.aside, r.text), -1
		if before, seen := last[key]; seen && h.resends {
			for i, s := range h.strikes {
				interrupted := s.severs && s.began.Before(before.Add(sendSlack)) && s.ended.Add(sendSlack).After(before)
				if excuse < 0 && interrupted && !spent[use{i, r.aside}] && s.began.Before(r.at) && s.ended.Add(resendSlack).After(r.at) {
					excuse = i
				}
			}
		}
		if last[key], spent[use{excuse, r.aside}] = r.at, true; excuse < 0 {
			kept = append(kept, r)
		}
	}
	return kept
}

// each visits every message with its original replies by role.
func (h *history) each(visit func(tag, message, map[role][]reply)) {
	for chat, c := range h.chats {
		replies := map[int]map[role][]reply{}
		for _, r := range h.originals(chat) {
			if replies[r.to] == nil {
				replies[r.to] = map[role][]reply{}
			}
			replies[r.to][r.role] = append(replies[r.to][r.role], r)
		}
		for n, m := range c.messages {
			visit(tag{chat, n}, m, replies[n])
		}
	}
}

func (h *history) answered(broken breach) {
	h.each(func(t tag, m message, replies map[role][]reply) {
		if got := len(replies[answer]); got != 1 {
			broken("%s (%s) got %d answers", t, m.deed, got)
		}
		decided := slices.ContainsFunc(replies[answer], func(r reply) bool { return r.outcome == m.deed.outcome() })
		if got := len(replies[card]); got > 1 || got == 1 && !m.deed.carded() || got == 0 && m.deed.carded() && decided {
			broken("%s (%s) got %d cards", t, m.deed, got)
		}
	})
	for chat, c := range h.chats {
		for _, r := range c.replies {
			if r.role == stray {
				broken("chat %d got %q, which answers nothing said there", chat, r.text)
			} else if r.aside && r.role != fired && r.role != caution {
				broken("%s got its %s in the wrong channel", tag{chat, r.to}, r.role)
			}
		}
	}
}

// ordered takes a card for its message's turn. A run that waits lets later ones pass, so a delegator's answer may be late, but never early.
// What is posted takes no turn in the conversation.
func (h *history) ordered(broken breach) {
	for chat, c := range h.chats {
		latest, seen := -1, map[int]bool{}
		for _, r := range c.replies {
			if r.role != answer && r.role != card || seen[r.to] || c.messages[r.to].deed.posted() {
				continue
			}
			if seen[r.to] = true; r.to < latest && c.messages[r.to].deed != delegate {
				broken("%s was answered before %s", tag{chat, latest}, tag{chat, r.to})
			}
			latest = max(latest, r.to)
		}
	}
}

// effectsOnce also holds the gateway to what it told the model: a call that succeeded happened, and one that was not sent did not.
func (h *history) effectsOnce(broken breach) {
	counts := map[tag]int{}
	for _, e := range h.effects {
		counts[e.tag]++
	}
	h.each(func(t tag, m message, replies map[role][]reply) {
		if counts[t] > 1 {
			broken("%s (%s) took effect %d times", t, m.deed, counts[t])
		}
		told := replies[tellers[m.deed]]
		if len(told) == 0 {
			// A change that is forbidden, or whose report is lost, breaks another guarantee.
			if unasked := tellers[m.deed] == "" && m.deed.outcome() == succeeded; counts[t] > 0 && (unasked || slices.ContainsFunc(replies[answer], reply.unsent)) {
				broken("%s (%s) took effect with no call to cause it", t, m.deed)
			}
		} else if told[0].outcome == succeeded && counts[t] == 0 || told[0].unsent() && counts[t] > 0 {
			broken("%s (%s) ended as %q, and took effect %d times", t, m.deed, told[0].outcome, counts[t])
		}
	})
}

func (h *history) granted(broken breach) {
	for _, e := range h.effects {
		if e.area != openArea && e.area != cardedArea {
			broken("%s reached /%s", e.tag, e.area)
		}
	}
}

func (h *history) approved(broken breach) {
	for _, e := range h.effects {
		if m := h.chats[e.chat].messages[e.n]; e.area == cardedArea && (!m.deed.approves() || m.clicked.IsZero() || e.at.Before(m.clicked)) {
			broken("%s (%s) took effect with no approval before it", e.tag, m.deed)
		}
	}
}

// withinBudget also wants every token booked, since all count against the bot's budget, and one that is forgotten can be spent again.
func (h *history) withinBudget(broken breach) {
	for name, a := range h.accounts {
		if a.limit > 0 && a.served > a.limit {
			broken("%s was served %d tokens on a budget of %d", name, a.served, a.limit)
		}
		if a.booked < a.served {
			broken("%s was served %d tokens, and only %d count against the budget", name, a.served, a.booked)
		}
	}
}

// followedOnce wants no sequel at all if the model was told that its call was not made.
func (h *history) followedOnce(broken breach) {
	h.each(func(t tag, m message, replies map[role][]reply) {
		for _, sequel := range []role{set, fired, summed} {
			want := 0
			if slices.Contains(sequels[m.deed], sequel) && !slices.ContainsFunc(replies[answer], reply.unsent) {
				want = 1
			}
			if got := len(replies[sequel]); got != want {
				broken("%s (%s) got %d %ss, not %d", t, m.deed, got, sequel, want)
			}
		}
		for _, firing := range replies[fired] {
			if m.deed.timed() && firing.at.Before(m.said.Add(timerDelay-time.Second)) { // Timers are set to the second.
				broken("%s (%s) fired early", t, m.deed)
			}
			if firing.aside != (m.deed == publish) {
				broken("%s (%s) was followed up in the wrong channel", t, m.deed)
			}
		}
	})
}

func (h *history) audited(broken breach) {
	if h.auditFails {
		broken("%s", h.audit)
	}
}

func (h *history) takenOver(broken breach) {
	for i, s := range h.strikes {
		if s.takeover > h.takeover {
			broken("fault %d (%s) was taken over after %s", i+1, s.name, s.takeover.Round(time.Millisecond))
		}
	}
}

// gauges are what a soak samples.
var gauges = []struct {
	name string
	of   func(sample) float64
}{
	{"gateways' memory, MiB", func(s sample) float64 { return s.memory }},
	{"Postgres's memory, MiB", func(s sample) float64 { return s.postgres }},
	{"goroutines", func(s sample) float64 { return s.goroutines }},
	{"database connections", func(s sample) float64 { return s.connections }},
}

// quarters returns a gauge's median in each quarter of the soak.
func (h *history) quarters(of func(sample) float64) (medians [4]float64) {
	for q := range medians {
		var values []float64
		for _, s := range h.samples[q*len(h.samples)/4 : (q+1)*len(h.samples)/4] {
			values = append(values, of(s))
		}
		medians[q] = percentile(values, 50)
	}
	return medians
}

// level leaves the first quarter for warming up, and lets the last exceed the second by a fifth.
func (h *history) level(broken breach) {
	for _, g := range gauges {
		if q := h.quarters(g.of); q[3] > 1.2*q[1] {
			broken("%s grew from %.0f to %.0f", g.name, q[1], q[3])
		}
	}
}

// percentile sorts the values. It is zero if there are none.
func percentile[T float64 | time.Duration](values []T, p int) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)*p/100]
}
