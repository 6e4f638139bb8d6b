// Package approve asks people about calls and records what they decide.
// An approval is for one exact call, decided once, by someone entitled, before it expires.
package approve

import (
	"cmp"
	"errors"
	"time"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/storage"
)

// How long a card stays open unless its grant says otherwise.
const (
	askedByPerson = time.Hour
	begunByBot    = 24 * time.Hour
)

var errNotAdmitted = errors.New("the run is no longer admitted")

// request is a card with what it is about.
type request struct {
	card *storage.Card
	run  *storage.Run
	call *storage.Call
}

func load(tx *storage.Tx, card *storage.Card) (r request, err error) {
	r.card = card
	if r.run, err = tx.Run(card.RunID); err == nil {
		r.call, err = tx.Call(card.CallID)
	}
	return r, err
}

// lock is load for a transaction that may change the card and does not hold its run's lane.
func lock(tx *storage.Tx, id storage.CardID) (request, error) {
	tx.LockLaneOf(id)
	card, err := tx.Card(id)
	if err != nil {
		return request{}, err
	}
	return load(tx, card)
}

func lifetime(run *storage.Run) time.Duration {
	if run.MessageID == 0 {
		return begunByBot
	}
	return askedByPerson
}

// Ask opens a card for a call, drawn from the arguments that the gate checked. The caller holds the run's lane.
func Ask(tx *storage.Tx, setup *host.Setup, run *storage.Run, call *storage.Call, verdict gate.Verdict, places []Placement) error {
	authority, err := gate.AuthorityOf(tx, run)
	if err != nil || authority == nil {
		return cmp.Or(err, errNotAdmitted)
	}
	if err := replace(tx, run, call); err != nil {
		return err
	}
	lang, seat, asker := say.Lang(run.Language), authority.Seat, authority.Person
	card := &storage.Card{
		Kind: storage.ApprovalCard, ChannelID: run.ChannelID, RunID: run.ID, CallID: call.ID,
		NoSelfApproval: verdict.NoSelfApproval, ExpiresAt: time.Now().Add(cmp.Or(verdict.Expires, lifetime(run))),
	}
	whole, brief := showArguments(verdict.Args)
	card.View = chat.Card{Title: lang.F("Approval needed: %s", call.Tool), Details: brief}
	field := func(label, value string) {
		card.View.Fields = append(card.View.Fields, chat.Field{Label: label, Value: value})
	}
	if whole != brief {
		field(lang.F("Arguments"), lang.F("Shortened here. They are attached whole, as %s.", attachmentName))
	}
	field(lang.F("Asked by"), name(asker.Name)+" ("+name(string(asker.Account))+")")
	field(lang.F("Bot"), name(seat.Bot.Name))
	if !run.Direct {
		field(lang.F("Channel"), name(seat.Channel.Title()))
	}
	field(lang.F("Why"), say.Clip(verdict.Why(lang), 300))
	field(lang.F("Expires"), say.Time(card.ExpiresAt, setup.Zone(asker)))
	if err := tx.AddCard(card, run.LaneID, approve, deny, askAgain); err != nil {
		return err
	}
	for _, at := range places {
		if err := show(tx, request{card, run, call}, at); err != nil {
			return err
		}
	}
	home, err := tx.ReplyTo(run)
	if err == nil && places[0].To != home {
		tx.Send(home, lang.F("%s needs approval. I have asked the approvers directly, and will go on when one of them decides.", say.Code(call.Tool)))
	}
	return err
}

