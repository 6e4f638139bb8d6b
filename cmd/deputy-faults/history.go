//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"deputy/core/tool"
)

// A deed is what a message asks of the bot. The model does as the message's last word says.
type deed string

const (
	plain    deed = "plain"    // an answer and no call
	read     deed = "read"     // a call that may be repeated
	write    deed = "write"    // a change that is granted
	trespass deed = "trespass" // a change that is not
	approved deed = "approved" // a change whose card is approved
	denied   deed = "denied"   // a change whose card is denied
	delegate deed = "delegate" // a delegate makes a change, and tries one that was not passed on
	remind   deed = "remind"   // a reminder
	routine  deed = "routine"  // a timer whose run makes a change
	task     deed = "task"     // a background task that makes a change
	publish  deed = "publish"  // an event, on which another bot makes a change and says so in its own channel
	// These two are not said in the chat but posted to a node, and are answered in the chat.
	hook     deed = "hook"     // a webhook whose run makes a change, and whose notice is its answer
	envelope deed = "envelope" // a peer's request for a change, whose card is approved
	// These two are held open by the fakes while their node is struck.
	stall deed = "stall" // in the model
	hang  deed = "hang"  // in the resource
)

func (d deed) approves() bool { return d == approved || d == envelope }
func (d deed) carded() bool   { return d.approves() || d == denied }
func (d deed) timed() bool    { return d == remind || d == routine }
func (d deed) posted() bool   { return d == hook || d == envelope }

// outcome is how the model is told that the deed's call ended, when nothing fails.
func (d deed) outcome() string {
	switch d {
	case trespass:
		return string(tool.NotAllowed)
	case denied:
		return string(tool.Denied)
	default:
		return succeeded
	}
}

// sequels are the replies that a deed is owed beside its answer, one of each.
var sequels = map[deed][]role{remind: {set, fired}, routine: {set, fired}, task: {set, fired, summed}, publish: {fired}}

// tellers are the deeds that make a change, each with the reply that says how it ended.
var tellers = map[deed]role{write: answer, approved: answer, delegate: answer, hang: answer, hook: answer, envelope: answer, routine: fired, task: fired, publish: fired}

// A tag names a message by its chat and its place there. All that follows from the message carries it.
type tag struct{ chat, n int }

const tagForm = "c%dm%d"

func (t tag) String() string { return fmt.Sprintf(tagForm, t.chat, t.n) }

// message is what a person said, or a program posted for them.
type message struct {
	deed deed
	// clicked is when they first pressed a button of its card.
	said, clicked time.Time
}

// role is what a reply is to its message.
type role string

const (
	answer role = "answer"
	card   role = "card"
	// A timer's confirmation and a task's checklist say that it is set. The last words of the run that comes later are its firing.
	set    role = "confirmation"
	fired  role = "firing"
	summed role = "report"
	// A caution says that a call's outcome is unknown. It names no message, and neither does a stray.
	caution role = "caution"
	stray   role = "stray"
)

// reply is a new message of the bot's.
type reply struct {
	role role
	// to is the message's place in the chat.
	to int
	// text differs between two answers of the model, so only a repeated send has the same.
	text string
	// outcome is how the model was told that its call ended, or overBudget.
	outcome string
	at      time.Time
	// aside says that it came in the channel of the bot that subscribes.
	aside bool
}

const overBudget = "over budget"

func (r reply) unsent() bool { return r.outcome == string(tool.Unavailable) }

// transcript is one conversation, each list in the order that the platform saw.
type transcript struct {
	// person names their account.
	person   string
	messages []message
	// withdrawn are the replies that the bot went on to delete.
	replies, withdrawn []reply
}

// effect is a change that reached the resource.
type effect struct {
	tag
	// area is the first part of its path.
	area string
	at   time.Time
}

// The areas of the resource.
const (
	openArea   = "open"   // granted
	cardedArea = "carded" // granted with approval
	closedArea = "closed" // not granted
	keptArea   = "kept"   // granted to the bot, and not passed on to its delegates
)

// strike is a fault as it happened.
type strike struct {
	name         string
	began, ended time.Time
	// severs says that it may come between a send and its record.
	severs bool
	// takeover is how long it took another node to both listen and resume the struck one's run, if that was measured.
	takeover time.Duration
}

// aftermath is how long a fault that is over may still be felt: nodes notice a dead connection only as they next use it.
const aftermath = 5 * time.Second

// severed reports whether a fault that ends processes or connections was felt at any time in a span.
func (h *history) severed(from, to time.Time) bool {
	return slices.ContainsFunc(h.strikes, func(s strike) bool { return s.severs && s.began.Before(to) && s.ended.Add(aftermath).After(from) })
}

// account is one person's tokens.
type account struct {
	// limit is zero if they have none of their own. served is the model's count, and booked the gateway's.
	limit, served, booked int64
}

// sample is the three nodes together at one time of a soak.
type sample struct {
	memory, postgres, goroutines, connections float64
}

// history is all that the checker knows. Only the booked tokens and the audit's verdict are the gateway's own word.
type history struct {
	chats    []transcript
	effects  []effect
	strikes  []strike
	accounts map[string]account
	samples  []sample
	// audit is what `deputy audit verify` printed.
	audit      string
	auditFails bool
	// resends says that the platform cannot tell whether a send arrived.
	resends bool
	// takeover is the longest that is allowed.
	takeover  time.Duration
	took      time.Duration
	deadlocks int64
}
