package explain

import (
	"errors"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/say"
	"deputy/storage"
)

// AuthorityIn is the gate's authority for an account in a seat, or nil if it has none.
// The empty account stands for a member who has no grants of their own.
func AuthorityIn(tx *storage.Tx, setup *host.Setup, seat *storage.Seat, account chat.Account) (*gate.Authority, error) {
	bounds, err := identity.Verify(tx, seat.Bot)
	if _, stopped := errors.AsType[identity.State](err); stopped {
		return nil, say.Errorf("%s can make no call at present, whatever its grants say.", say.Code(seat.Bot.Name))
	} else if err != nil {
		return nil, err
	}
	if account != "" {
		return gate.AuthorityOf(tx, setup, &storage.Run{BotID: seat.Bot.ID, ChannelID: seat.Channel.ID, Account: account})
	}
	chain, err := tx.Chain(seat, nil)
	return &gate.Authority{Seat: seat, Person: &storage.Person{}, Chain: append(chain, bounds...)}, err
}

// grantedIn is AuthorityIn by the grants alone, for a config under which no identity card has been issued. The seat may be nil.
func grantedIn(tx *storage.Tx, seat *storage.Seat, account chat.Account) (*gate.Authority, error) {
	person, err := tx.Person(account)
	if seat == nil || person == nil || !seat.Admits(person) {
		return nil, err
	}
	chain, err := tx.Chain(seat, person)
	return &gate.Authority{Seat: seat, Person: person, Chain: chain}, err
}