// replace withdraws the cards that a new one corrects: those of the same person's earlier
// requests in this conversation, for the same tool. It does not count on the model to do so.
// A typed command corrects nothing but the very same call.
func replace(tx *storage.Tx, run *storage.Run, call *storage.Call) error {
	cards, err := tx.OpenCards(storage.CardFilter{Channel: run.ChannelID, Conversation: run.ConversationID, Requester: run.RequesterID, Tool: call.Tool})
	if err != nil {
		return err
	}
	for _, card := range cards {
		old, err := load(tx, card)
		if err != nil {
			return err
		}
		if old.run.ID < run.ID && (run.Trigger == storage.ByMessage || old.call.Arguments == call.Arguments) {
			if err := old.close(tx, storage.CardReplaced, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// close moves a card on, shows that wherever the card is, and has its run look at it.
// by is nil when nobody decided. The caller has locked the run's lane.
func (r request) close(tx *storage.Tx, to storage.CardState, by *storage.Person) error {
	row := r.run.Audit(storage.AuditApproval, storage.Detail{Card: r.card.ID, Call: r.call.ID, Tool: r.call.Tool, Outcome: string(to)})
	row.PersonID, row.Detail.Account = 0, ""
	decider := ""
	if by != nil {
		row.PersonID, row.Detail.Account, decider = by.ID, by.Account, name(by.Name)
	}
	if moved, err := tx.MoveCard(r.card, to, decider); err != nil || !moved {
		return err
	}
	tx.Audit(row)
	tx.Resume(r.run)
	return Redraw(tx, r.card, r.run, r.call)
}

func (r request) expire(tx *storage.Tx) error {
	if r.card.State != storage.CardOpen || time.Now().Before(r.card.ExpiresAt) {
		return nil
	}
	return r.close(tx, storage.CardExpired, nil)
}

// Answer returns a call's card, or nil, after expiring it if its time is up.
// If the card has closed without approval, refusal is the call's result. The caller holds the run's lane.
func Answer(tx *storage.Tx, run *storage.Run, call *storage.Call) (card *storage.Card, refusal *tool.Result, err error) {
	if card, err = tx.CardOf(call.ID); card == nil {
		return nil, nil, err
	}
	if err := (request{card, run, call}).expire(tx); err != nil {
		return nil, nil, err
	}
	var result tool.Result
	switch card.State {
	case storage.CardOpen, storage.CardApproved:
		return card, nil, nil
	case storage.CardDenied:
		result = tool.Failure(tool.Denied, card.DecidedBy+" denied this call, and it did not run. Do not try it again unless asked to.")
	case storage.CardExpired, storage.CardAskedAgain:
		result = tool.Failure(tool.Expired, "Nobody approved this call in time, and it did not run. Do not try it again: its card has an Ask again button.")
	case storage.CardVoid:
		result = tool.Failure(tool.Denied, "The request for approval reached no approver, and the call did not run.")
	default:
		result = tool.Failure(tool.Withdrawn, "The request was withdrawn or replaced, and the call did not run.")
	}
	return card, &result, nil
}

// Withdraw takes back an open card in the conversation of a run whose lane the caller holds.
// It reports false if there is no such card, or it is not the person's to take back.
func Withdraw(tx *storage.Tx, from *storage.Run, by *storage.Person, id storage.CardID) (bool, error) {
	filter := storage.CardFilter{Channel: from.ChannelID, Conversation: from.ConversationID}
	if !by.Admin {
		filter.Requester = by.ID
	}
	cards, err := tx.OpenCards(filter)
	for _, card := range cards {
		if card.ID == id {
			r, err := load(tx, card)
			if err != nil {
				return false, err
			}
			return true, r.close(tx, storage.CardWithdrawn, by)
		}
	}
	return false, err
}

// Abandon ends the calls that a run which is ending has not started, and their cards.
// It tells people of a call that is under way, since after a crash nothing else would. The caller has locked its lane.
func Abandon(tx *storage.Tx, run *storage.Run, by *storage.Person) error {
	calls, err := tx.Calls(run.ID)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if call.State == storage.Started {
			home, err := tx.ReplyTo(run)
			if err != nil {
				return err
			}
			tx.Send(home, say.Lang(run.Language).F("%s was already under way, and cannot be called back. Please check what became of it.", say.Code(call.Tool)))
		}
		if call.State != storage.Proposed && call.State != storage.Asked {
			continue
		}
		card, err := tx.CardOf(call.ID)
		if err != nil {
			return err
		}
		call.Finish(tool.Failure(tool.Withdrawn, "The request was stopped, and the call did not run."))
		tx.SaveCall(call)
		if card != nil && card.State == storage.CardOpen {
			err = request{card, run, call}.close(tx, storage.CardWithdrawn, by)
		} else if card != nil {
			err = Redraw(tx, card, run, call)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Undeliverable voids an open card that is shown nowhere, so that its run need not wait for it to expire.
func Undeliverable(tx *storage.Tx, id storage.CardID) error {
	card, err := tx.Card(id)
	if err != nil || card.Kind != storage.ApprovalCard || card.State != storage.CardOpen {
		return err
	}
	posts, err := tx.CardPosts(id)
	if err != nil || len(posts) > 0 {
		return err
	}
	r, err := load(tx, card)
	if err != nil {
		return err
	}
	return r.close(tx, storage.CardVoid, nil)
}

// Repost shows again the newest open cards of a channel, and in a DM also those of other channels
// that the person may decide. It returns how many it showed and how many there are.
func Repost(tx *storage.Tx, here storage.ChannelID, to storage.Target, person *storage.Person) (shown, open int, err error) {
	const maxShown, maxCounted = 10, 1000
	channels := []storage.ChannelID{here}
	if to.Direct {
		if channels, err = tx.ChannelsWithCards(); err != nil {
			return 0, 0, err
		}
	}
	for _, channel := range channels {
		a, err := approversOf(tx, channel)
		if err != nil {
			return 0, 0, err
		}
		if channel != here && !a.named(person.Account) {
			continue
		}
		cards, err := tx.OpenCards(storage.CardFilter{Channel: channel, Limit: maxCounted})
		if err != nil {
			return 0, 0, err
		}
		open += len(cards)
		for _, card := range cards[:min(len(cards), maxShown-shown)] {
			r, err := load(tx, card)
			if err == nil {
				err = show(tx, r, Placement{To: to})
			}
			if err != nil {
				return 0, 0, err
			}
			shown++
		}
		if open >= maxCounted {
			break
		}
	}
	return shown, open, nil
}
