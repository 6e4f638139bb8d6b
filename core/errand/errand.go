// Package errand starts the runs that no chat message does: those of tasks, delegation, events, peers, timers and sources.
// From there they take the same path as any other, through run, gate and send.
package errand

import (
	"cmp"
	"errors"
	"slices"

	"deputy/core/chat"
	"deputy/storage"
)

// Errand is work to be done in a channel, with the current authority of a person there.
type Errand struct {
	// Key is the same whenever this very errand is asked for, so that it happens once.
	Key string
	// Line names its lane, such as "timer/12". Errands on one line take turns, and none holds up a conversation.
	Line string
	storage.Brief

	Channel storage.ChannelID
	Account chat.Account
	// Requester is who asked for it through Account, and zero if the config does.
	Requester storage.PersonID
	// Direct, Thread and ReplyTo complete the reply address.
	Direct          bool
	Thread, ReplyTo string
	// Language is that of the gateway's own sentences. Empty means the person's, or else the channel's.
	Language string
	// Apart keeps the finished exchange out of the conversation's history.
	Apart bool

	// Title says what began it, such as "the schedule nightly".
	Title string
	// Prompt is an instruction by the person, the operator or the gateway. Anything else belongs in Data.
	Prompt string
	// Origin covers Prompt and Data.
	Origin storage.Origin
	Layers []storage.Narrowing
	// Parent is the run that begins it. Unless Within is set, the errand keeps whatever narrows that run, and its bot.
	Parent storage.RunID
	// Within is a run, in any channel and perhaps ended, whose authority bounds the errand's, as a publisher's does a
	// subscriber's. That run's whole chain is read anew at every call: the errand waits while a bot in it is paused, fails
	// if one is revoked or no longer admitted, and no standing approval answers for it. Nothing else ties the two: neither
	// is cancelled with the other or woken by it, they share no budget, and Origin must still cover what the run had read.
	// Of the bot's own tools, the errand has only those that schedule nothing (core/run/kit.go).
	Within storage.RunID
	// Delegate is the bot that Within hands the work to, in place of the channel's. Child is its identity if it is temporary.
	Delegate *storage.Bot
	Child    string
}

// ErrNotAdmitted means that the channel is not served, or that the person may not use its bot or no longer holds the account.
var ErrNotAdmitted = errors.New("the person is not admitted in that channel, or the channel is not served")

// Start stores the errand's run, which begins when tx commits. It returns nil if the key has been used.
func Start(tx *storage.Tx, e Errand) (*storage.Run, error) {
	seat, err := tx.SeatIn(e.Channel)
	if err != nil {
		return nil, err
	}
	person, err := tx.Requester(e.Account, e.Requester)
	if err != nil {
		return nil, err
	}
	if seat == nil || person == nil || !seat.Admits(person) {
		return nil, ErrNotAdmitted
	}
	run := storage.NewRun(seat, person, storage.Target{Direct: e.Direct, Thread: e.Thread, ReplyTo: e.ReplyTo}, e.Trigger)
	run.LaneID, run.ParentID, run.Layers, run.Origin = tx.ErrandLane(e.Line), e.Parent, e.Layers, e.Origin
	if err := e.bind(tx, run); err != nil {
		return nil, err
	}
	run.Language = cmp.Or(e.Language, person.Language, seat.Language)
	if e.Apart {
		run.ConversationID = seat.Scope().Conversation("~" + e.Line + "/apart")
	}
	e.Data = storage.Clean(e.Data)
	order := &storage.Message{
		Key: storage.ErrandKey(e.Key), Kind: storage.Order, ConversationID: run.ConversationID, Account: e.Account,
		AuthorName: e.Title, Text: e.Prompt, Extras: &storage.Extras{Brief: &e.Brief}, Labels: run.Labels(),
	}
	if fresh, err := tx.AddMessage(order); err != nil || !fresh {
		return nil, err
	}
	run.MessageID = order.ID
	return run, tx.AddRun(run)
}

// bind ties the run to those above it, so that no run sheds its limits by starting another.
func (e Errand) bind(tx *storage.Tx, run *storage.Run) error {
	run.Bond = storage.Bond{WithinID: e.Within, Delegated: e.Delegate != nil, Child: e.Child}
	if run.Delegated {
		run.BotID = e.Delegate.ID
	}
	if e.Parent == 0 {
		return nil
	}
	parent, err := tx.Run(e.Parent)
	if run.Borrowed = parent.Borrowed; e.Within == 0 {
		run.BotID, run.Bond, run.Layers = parent.BotID, parent.Bond, slices.Concat(parent.Layers, e.Layers)
	}
	return err
}
