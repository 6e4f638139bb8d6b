package command

import (
	"strings"

	"deputy/core/budget"
	"deputy/core/identity"
	"deputy/core/say"
	"deputy/storage"
)

// shownTools keeps the bot's view of itself short, however many tools it has.
const shownTools = 30

func identityCommands() []command {
	return []command{
		entry("whoami", "", "Show who the bot is, what it may touch here and its budget", false, Call.WhoAmI),
		entry("pause", "[BOT]", "Hold all the bot's work (its holder and admins)", false, func(c Call) (string, error) { return c.pause(true) }),
		entry("resume", "[BOT]", "Let a paused bot go on (its holder and admins)", false, func(c Call) (string, error) { return c.pause(false) }),
	}
}

func (c Call) pause(pause bool) (_ string, err error) {
	bot := c.Seat.Bot
	if c.Arguments != "" {
		if bot, err = c.BotNamed(say.Clip(c.Arguments, 100)); err != nil {
			return "", err
		}
	}
	return c.Pause(bot, pause)
}

// WhoAmI is the bot's view of itself, as it is for the actor in the seat. It needs only Ops, Seat and Here.
func (c Call) WhoAmI() (string, error) {
	s, err := identity.Of(c.Tx, c.Seat.Bot)
	if err != nil {
		return "", err
	}
	here, err := c.NotesIn(c.Seat, c.Here.Direct)
	if err != nil {
		return "", err
	}
	notes := 0
	for _, partition := range here.Own {
		count, err := c.Tx.CountMemories(partition, storage.MemoryFilter{Outside: true})
		if notes += count; err != nil {
			return "", err
		}
	}
	lines := append(c.cardLines(s), c.Lang.F("Notes that I keep for this channel: %d", notes))
	parts := []string{c.Lang.F("I am %s.", say.Code(c.Seat.Bot.Name)), "- " + strings.Join(lines, "\n- ")}

	tools, err := c.toolLines(c.Seat, c.Actor, "*")
	if err != nil {
		return "", err
	}
	switch listed := strings.Split(tools, "\n")[1:]; {
	case len(listed) == 0 || s.State != identity.Active:
		parts = append(parts, c.Lang.F("I may touch nothing here."))
	case len(listed) > shownTools:
		parts = append(parts, c.Lang.F("Of the %d tools that I may use here, the first are:", len(listed)), strings.Join(listed[:shownTools], "\n"))
	default:
		parts = append(parts, c.Lang.F("What I may touch here:"), strings.Join(listed, "\n"))
	}

	limits, err := budget.Remaining(c.Tx, c.Host.Setup(), c.Seat, c.Actor)
	if len(limits) == 0 {
		return strings.Join(append(parts, c.Lang.F("My budget has no limit.")), "\n\n"), err
	}
	var left []string
	for _, limit := range limits {
		left = append(left, "- "+limit.In(c.Lang))
	}
	return strings.Join(append(parts, c.Lang.F("My budget:"), strings.Join(left, "\n")), "\n\n"), err
}

func (c Call) cardLines(s *identity.Standing) (lines []string) {
	switch s.State {
	case identity.Active:
		lines = append(lines, c.Lang.F("Identity: %s, with a card that is valid until %s and renews itself", say.Code(s.Card.ID), say.Time(s.Card.Expires(), c.Host.Setup().Zone(c.Actor))))
	case identity.Paused:
		lines = append(lines, c.Lang.F("Identity: %s, paused until %s is resumed", say.Code(s.Stored.ID), say.Code(s.Because)))
	default:
		lines = append(lines, s.State.Sentence(c.Lang))
	}
	if s.Holder == "" {
		lines = append(lines, c.Lang.F("Holder: none is named, so the admins answer for me"))
	} else {
		lines = append(lines, c.Lang.F("Holder: %s", say.Text(s.Holder)))
	}
	if parent := c.Seat.Bot.Parent; parent != "" {
		lines = append(lines, c.Lang.F("Parent: %s, whose limits bind me too", say.Code(parent)))
	}
	return lines
}
