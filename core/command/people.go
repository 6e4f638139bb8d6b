package command

import (
	"fmt"
	"strings"

	"deputy/core/ops"
	"deputy/core/say"
)

// mentioned returns the people that the command mentions or replies to, unless it names someone in its own way.
func (c Call) mentioned() (people []ops.Candidate) {
	if c.Arguments != "" && !strings.HasPrefix(c.Arguments, "@") {
		return nil
	}
	// Whole names only: "@bob" in a reply to bo is not about bo.
	typed := say.Line(strings.ReplaceAll(c.Arguments, ", @", " @")) + " "
	for _, user := range c.Mentions {
		if !user.Bot && (c.Arguments == "" || strings.Contains(typed, "@"+user.Name+" ")) {
			people = append(people, ops.Candidate{Account: c.Platform.Account(user.ID), Name: user.Name})
		}
	}
	return people
}

func pair(c Call) (string, error) {
	people := c.mentioned()
	switch {
	case len(people) > 0:
	case c.Arguments == "":
		return listKnocks(c)
	case strings.HasPrefix(c.Arguments, "@"):
		return "", say.Errorf("The platform does not tell me who that is. Reply to one of their messages with %s, or use their pairing code.", c.typed("pair"))
	default:
		found, err := c.FindCandidate(c.Arguments)
		if err != nil {
			return "", err
		}
		people = append(people, found)
	}
	for _, person := range people {
		seat, err := c.Pair(person)
		c.Tx.Send(c.Here, c.Lang.F("%s (%s) is paired.", say.Text(person.Name), say.Code(person.Account)))
		if seat != nil && err == nil {
			err = c.askToolsIfNone(seat)
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}

func listKnocks(c Call) (string, error) {
	if !c.Here.Direct {
		// Who wrote to the bot in private is not for a group to see.
		return "", say.Errorf("Give a pairing code or mention the person. In a DM, %s lists who has asked.", c.typed("pair"))
	}
	knocks, err := c.Knocks()
	var lines strings.Builder
	for _, k := range knocks[:min(len(knocks), 20)] {
		if k.Account == "" {
			fmt.Fprintf(&lines, "- %s: %s\n", say.Text(k.ChannelName), c.typed("enable --channel "+k.Code))
		} else {
			fmt.Fprintf(&lines, "- %s (%s): %s\n", say.Text(k.Name), say.Code(k.Account), c.typed("pair "+k.Code))
		}
	}
	if lines.Len() == 0 {
		return c.Lang.F("Nobody is waiting. People get a pairing code when they write to me."), err
	}
	return lines.String(), err
}

func unpair(c Call) (_ string, err error) {
	people := c.mentioned()
	if len(people) == 0 && c.Arguments == "" {
		return "", c.usage()
	}
	if len(people) == 0 {
		if people, err = c.FindKnown(c.Arguments); err != nil {
			return "", err
		}
	}
	for _, person := range people {
		if err := c.Unpair(person); err != nil {
			return "", err
		}
		c.Tx.Send(c.Here, c.Lang.F("%s (%s) is shut out until paired again.", say.Text(person.Name), say.Code(person.Account)))
	}
	return "", nil
}

// claimed greets the owner, whom admission has just made one or had before.
func claimed(c Call) (string, error) {
	return c.Lang.F("You own this gateway. In a DM I have all of my tools: ask me anything, or try %s. To use me in a group, add me and send %s there.",
		c.typed("help"), c.typed("enable")), nil
}
