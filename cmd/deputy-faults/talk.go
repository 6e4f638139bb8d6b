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
	inbox   chan chattest.Sent
	// ids maps the platform's ids of messages to their places.
	ids map[string]int
	// shown holds the platform's id of each reply.
	shown []string
	// open holds the messages that await an answer, each with its card if that has come. ticking holds those that await a firing.
	open    map[int]*chattest.Sent
	ticking map[int]bool
	last    atomic.Pointer[chattest.Said]
}

// mix is how often each deed is asked for.
var mix = slices.Concat(slices.Repeat([]deed{plain}, 36), slices.Repeat([]deed{read, write}, 3), []deed{trespass, approved, approved, denied, delegate, delegate, remind, routine})

// burst draws what is said next without waiting. Slack orders nothing that it has to repeat, so there it is one message.
func (t *talk) burst(random *rand.Rand) (deeds []deed) {
	if t.thrifty {
		return []deed{plain}
	}
	size := 1 + random.IntN(3)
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

func (t *talk) say(d deed) {
	n := len(t.messages)
	t.messages = append(t.messages, message{deed: d, said: time.Now()})
	said := t.platform.Say(chattest.Speech{From: t.user, Place: t.place, Text: fmt.Sprintf("do %s %s", tag{t.number, n}, d), Mention: t.thrifty})
	t.last.Store(&said)
	if t.ids[said.ID], t.open[n] = n, nil; d.timed() {
		t.ticking[n] = true
	}
}

// listen reads replies until all messages are answered, and with timers until all have fired.
// It reports false if it gave up, which leaves the checker to say what is missing.
func (t *talk) listen(ctx context.Context, patience time.Duration, timers bool) bool {
	for deadline := time.After(patience); len(t.open) > 0 || timers && len(t.ticking) > 0; {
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
	if m.deed == approved {
		label = "Approve"
	}
	t.platform.Click(t.user, *shown, label)
}

// hear forgets a reply that the bot deletes, as it does a draft whose last edit it could not record.
func (t *talk) hear(sent chattest.Sent) {
	if sent.Deleted {
		if i := slices.Index(t.shown, sent.ID); i >= 0 {
			t.replies, t.shown = slices.Delete(t.replies, i, i+1), slices.Delete(t.shown, i, i+1)
		}
		return
	}
	r := t.read(sent)
	t.replies, t.shown = append(t.replies, r), append(t.shown, sent.ID)
	switch _, open := t.open[r.to]; {
	case r.role == answer:
		delete(t.open, r.to)
	case r.role == fired:
		delete(t.ticking, r.to)
	case r.role == card && open:
		t.open[r.to] = &sent
		t.click(r.to)
	}
}

var (
	anyTag    = regexp.MustCompile(`c\d+m\d+`)
	modelSaid = regexp.MustCompile(`^(answer|fired) c\d+m\d+ (\w+) \d+$`)
	confirms  = regexp.MustCompile(`^(Reminder|Routine) \d+ is set`)
)

// read says what a reply is, and to which message.
func (t *talk) read(sent chattest.Sent) reply {
	r := reply{role: stray, to: -1, text: sent.Text, at: sent.At}
	named := anyTag.FindString(sent.Text)
	about, words := parseTag(named), modelSaid.FindStringSubmatch(sent.Text)
	quoted, quotes := t.ids[sent.ReplyTo+sent.Place.Thread]
	switch {
	case strings.Contains(sent.Text, "may or may not have taken effect"):
		r.role = caution
	case t.thrifty && quotes && strings.Contains(sent.Text, "budget"):
		r.role, r.to, r.outcome = answer, quoted, overBudget
	case named == "" || about.chat != t.number || about.n >= len(t.messages):
	case len(sent.Buttons) > 0:
		r.role, r.to = card, about.n
	case confirms.MatchString(sent.Text):
		r.role, r.to = set, about.n
	case strings.HasPrefix(sent.Text, "Reminder: fired"):
		r.role, r.to = fired, about.n
	case words != nil && words[1] == "fired":
		r.role, r.to, r.outcome = fired, about.n, words[2]
	case words != nil:
		r.role, r.to, r.outcome = answer, about.n, words[2]
	}
	return r
}
