// Package identity issues, renews and verifies the bots' identity cards. A bot acts only while Verify passes it.
package identity

import (
	"errors"
	"slices"
	"time"

	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
	"deputy/storage/keys"
)

// State says whether a bot may act, and if not, why.
type State string

// Any State but Active, as an error, is the refusal of Verify.
const (
	Active  State = "active"
	Paused  State = "paused"
	Revoked State = "revoked"
	// Lapsed means that the card is missing or expired, and that this node cannot sign another.
	Lapsed State = "lapsed"
	// Invalid means that the card is not one that was issued for the bot. It is never replaced unasked.
	Invalid State = "invalid"
)

func (s State) Error() string { return "the bot's identity is " + string(s) }

// Sentence is what a bot in this state tells someone who asks it for something.
func (s State) Sentence(lang say.Lang) string {
	switch s {
	case Paused:
		return lang.F("I am paused. I have kept this request, and will take it up when my holder or an admin resumes me.")
	case Revoked:
		return lang.F("My identity has been revoked, so I have stopped and cannot act on this.")
	case Lapsed:
		return lang.F("I cannot act, because my identity card has lapsed and this gateway lacks the root key to renew it.")
	case Invalid:
		return lang.F("I cannot act, because my identity card is not valid. The operator can replace it with `deputy identity rotate`.")
	}
	return ""
}

// Standing is a bot's identity as of one revision of the directory. It is shared and must not be changed.
type Standing struct {
	State State
	// Because names the bot, this one or an ancestor, that was paused or revoked.
	Because string
	// Stored is the bot's row, and Holder the name of who answers for it.
	Stored storage.Identity
	Holder string
	// Card is what the verified card says, and zero if there is none.
	Card policy.Identity
	// Bounds holds the bot to its card's scope while the card lags behind its grants.
	Bounds policy.Chain

	// outdated says that signing the line's cards anew would change more than their dates.
	outdated bool
	line     []link
}

// link is one bot of a line of descent, with the terms that its card should state.
type link struct {
	stored       storage.Identity
	name, holder string
	scope        policy.Scope
}

// Verify returns the layers that a bot's card adds to its grants. If the bot may not act, the error is its State.
// It costs no round trip until the directory changes or the card expires.
func Verify(tx *storage.Tx, bot *storage.Bot) (policy.Chain, error) {
	s, err := Of(tx, bot)
	if err != nil {
		return nil, err
	}
	if s.State != Active {
		return nil, s.State
	}
	return s.Bounds, nil
}

// Of returns a bot's standing, after renewing a card that has expired or is outdated, if this node can.
func Of(tx *storage.Tx, bot *storage.Bot) (*Standing, error) { return current(tx, bot, 0) }

// current is Of, and also renews a card that has less than the margin left.
func current(tx *storage.Tx, bot *storage.Bot, margin time.Duration) (*Standing, error) {
	s, err := storage.Conclude(tx, bot.ID, func() (*Standing, error) { return examine(tx, bot) })
	if err != nil || s.State == Revoked || s.State == Invalid || !s.outdated && time.Until(s.Card.Expires()) > margin {
		return s, err
	}
	// The cached verdict may be as old as the card, so either way the cards are examined again.
	if err := issue(tx, s.line); errors.Is(err, keys.ErrMissing) {
		if s.State != Active || time.Now().Before(s.Card.Expires()) {
			return s, nil //nolint:nilerr // Without the root key, the card serves as it is.
		}
	} else if err != nil {
		return nil, err
	}
	return examine(tx, bot)
}

// examine verifies the cards of a bot and its ancestors, and compares them with the directory.
func examine(tx *storage.Tx, bot *storage.Bot) (*Standing, error) {
	line, err := lineOf(tx, bot)
	if err != nil {
		return nil, err
	}
	own := line[len(line)-1]
	s := &Standing{Stored: own.stored, Holder: own.holder, line: line}
	if s.halt(storage.IdentityRevoked, Revoked) {
		return s, nil
	}
	ctx, ring := tx.Keys()
	root, err := ring.RootPublic(ctx)
	if err != nil {
		return nil, err
	}
	var cards []string
	issuer, signer := root, ""
	for _, l := range line {
		if l.stored.Card == "" || l.stored.Signer != signer {
			s.outdated, cards = true, nil
			break
		}
		card, err := policy.ReadIdentity(l.stored.Card, issuer)
		if err != nil || card.ID != l.stored.ID || card.Generation != l.stored.Generation || card.Name != l.name {
			s.State = Invalid
			return s, nil //nolint:nilerr // The state says so.
		}
		s.outdated = s.outdated || card.Holder != l.holder || !slices.Equal(card.Scope, l.scope)
		cards, issuer, signer = append(cards, l.stored.Card), card.Key, l.stored.KeyLabel()
	}
	s.State = Active
	if s.Card, err = policy.VerifyIdentity(root, cards, time.Now()); err != nil {
		s.State = Lapsed
	} else if s.outdated {
		s.Bounds = policy.Chain{s.Card.Scope.Layer()}
	}
	s.halt(storage.IdentityPaused, Paused)
	return s, nil
}

// halt puts the standing in a state if any bot of its line is stored as such.
func (s *Standing) halt(stored storage.IdentityState, state State) bool {
	i := slices.IndexFunc(s.line, func(l link) bool { return l.stored.State == stored })
	if i >= 0 {
		s.State, s.Because = state, s.line[i].name
	}
	return i >= 0
}

func lineOf(tx *storage.Tx, bot *storage.Bot) (line []link, err error) {
	bots, err := tx.Lineage(bot)
	if err != nil {
		return nil, err
	}
	scope := policy.Scope{"*"}
	for _, bot := range bots {
		l := link{name: bot.Name}
		if l.stored, err = tx.Identity(bot.ID); err != nil {
			return nil, err
		}
		if l.holder, err = tx.HolderOf(bot); err != nil {
			return nil, err
		}
		rows, err := tx.Grants(storage.Subject{BotID: bot.ID})
		if err != nil {
			return nil, err
		}
		grants := make([]policy.Grant, len(rows))
		for i, row := range rows {
			grants[i] = row.Spec
		}
		scope = scope.Narrow(policy.ScopeOf(grants))
		l.scope = scope
		line = append(line, l)
	}
	return line, nil
}

// SeatIn is Tx.SeatIn for work that nobody waits for: it is also nil while the seat's bot may not act.
func SeatIn(tx *storage.Tx, channel storage.ChannelID) (*storage.Seat, error) {
	seat, err := tx.SeatIn(channel)
	if seat == nil {
		return nil, err
	}
	if s, err := Of(tx, seat.Bot); err != nil || s.State != Active {
		return nil, err
	}
	return seat, nil
}
