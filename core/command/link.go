package command

import (
	"strings"

	"deputy/core/ops"
	"deputy/core/say"
)

func link(c Call) (string, error) {
	if !c.Here.Direct {
		// Others have seen any code that was typed here.
		return c.Lang.F("Accounts are linked in a direct message only. A code that was typed here no longer works."), c.SpoilLink(c.Arguments)
	}
	others, err := c.Tx.Linked(c.Actor.ID)
	switch off := strings.EqualFold(c.Arguments, "off"); {
	case err != nil:
		return "", err
	case off && len(others) == 0:
		return c.Lang.F("You have linked no other account. Those that the config lists together stay together."), nil
	case off:
		return c.Lang.F("Unlinked. What was remembered through each account stays with that account."), c.Unlink()
	case c.Arguments != "":
		return "", c.AskLink(c.Arguments, c.Channel)
	}
	code, err := c.OfferLink(c.Channel)
	answer := c.Lang.F("Within %d minutes, send me the command `link %s` in a direct message from your other account. Give this code to nobody.", int(ops.LinkLife.Minutes()), code)
	if err != nil || len(others) == 0 {
		return answer, err
	}
	accounts, err := c.AccountsOf(others...)
	return answer + "\n\n" + c.Lang.F("Linked already: %s. %s ends that.", say.Text(accounts), c.typed("link off")), err
}
