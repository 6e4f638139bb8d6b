package ops

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"deputy/core/chat"
	"deputy/core/say"
	"deputy/storage"
)

// LinkLife is how long a link code works, and then its card.
const LinkLife = 10 * time.Minute

const confirmLink, refuseLink storage.Choice = "link", "cancel"

// OfferLink returns a new code for the actor, who is in their DM.
func (o Ops) OfferLink(dm *storage.Channel) (string, error) {
	code := NewCode(10)
	return code, o.Tx.OfferLink(storage.LinkOffer{Person: o.Actor.ID, Channel: dm.ID}, code, LinkLife)
}

// SpoilLink makes a code stop working.
func (o Ops) SpoilLink(code string) error {
	_, _, err := o.Tx.TakeLink(sameCode(code))
	return err
}

// AccountsOf names the accounts of some people.
func (o Ops) AccountsOf(people ...storage.PersonID) (string, error) {
	holders, err := o.Tx.Holders(people...)
	names := make([]string, len(holders))
	for i, p := range holders {
		// The account comes first, since anyone can choose their name.
		names[i] = string(p.Account) + " (" + say.Clip(say.Line(p.Name), 30) + ")"
	}
	return strings.Join(names, ", "), err
}

// AskLink uses a code up and shows a card in both DMs. A code can be coaxed out of someone
// or pressed on them, so each side has to confirm, with the other's account before them.
func (o Ops) AskLink(code string, dm *storage.Channel) error {
	offer, found, err := o.Tx.TakeLink(sameCode(code))
	if err != nil || !found {
		return cmp.Or(err, say.Errorf("That code does not work. A code works once, for %d minutes.", int(LinkLife.Minutes())))
	}
	others, err := o.Tx.Linked(o.Actor.ID)
	if err != nil || offer.Person == o.Actor.ID || slices.Contains(others, offer.Person) {
		return cmp.Or(err, say.Errorf("That code is your own. Type it from the account that you want to link."))
	}
	first, err := o.Tx.Channel(offer.Channel)
	if err != nil {
		return err
	}
	card := &storage.Card{Kind: storage.LinkCard, ChannelID: dm.ID, ExpiresAt: time.Now().Add(LinkLife), About: &storage.About{People: []storage.PersonID{offer.Person, o.Actor.ID}}}
	if err := o.Tx.AddCard(card, "", confirmLink, refuseLink); err != nil {
		return err
	}
	view, err := o.drawLink(card)
	for _, address := range []chat.Address{first.Address, dm.Address} {
		o.Tx.Post(storage.Target{Address: address, Direct: true}, storage.Content{Card: &view}, card.ID)
	}
	return err
}

func (o Ops) drawLink(card *storage.Card) (chat.Card, error) {
	people := slices.Clone(card.About.People)
	for _, person := range card.About.People {
		others, err := o.Tx.Linked(person)
		if people = append(people, others...); err != nil {
			return chat.Card{}, err
		}
	}
	accounts, err := o.AccountsOf(people...)
	if err != nil {
		return chat.Card{}, err
	}
	ids, err := o.Tx.Buttons(card.ID)
	return chat.Card{
		Title: o.Lang.F("Are all these accounts yours?"), Details: say.Clip(accounts, chat.MaxCardDetails),
		Fields: []chat.Field{{Label: o.Lang.F("Take care"),
			Value: o.Lang.F("Each will read and change what the bot remembers about you. Confirm in both DMs. If someone else asked you for a code or gave you one, cancel.")}},
		Buttons: []chat.Button{{ID: ids[confirmLink], Label: o.Lang.F("Link"), Style: chat.Primary}, {ID: ids[refuseLink], Label: o.Lang.F("Cancel"), Style: chat.Danger}},
	}, err
}

// PressLink answers a button of AskLink's card.
func (o Ops) PressLink(id storage.CardID, choice storage.Choice) error {
	card, err := o.Tx.LockCard(id)
	switch {
	case err != nil:
		return err
	case o.Actor == nil || o.Actor.Standing == storage.Blocked || !slices.Contains(card.About.People, o.Actor.ID):
		return say.Errorf("You are not an approver for this request.")
	case card.State != storage.CardOpen:
		return say.Errorf("This request is already closed.")
	case time.Now().After(card.ExpiresAt):
		return o.closeLink(card, storage.CardExpired, o.Lang.F("This request has expired."))
	case choice == refuseLink:
		return o.closeLink(card, storage.CardDenied, o.Lang.F("Cancelled. Nothing was linked."))
	}
	if err := o.Tx.AddVote(storage.Vote{CardID: id, Account: o.Actor.Account, Choice: choice, PersonID: o.Actor.ID, CreatedAt: time.Now()}); err != nil {
		return err
	}
	votes, err := o.Tx.Votes(id, confirmLink)
	if err != nil {
		return err
	}
	other := slices.IndexFunc(votes, func(v storage.Vote) bool { return v.PersonID != o.Actor.ID })
	if other < 0 {
		view, err := o.drawLink(card)
		view.Status = o.Lang.F("Confirmed by %s. The other account has yet to confirm.", o.Actor.Account)
		return cmp.Or(err, o.Tx.Redraw(id, view))
	}
	if err := o.Tx.Link(card.About.People[0], card.About.People[1]); err != nil {
		return err
	}
	o.audit(storage.AuditMemory, storage.Subject{}, storage.Detail{Card: id, Outcome: "linked", Note: string(votes[other].Account)})
	return o.closeLink(card, storage.CardApproved, o.Lang.F("Linked. These accounts now share one profile, and each keeps its own permissions."))
}

func (o Ops) closeLink(card *storage.Card, state storage.CardState, status string) error {
	view, err := o.drawLink(card)
	if err == nil {
		_, err = o.Tx.MoveCard(card, state, "")
	}
	return cmp.Or(err, o.Tx.Redraw(card.ID, chat.Card{Title: view.Title, Details: view.Details, Status: status}))
}

// Unlink takes the actor out of their circle. What was remembered through each account stays with that account.
func (o Ops) Unlink() error {
	o.audit(storage.AuditMemory, storage.Subject{}, storage.Detail{Outcome: "unlinked"})
	return o.Tx.Unlink(o.Actor.ID)
}
