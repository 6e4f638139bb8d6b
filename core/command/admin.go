package command

import (
	"fmt"
	"slices"
	"strings"

	"deputy/core/ops"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

// target returns the command's words, and the channel that it is about: this one, or the one after --channel.
func (c Call) target() (*storage.Channel, []string, error) {
	typed, err := Words(c.Arguments)
	// Phones turn two hyphens into a dash.
	i := slices.IndexFunc(typed, func(word string) bool { return word == "--channel" || word == "—channel" })
	if err != nil || i < 0 {
		return c.Channel, typed, err
	}
	if i == len(typed)-1 {
		return nil, nil, say.Errorf("`--channel` needs a channel's name after it.")
	}
	channel, err := c.FindChannel(typed[i+1])
	return channel, slices.Delete(typed, i, i+2), err
}

// title names a channel in an answer.
func (c Call) title(channel *storage.Channel) string {
	if channel.ID == c.Channel.ID {
		return c.Lang.F("this channel")
	}
	return say.Text(channel.Title())
}

func (c Call) targetSeat() (*storage.Seat, []string, error) {
	channel, typed, err := c.target()
	if err != nil {
		return nil, nil, err
	}
	seat, err := c.SeatIn(channel)
	return seat, typed, err
}

func grant(c Call) (string, error) {
	seat, typed, err := c.targetSeat()
	if err != nil {
		return "", err
	}
	if len(typed) == 0 {
		return listGrants(c, seat)
	}
	granted, err := c.Grant(ops.LayerOf(seat), typed)
	if err != nil {
		return "", err
	}
	if granted.Mode == policy.Deny {
		return c.Lang.F("Now in force in %s: %s.", c.title(seat.Channel), say.Code(granted.String())), nil
	}
	effect, err := c.toolLines(seat, nil, granted.Tool)
	return c.Lang.F("Granted %s in %s.", say.Code(granted.String()), c.title(seat.Channel)) + "\n" + effect, err
}

func listGrants(c Call, seat *storage.Seat) (string, error) {
	grants, err := c.Grants(ops.LayerOf(seat))
	if len(grants) == 0 {
		return c.Lang.F("There are no grants in %s. %s adds one.", c.title(seat.Channel), c.typed("grant TOOL")), err
	}
	var lines strings.Builder
	for _, row := range grants {
		fmt.Fprintf(&lines, "- \\#%d %s\n", row.ID, say.Code(row.Spec.String()))
	}
	return lines.String(), err
}

func revoke(c Call) (string, error) {
	seat, typed, err := c.targetSeat()
	if err != nil {
		return "", err
	}
	if len(typed) != 1 {
		return "", c.usage()
	}
	revoked, err := c.Revoke(ops.LayerOf(seat), typed[0])
	return c.Lang.F("Revoked %s in %s.", say.Code(strings.Join(revoked, ", ")), c.title(seat.Channel)), err
}

func enable(c Call) (string, error) {
	channel, typed, err := c.target()
	if err != nil {
		return "", err
	}
	var choice storage.Choice
	bot, everyone, always := "", false, false
	for _, word := range typed {
		switch name, isBot := strings.CutPrefix(word, "bot="); {
		case isBot:
			bot = name
		case strings.EqualFold(word, "everyone"):
			everyone = true
		case strings.EqualFold(word, "always"):
			always = true
		case slices.Contains(ops.ToolChoices, storage.Choice(strings.ToLower(word))):
			choice = storage.Choice(strings.ToLower(word))
		default:
			return "", c.usage()
		}
	}
	seat, err := c.Enable(channel, bot, everyone)
	if err != nil {
		return "", err
	}
	answer := c.Lang.F("The bot is enabled in %s for the people who are paired. %s opens it to all who are in it.", c.title(seat.Channel), c.typed("enable everyone"))
	if seat.Members != nil || seat.Channel.Declared != nil || seat.Template != 0 || c.Here.Direct && channel == c.Channel {
		answer = c.Lang.F("The bot is enabled in %s.", c.title(seat.Channel))
	}
	if always {
		if err := c.AnswerAll(seat); err != nil {
			return "", err
		}
		answer += " " + c.Lang.F("It answers members even without a mention.")
	}
	if choice != "" {
		if err := c.GiveTools(seat, choice); err != nil {
			return "", err
		}
		names, err := c.ToolNames(seat)
		if len(names) == 0 {
			return answer + " " + c.Lang.F("It has no tools."), err
		}
		return answer + " " + c.Lang.F("Its tools: %s.", say.Code(strings.Join(names, ", "))), err
	}
	c.Tx.Send(c.Here, answer)
	return "", c.askToolsIfNone(seat)
}

func (c Call) askToolsIfNone(seat *storage.Seat) error {
	names, err := c.ToolNames(seat)
	if err != nil || len(names) > 0 {
		return err
	}
	return c.AskTools(seat, c.Here)
}

func disable(c Call) (string, error) {
	channel, typed, err := c.target()
	if err != nil {
		return "", err
	}
	if len(typed) > 0 {
		return "", c.usage()
	}
	return c.Lang.F("The bot is disabled in %s. Its notes are kept.", c.title(channel)), c.Disable(channel)
}
