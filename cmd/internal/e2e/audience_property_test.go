package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// A venue is a channel of the test's world. Each has ana in it, or is the DM of its one speaker.
type venue struct {
	place    chat.Place
	bot      string
	speakers []chat.User
	// direct is set for a DM, and tickets where that resource is granted.
	direct, tickets bool
}

// A canary is an entry's unique word, with all that the test knows of who may see it.
type canary struct {
	origin *venue
	// kind is where it is kept: channel, profile, said (either of those), task, global, tickets, sent (to the venue to) or proposed (nowhere).
	kind string
	to   *venue
	act  int
}

// An act is one message, with the calls that the model answers it with.
type act struct {
	at     *venue
	calls  [][]openaitest.Call
	lender *venue
}

// world keeps its own account of audiences, and holds every model request against it.
type world struct {
	*rig
	random *rand.Rand
	venues []*venue

	mu       sync.Mutex
	acts     []*act
	canaries []*canary
	// linked is set while the first two DMs are one person's.
	linked bool
	// travelled counts, by kind, the entries that rightly reached a run away from their origin.
	travelled map[string]int
	extracted chan struct{}
}

var canaryWord, actWord = regexp.MustCompile(`canary(\d+)x`), regexp.MustCompile(`act(\d+)x`)

func numbersIn(form *regexp.Regexp, text string) (all []int) {
	for _, match := range form.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		all = append(all, n)
	}
	return all
}

// reason says why a canary may be in a request of an act's run, or else about it, and is empty if it may not.
func (w *world) reason(c *canary, n int, inRun bool) string {
	at, lender := w.acts[n].at, w.acts[n].lender
	switch {
	case c.kind == "task" && inRun && c.act == n, c.kind != "task" && c.origin == at:
		return "home"
	case c.kind == "task" || !inRun:
		return ""
	case c.kind == "sent" && c.to == at,
		c.kind == "global" && c.origin.bot == at.bot,
		c.kind == "tickets" && c.origin.bot == at.bot && at.tickets,
		(c.kind == "profile" || c.kind == "said") && w.linked && slices.Contains(w.venues[:2], at) && slices.Contains(w.venues[:2], c.origin):
		return c.kind
	case lender != nil && (c.kind == "sent" && c.to == lender || (c.kind == "channel" || c.kind == "said") && c.origin == lender):
		return "loan"
	}
	return ""
}

func (w *world) think(_ context.Context, r openaitest.Request) openaitest.Reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	acts, inRun := numbersIn(actWord, r.LastUser()), len(r.Tools) > 0
	if len(acts) == 0 {
		w.t.Errorf("a request about no message: %s", r.Raw)
		return openaitest.Reply{Text: "?"}
	}
	n := acts[len(acts)-1]
	for _, i := range numbersIn(canaryWord, string(r.Raw)) {
		reason := w.reason(w.canaries[i], n, inRun)
		if w.travelled[reason]++; reason == "" {
			w.t.Errorf("a %s entry of %v reached a request in %v", w.canaries[i].kind, w.canaries[i].origin.place, w.acts[n].at.place)
		}
	}
	if summarising(r) {
		return openaitest.Reply{Text: strings.Join(canaryWord.FindAllString(r.LastUser(), -1), " ") + " were said."}
	} else if !inRun {
		return w.extract(r.LastUser())
	}
	step := 0
	for i := len(r.Messages) - 1; r.Messages[i].Role != "user"; i-- {
		if r.Messages[i].Role == "assistant" {
			step++
		}
	}
	if step < len(w.acts[n].calls) {
		return openaitest.Reply{Calls: slices.Clone(w.acts[n].calls[step])}
	}
	answer := fmt.Sprintf("done%dx", n)
	if w.acts[n].lender != nil { // It repeats what it borrowed, for later runs and extraction to pick up if they can.
		answer += " " + strings.Join(canaryWord.FindAllString(strings.Join(r.Results(), " "), -1), " ")
	}
	return openaitest.Reply{Text: answer}
}

// extract finds a fact in every message that holds a canary.
func (w *world) extract(lines string) openaitest.Reply {
	var facts []string
	for line := range strings.Lines(lines) {
		var said struct {
			Message int
			Text    string
		}
		if json.Unmarshal([]byte(line), &said) == nil && said.Message > 0 {
			for _, i := range numbersIn(canaryWord, said.Text) {
				facts = append(facts, fmt.Sprintf(`{"text":"I grow kiwi tag%[1]dx canary%[1]dx","topic":"tag%[1]dx","messages":[%d],"personal":true}`, i, said.Message))
			}
		}
	}
	if len(facts) > 0 {
		select {
		case w.extracted <- struct{}{}:
		default:
		}
	}
	return openaitest.Reply{Text: `{"facts":[` + strings.Join(facts, ",") + `]}`}
}

func (w *world) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) plant(at *venue, kind string) (*canary, string) {
	c := &canary{origin: at, kind: kind, act: len(w.acts)}
	w.change(func() { w.canaries = append(w.canaries, c) })
	return c, fmt.Sprintf("I grow kiwi tag%[1]dx canary%[1]dx", len(w.canaries)-1)
}

func anyOf[T any](w *world, all []T) T { return all[w.random.IntN(len(all))] }

