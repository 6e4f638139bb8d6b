//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// clickAgain is how long a person waits before pressing a button once more. Slack and Discord drop a click that no node takes.
// Telegram keeps it, and more of them would only lengthen its queue.
const clickAgain = 3 * time.Second

// talk is one person in one conversation. One goroutine uses it at a time.
type talk struct {
	transcript
	number   int
	platform chattest.Server
	user     chat.User
	place    chat.Place
	// thrifty says that the person has a budget. They speak in groups, where even a refusal shows which message it answers.
	thrifty bool
	// Some people have a sender, and a group aside in which another bot takes up their events.
	sender *sender
	aside  chat.Place
	inbox  chan chattest.Sent
	// ids maps the platform's ids of messages to their places, and tasks the numbers of their tasks.
	ids, tasks map[string]int
	// shown holds the channel and the platform's id of each reply.
	shown [][2]string
	// open holds the messages that await an answer, each with its card if that has come. ticking holds those that await their last sequel.
	open    map[int]*chattest.Sent
	ticking map[int]role
	// again delivers the last message once more.
	again atomic.Pointer[func()]
}

// mix is how often each deed is asked for, and wideMix how often by those with a sender.
var (
	mix     = slices.Concat(slices.Repeat([]deed{plain}, 36), slices.Repeat([]deed{read, write}, 3), []deed{trespass, approved, approved, denied, delegate, delegate, remind, routine})
	wideMix = slices.Concat(mix, slices.Repeat([]deed{task, publish, hook, envelope}, 6))
)

// burst draws what is said next without waiting. Slack orders nothing that it has to repeat, so there it is one message.
func (t *talk) burst(random *rand.Rand) (deeds []deed) {
	if t.thrifty {
		return []deed{plain}
	}
	size, mix := 1+random.IntN(3), mix
	if t.sender != nil {
		mix = wideMix
	}
	if t.platform.Platform() == chat.Slack {
		size = 1
	}
	for len(deeds) < size {
		// A second card for one tool would replace the first.
		if d := mix[random.IntN(len(mix))]; !d.carded() || !slices.ContainsFunc(deeds, deed.carded) {
			deeds = append(deeds, d)
		}
	}
	return deeds
}

// say returns at once, unless the deed is posted.
func (t *talk) say(ctx context.Context, d deed) {
	n := len(t.messages)
	t.messages, t.open[n] = append(t.messages, message{deed: d, said: time.Now()}), nil
	if owed := sequels[d]; owed != nil {
		t.ticking[n] = owed[len(owed)-1]
	}
	text := fmt.Sprintf("do %s %s", tag{t.number, n}, d)
	if d.posted() {
		t.again.Store(new(t.sender.deliver(ctx, d, text)))
		return
	}
	said := t.platform.Say(chattest.Speech{From: t.user, Place: t.place, Text: text, Mention: t.thrifty})
	t.ids[said.ID] = n
	t.again.Store(new(func() { t.platform.Redeliver(said) }))
}

// listen reads replies until all messages are answered, and if thorough until all have had their sequels.
// It reports false if it gave up, which leaves the checker to say what is missing.
func (t *talk) listen(ctx context.Context, patience time.Duration, thorough bool) bool {
	for deadline := time.After(patience); len(t.open) > 0 || thorough && len(t.ticking) > 0; {
		select {
		case sent := <-t.inbox:
			t.hear(sent)
		case <-time.After(clickAgain):
			for n := range t.open {
				if t.platform.Platform() != chat.Telegram {
					t.click(n)
				}
			}
		case <-deadline:
			clear(t.open)
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (t *talk) click(n int) {
	m, shown := &t.messages[n], t.open[n]
	if shown == nil {
		return
	}
	if m.clicked.IsZero() {
		m.clicked = time.Now()
	}
	label := "Deny"
	if m.deed.approves() {
		label = "Approve"
	}
	t.platform.Click(t.user, *shown, label)
}

// hear sets aside a reply that the bot deletes, as it does a draft whose last edit it could not record.
func (t *talk) hear(sent chattest.Sent) {
	id := [2]string{sent.Place.Channel, sent.ID}
	if sent.Deleted {
		if i := slices.Index(t.shown, id); i >= 0 {
			t.withdrawn = append(t.withdrawn, t.replies[i])
			t.replies, t.shown = slices.Delete(t.replies, i, i+1), slices.Delete(t.shown, i, i+1)
		}
		return
	}
	r := t.read(sent)
	t.replies, t.shown = append(t.replies, r), append(t.shown, id)
	switch _, open := t.open[r.to]; {
	case r.role == answer:
		if delete(t.open, r.to); r.unsent() {
			delete(t.ticking, r.to)
		}
	case r.role == t.ticking[r.to]:
		delete(t.ticking, r.to)
	case r.role == card && open:
		t.open[r.to] = &sent
		t.click(r.to)
	}
}

var (
	anyTag    = regexp.MustCompile(`c\d+m\d+`)
	modelSaid = regexp.MustCompile(`(?m)^(answer|fired) c\d+m\d+ (\w+) \d+$`)
	confirms  = regexp.MustCompile(`^(?:Reminder|Routine) \d+ is set|^Task (\d+): `)
	reports   = regexp.MustCompile(`^Task (\d+) is finished`)
)

// read says what a reply is, and to which message.
func (t *talk) read(sent chattest.Sent) reply {
	r := reply{role: stray, to: -1, text: sent.Text, at: sent.At, aside: sent.Place.Channel == t.aside.Channel}
	named := anyTag.FindString(sent.Text)
	about, words := parseTag(named), modelSaid.FindStringSubmatch(sent.Text)
	quoted, quotes := t.ids[sent.ReplyTo+sent.Place.Thread]
	confirmation, report := confirms.FindStringSubmatch(sent.Text), reports.FindStringSubmatch(sent.Text)
	switch {
	case report != nil:
		if n, listed := t.tasks[report[1]]; listed {
			r.role, r.to = summed, n
		}
	case strings.Contains(sent.Text, "may or may not have taken effect"):
		r.role = caution
	case t.thrifty && quotes && strings.Contains(sent.Text, "budget"):
		r.role, r.to, r.outcome = answer, quoted, overBudget
	case named == "" || about.chat != t.number || about.n >= len(t.messages):
	case len(sent.Buttons) > 0 && sent.Buttons[0].Label == "Approve":
		r.role, r.to = card, about.n
	case confirmation != nil:
		r.role, r.to, t.tasks[confirmation[1]] = set, about.n, about.n
	case strings.HasPrefix(sent.Text, "Reminder: fired"):
		r.role, r.to = fired, about.n
	case words != nil && words[1] == "fired":
		r.role, r.to, r.outcome = fired, about.n, words[2]
	case words != nil:
		r.role, r.to, r.outcome = answer, about.n, words[2]
	}
	return r
}
