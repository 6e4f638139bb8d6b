package view

import (
	"cmp"
	"slices"

	"deputy/core/budget"
	"deputy/core/identity"
	"deputy/core/ops"
	"deputy/storage"
)

// placesOfBot is how many of its channels a bot is listed with.
const placesOfBot = 12

// Bot is a bot with its descendants.
type Bot struct {
	*storage.Bot
	Standing *identity.Standing
	Budget   []budget.Line
	Places   Places
	Children []Bot
}

// State says whether the bot may act.
func (b Bot) State() string { return string(b.Standing.State) }

// Bots returns the family trees of the bots that the actor answers for.
func (v View) Bots() ([]Bot, error) {
	all, err := v.Tx.Bots()
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(b storage.Bot) bool { return !v.Minds(&b) })
	return v.family(all, func(b storage.Bot) bool {
		return !slices.ContainsFunc(all, func(other storage.Bot) bool { return other.Name == b.Parent })
	})
}

func (v View) family(all []storage.Bot, wanted func(storage.Bot) bool) (bots []Bot, err error) {
	for _, stored := range all {
		if !wanted(stored) {
			continue
		}
		bot := Bot{Bot: &stored}
		if bot.Standing, err = identity.Of(v.Tx, &stored); err != nil {
			return nil, err
		}
		if bot.Budget, err = budget.Remaining(v.Tx, v.Host.Setup(), budget.BotAlone(&stored).Seat, nil); err != nil {
			return nil, err
		}
		bot.Budget = slices.DeleteFunc(bot.Budget, func(l budget.Line) bool { return l.Bot != stored.Name })
		if bot.Places, err = v.served(storage.SeatFilter{Bot: stored.ID}, placesOfBot); err != nil {
			return nil, err
		}
		if bot.Children, err = v.family(all, func(b storage.Bot) bool { return b.Parent == stored.Name }); err != nil {
			return nil, err
		}
		bots = append(bots, bot)
	}
	return bots, nil
}

// Minded returns a bot that the actor answers for.
func (v View) Minded(id storage.BotID) (*storage.Bot, error) {
	all, err := v.Tx.Bots()
	if i := slices.IndexFunc(all, func(b storage.Bot) bool { return b.ID == id && v.Minds(&b) }); i >= 0 {
		return &all[i], err
	}
	return nil, cmp.Or(err, ops.ErrUnseen)
}

// MindsAny reports whether Bots would list any. After an error it would not.
func MindsAny(s ops.Sight) bool {
	if s.Actor.Admin {
		return true
	}
	all, _ := s.Tx.Bots()
	return slices.ContainsFunc(all, func(b storage.Bot) bool { return s.Minds(&b) })
}