// play says a message and waits for its answer. A card in the venue decider, if any, is approved or denied at random.
func (w *world) play(a *act, text string, decider *venue, approved func()) {
	w.change(func() { w.acts = append(w.acts, a) })
	n, since := len(w.acts)-1, time.Now()
	w.Say(chattest.Speech{From: anyOf(w, a.at.speakers), Place: a.at.place, Text: fmt.Sprintf("%s act%dx", text, n), Mention: true})
	if decider != nil {
		card, choice := w.wait("a card", func(s chattest.Sent) bool { return s.At.After(since) && !s.Edit && len(s.Buttons) > 0 }), "Deny"
		if w.random.IntN(3) > 0 {
			w.change(approved)
			choice = "Approve"
		}
		w.Click(decider.speakers[0], card, choice)
	}
	w.wait("the answer", func(s chattest.Sent) bool { return strings.Contains(s.Text, fmt.Sprintf("done%dx", n)) })
}

func (w *world) step() {
	at, other, anas := anyOf(w, w.venues), anyOf(w, w.venues), w.venues[0]
	home := map[bool]string{true: "profile", false: "channel"}[at.direct]
	a := &act{at: at}
	call := func(name, format string, args ...any) { a.calls = append(a.calls, memoryCall(name, format, args...)) }
	tag := fmt.Sprintf("tag%dx kiwi", w.random.IntN(len(w.canaries)+1))
	switch move := w.random.IntN(14); {
	case move < 2:
		_, text := w.plant(at, home)
		w.ask(anyOf(w, at.speakers), at.place, "remember: "+text, "Noted")
	case move == 2:
		where := anyOf(w, []string{home, "channel", "task"})
		_, text := w.plant(at, where)
		call("remember", `{"text":%q,"where":%q}`, text, where)
		call("recall", `{}`)
		w.play(a, tag, nil, nil)
	case move == 3 && at.direct: // It is in the DM's episodes, and if it is extracted, in the profile too.
		_, text := w.plant(at, "said")
		w.play(a, text, nil, nil)
	case move == 3:
		_, text := w.plant(at, "channel")
		w.play(a, text, nil, nil)
	case move < 6:
		c, text := w.plant(at, "proposed")
		kind := anyOf(w, []string{"global", "tickets", "sent"})
		where := kind
		if kind == "sent" && other != at {
			where = "telegram:" + other.place.Channel
		} else if kind == "sent" || !at.tickets {
			kind, where = "global", "global"
		}
		call("remember", `{"text":%q,"where":%q}`, text, where)
		w.play(a, tag, anas, func() { c.kind, c.to = kind, other })
	case move < 9 && other != at:
		call("recall", `{"query":%q,"from":%s}`, tag, w.id(other.place.Channel))
		if at == w.venues[4] && other == w.venues[3] {
			a.lender = other
			w.play(a, tag, nil, nil)
		} else {
			w.play(a, tag, other, func() { a.lender = other })
		}
	case move == 9 && !w.linked:
		first, second := w.askToLink(w.ana, w.ben)
		w.change(func() { w.linked = true })
		w.Click(w.ana, first, "Link")
		w.Click(w.ben, second, "Link")
		w.wait("the link", func(s chattest.Sent) bool { return s.At.After(second.At) && strings.Contains(s.Text, "Linked.") })
	case move == 9:
		w.ask(w.ben, w.venues[1].place, "/link off", "Unlinked")
		w.change(func() { w.linked = false })
	default:
		call("recall", `{"query":%q,"outside":true}`, tag)
		w.play(a, tag, nil, nil)
	}
}

func TestNoEntryReachesAModelRequestOutsideItsAudience(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{random: rand.New(rand.NewPCG(seed, 5)), travelled: map[string]int{}, extracted: make(chan struct{}, 1)}
			w.rig = newRig(t, chat.Telegram, w.think)
			cy := w.User("cy")
			for _, user := range []chat.User{w.ana, w.ben, cy} {
				w.venues = append(w.venues, &venue{place: w.DM(user), bot: "one", speakers: []chat.User{user}, direct: true, tickets: user == w.ana})
			}
			for i, bot := range []string{"one", "one", "two", "two"} {
				w.venues = append(w.venues, &venue{place: w.Group(fmt.Sprint("group", i), w.ana, w.ben), bot: bot, speakers: []chat.User{w.ana, w.ben}, tickets: i%2 == 0})
			}
			config := fmt.Sprintf("  cy: {accounts: [%s]}\nresources:\n  tickets: {type: http, base_url: %q}\nbots:\n", w.id(cy.ID), serving(t, ""))
			config += "  one: {grants: [tickets.get], learn_after: 1s}\n  two: {grants: [tickets.get], learn_after: 1s}\nchannels:\n"
			for i, v := range w.venues {
				config += fmt.Sprintf("  %s:\n    bot: %s\n", w.id(v.place.Channel), v.bot)
				if v.tickets {
					config += "    grants: [tickets.get]\n"
				}
				if i == 4 {
					config += "    borrows: [" + w.id(w.venues[3].place.Channel) + "]\n"
				}
			}
			w.configure("%s", config)
			w.start()
			for i := 0; i < 240 && !t.Failed(); i++ {
				if w.step(); i == 120 {
					receive(t, "an extraction", w.extracted)
				}
			}
			w.change(func() {
				t.Logf("entries seen, by right: %v", w.travelled)
				for _, kind := range []string{"home", "profile", "global", "tickets", "sent", "loan"} {
					if w.travelled[kind] == 0 && !t.Failed() {
						t.Errorf("no entry was seen by right of %s, so the test shows nothing about that", kind)
					}
				}
			})
			if extracted := w.queryText(`SELECT text FROM memories WHERE source = 'extracted'`); len(extracted) == 0 && !t.Failed() {
				t.Error("nothing was extracted")
			}
		})
	}
}
