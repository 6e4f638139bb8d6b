package gate

import (
	"errors"
	"slices"

	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Authority is what a person may do in a channel at this moment.
type Authority struct {
	// Seat has the bot that acts. For a delegate, that need not be the channel's.
	Seat   *storage.Seat
	Person *storage.Person
	Chain  policy.Chain
	// Run is the run that has this authority, if any.
	Run storage.RunID
	// Delegator is the authority of the run that handed this one its work, or nil.
	Delegator *Authority
	// Peer is set if a peer asked for this run, or for one above it.
	Peer *storage.PeerTerms
	// bounded says that Chain includes another run's.
	bounded bool
}

// Line lists the authorities that work has been handed through, from the channel's own bot down to this one.
func (a *Authority) Line() (line []*Authority) {
	for ; a != nil; a = a.Delegator {
		line = append(line, a)
	}
	slices.Reverse(line)
	return line
}

// Home is the channel's own seat, whose memory and files a delegate works with too.
func (a *Authority) Home() *storage.Seat { return a.Line()[0].Seat }

// Halted is the error of a run whose bot, or a bot above it, may not act. It wraps that bot's identity.State.
type Halted struct {
	identity.State
	// Run is the highest that is halted.
	Run *storage.Run
}

func (h *Halted) Unwrap() error { return h.State }

// AuthorityOf returns a run's authority, or nil if its channel, bot or requester is no longer admitted,
// or the requester's account has passed to someone else.
// While the bot is paused or revoked, or has no valid identity card, the error is a *Halted.
// All of that holds for the runs above it too, whose chains are read anew each time.
func AuthorityOf(tx *storage.Tx, setup *host.Setup, run *storage.Run) (*Authority, error) {
	if run.WithinID == 0 {
		return ownAuthority(tx, setup, run, nil)
	}
	upper, err := tx.Run(run.WithinID)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	above, err := AuthorityOf(tx, setup, upper)
	if err != nil || above == nil {
		return nil, err
	}
	var delegator *Authority
	if run.Delegated {
		delegator = above
	}
	a, err := ownAuthority(tx, setup, run, delegator)
	if err != nil || a == nil {
		return nil, err
	}
	a.Chain, a.bounded = a.Chain.Within(above.Chain), true
	if above.Peer != nil {
		a.Peer = above.Peer
	}
	return a, nil
}

// ownAuthority leaves out the chain of the run above. A delegate has the channel's and the requester's layers from there.
func ownAuthority(tx *storage.Tx, setup *host.Setup, run *storage.Run, delegator *Authority) (*Authority, error) {
	seat, err := seatOf(tx, run, delegator)
	if err != nil || seat == nil {
		return nil, err
	}
	person, err := tx.Requester(run.Account, run.RequesterID)
	if err != nil || person == nil || !seat.Admits(person) {
		return nil, err
	}
	bounds, err := identity.Verify(tx, seat.Bot)
	if state, halted := errors.AsType[identity.State](err); halted {
		return nil, &Halted{state, run}
	} else if err != nil {
		return nil, err
	}
	var chain policy.Chain
	if delegator == nil {
		chain, err = tx.Chain(seat, person)
	} else {
		chain, err = tx.BotChain(seat.Bot)
	}
	if err != nil {
		return nil, err
	}
	chain = append(chain, bounds...)
	for _, narrowing := range run.Layers {
		chain = append(chain, narrowing.Layer())
	}
	if terms := run.ForPeer(); terms != nil {
		held, err := capability(tx, setup, terms)
		if err != nil {
			return nil, err
		}
		chain = append(chain, held.Layer())
	}
	return &Authority{Seat: seat, Person: person, Chain: chain, Run: run.ID, Delegator: delegator, Peer: run.ForPeer()}, nil
}

// capability is what a peer's capability grants at this moment: nothing, once the peer no longer holds it.
func capability(tx *storage.Tx, setup *host.Setup, terms *storage.PeerTerms) (storage.Narrowing, error) {
	held := storage.Narrowing{Name: storage.CapabilityLayer}
	peer, err := tx.Peer(terms.ID)
	if err == nil && peer.Holds(terms.Capability) {
		held.Grants = setup.Capabilities[terms.Capability].Grants
	}
	return held, err
}

// seatOf returns nil unless the run's bot serves its channel, or is one that the delegator may still hand work to there.
func seatOf(tx *storage.Tx, run *storage.Run, delegator *Authority) (*storage.Seat, error) {
	if delegator == nil {
		seat, err := tx.SeatIn(run.ChannelID)
		if err != nil || seat == nil || seat.Bot.ID != run.BotID {
			return nil, err
		}
		return seat, nil
	}
	bot, err := tx.Bot(run.BotID)
	if err != nil {
		return nil, err
	}
	seat, channel, name := *delegator.Seat, *delegator.Seat.Channel, policy.Temporary
	if run.Child == "" {
		name, channel.Model = bot.Name, "" // The channel's choice of model is for its own bot.
	}
	if !bot.Active || channel.ID != run.ChannelID || !delegator.Chain.MayDelegate(name) {
		return nil, nil
	}
	seat.Bot, seat.Channel = bot, &channel
	return &seat, nil
}

// Visible returns the tools that exist as far as a chain's holder is concerned.
func Visible(catalog *tool.Catalog, chain policy.Chain) (visible []*tool.Tool) {
	for _, t := range catalog.All() {
		if chain.Visible(t.Tool) {
			visible = append(visible, t)
		}
	}
	return visible
}
