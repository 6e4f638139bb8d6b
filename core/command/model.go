package command

import (
	"strings"

	"deputy/core/say"
)

// chooseModel lists the models, or has an admin choose the channel's.
func chooseModel(c Call) (string, error) {
	name, setup := strings.TrimSpace(c.Arguments), c.Host.Setup()
	if name == "" {
		return listModels(c), nil
	}
	if strings.EqualFold(name, "reset") && setup.Models.Get(name) == nil {
		name = ""
	}
	seat, err := c.ChooseModel(c.Seat, name)
	if err != nil {
		return "", err
	}
	if seat.Channel.Model == "" {
		return c.Lang.F("This channel now uses the bot's own model."), nil
	}
	return c.Lang.F("This channel now uses %s. %s goes back to the bot's own model.", say.Code(name), c.typed("model reset")), nil
}

func listModels(c Call) string {
	setup := c.Host.Setup()
	var lines strings.Builder
	for _, name := range setup.Models.Names() {
		lines.WriteString("- " + say.Code(name))
		if setup.Models.Get(name).Local {
			lines.WriteString(" " + c.Lang.F("(local)"))
		}
		if name == setup.ModelFor(c.Seat) {
			lines.WriteString(" " + c.Lang.F("(in use)"))
		}
		lines.WriteString("\n")
	}
	if lines.Len() == 0 {
		return c.Lang.F("No model is set, so only commands work.")
	}
	return lines.String() + "\n" + c.Lang.F("An admin chooses one for this channel with %s.", c.typed("model NAME"))
}
