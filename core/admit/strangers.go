package admit

import (
	"time"

	"deputy/core/command"
	"deputy/core/ops"
	"deputy/storage"
)

// Someone who is not admitted is answered at most this often in one place.
const quiet = time.Hour

// turnAway records that the bot was addressed by someone, or somewhere, not admitted, so that an
// admin can let them in without looking up ids. It says at most one short thing, and no model hears of it.
func (in *Inbox) turnAway(a *arrival) error {
	known, admin := a.person != nil && a.person.Known, a.person != nil && a.person.Admin
	enable := command.Typed(a.platform, "enable")
	if known && a.seat == nil && !a.Direct {
		// The channel gets its row, so that an admin can enable it by name.
		if err := a.enrol(); err != nil {
			return err
		}
	}
	if admin && a.seat == nil {
		if _, err := a.knock(storage.Knock{}); err != nil {
			return err
		}
		return a.refuse(a.lang.F("I am not enabled here. Send %s to change that.", enable))
	}
	if a.person != nil && a.person.Standing == storage.Blocked || in.strangers.Tokens() < 1 {
		return nil
	}
	knock := storage.Knock{Account: a.account, Name: a.From.Name}
	if a.seat == nil && !a.Direct {
		knock = storage.Knock{}
	}
	code, err := a.knock(knock)
	if code == "" {
		return err
	}
	claimed, err := ops.Claimed(a.tx)
	var answer string
	switch {
	case knock.Account == "" && known:
		answer = a.lang.F("I am not enabled here. An admin can send %s to change that.", enable)
	case knock.Account == "":
	case known && a.seat != nil:
		answer = a.lang.F("You are not among the members who can use me here.")
	case known && a.channel.Disabled:
		answer = a.lang.F("I am disabled here. An admin can send me %s to change that.", command.Typed(a.platform, "enable --channel "+code))
	case known:
		answer = a.lang.F("I am not enabled in this DM. Ask an admin to send me %s.", command.Typed(a.platform, "pair "+code))
	case !claimed && a.Direct:
		answer = a.lang.F("I have no owner yet. If this gateway is yours, send %s with the code that it showed at start. Otherwise, your pairing code is `%s`.",
			command.Typed(a.platform, "claim CODE"), code)
	default:
		answer = a.lang.F("I only work for people I have been introduced to. Ask an admin to send me %s.", command.Typed(a.platform, "pair "+code))
	}
	if in.strangers.Reserve(); answer != "" {
		a.tx.Send(a.here, answer)
	}
	return err
}

func (a *arrival) knock(k storage.Knock) (code string, err error) {
	k.Code, k.Address, k.ChannelName, k.Direct = ops.NewCode(8), a.here.Address, a.ChannelName, a.Direct
	k.Locale = name(a.From.Locale)
	return a.tx.Knock(k, quiet)
}

// claim makes the author the owner if they have the code. It reports whether it has dealt with the message itself.
func (in *Inbox) claim(a *arrival, code string) (done bool, err error) {
	claimed, err := ops.Claimed(a.tx)
	switch {
	case err != nil:
		return false, err
	case claimed && a.admitted() && !a.person.Admin:
		return true, a.refuse(a.lang.F("This gateway already has an owner."))
	case claimed:
		return false, nil
	}
	owner, err := ops.Claim(a.tx, a.account, a.From.Name, code)
	if err != nil {
		return false, err
	}
	if !owner {
		if !in.strangers.Allow() {
			return true, nil
		}
		return true, a.refuse(a.lang.F("That is not the code that the gateway showed at its latest start."))
	}
	if a.person, err = a.tx.Person(a.account); err != nil {
		return false, err
	}
	return false, in.findSeat(a)
}
