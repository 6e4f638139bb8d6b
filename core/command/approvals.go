package command

import (
	"fmt"
	"strconv"
	"strings"

	"deputy/core/approve"
	"deputy/core/say"
	"deputy/storage"
)

// Deny is the command for which admission fills Call.Docket. It serves an approver even where they are not admitted.
const Deny = "deny"

func approvalCommands() []command {
	return []command{
		entry("approvals", "[standing|revoke ID]", "Show the open cards again, or the standing approvals", false, approvals),
		entry(Deny, "[CARD] REASON", "Deny a request, and tell the bot why", false, denyCard),
	}
}

func approvals(c Call) (string, error) {
	switch words := strings.Fields(strings.ToLower(c.Arguments)); {
	case len(words) == 0:
		return repost(c)
	case len(words) == 1 && words[0] == "standing":
		return listStanding(c)
	case len(words) == 2 && words[0] == "revoke":
		revoked, err := c.RevokeStanding(words[1])
		return c.Lang.F("Revoked standing approval %d. The next such call will ask.", revoked.ID), err
	}
	return "", c.usage()
}

func repost(c Call) (string, error) {
	shown, open, err := approve.Repost(c.Tx, c.Seat.Channel.ID, c.Here, c.Actor)
	switch {
	case open == 0:
		return c.Lang.F("Nothing is waiting for approval."), err
	case shown < open:
		return c.Lang.F("Those are the newest %d of %d open requests.", shown, open), err
	}
	return c.Lang.F("Open requests: %d.", open), err
}

func listStanding(c Call) (string, error) {
	all, err := c.Tx.StandingApprovals(storage.StandingApproval{BotID: c.Seat.Bot.ID, ChannelID: c.Seat.Channel.ID})
	if len(all) == 0 {
		return c.Lang.F("There are no standing approvals here."), err
	}
	lines := []string{c.Lang.F("Standing approvals here. An admin can end one with %s.", c.typed("approvals revoke ID")), ""}
	for _, s := range all {
		maker, err := c.Tx.Person(s.Account)
		if err != nil {
			return "", err
		}
		by, call := string(s.Account), say.Code(s.Tool+" "+say.Clip(say.Reveal(s.Binding), 300))
		if maker != nil {
			by = maker.Name
		}
		line := c.Lang.F("ID %d: %s, given by %s, until %s", s.ID, call, say.Text(by), say.Time(s.ExpiresAt, c.Host.Setup().Zone(c.Actor)))
		if s.RunID != 0 {
			line = c.Lang.F("ID %d: %s, given by %s, for one run", s.ID, call, say.Text(by))
		}
		lines = append(lines, "- "+line)
	}
	return strings.Join(lines, "\n"), nil
}

func denyCard(c Call) (string, error) {
	reason := say.Line(c.Arguments)
	first, rest, _ := strings.Cut(reason, " ")
	if id, err := strconv.ParseUint(strings.Trim(first, "#:,"), 10, 63); err == nil {
		return c.Docket.Deny(c.Tx, c.Host.Setup(), c.Lang, storage.CardID(id), rest)
	}
	switch cards := c.Docket.Nearest(); len(cards) {
	case 0:
		return "", say.Errorf("There is no open request here that you may decide.")
	case 1:
		return c.Docket.Deny(c.Tx, c.Host.Setup(), c.Lang, cards[0], reason)
	default:
		return "", say.Errorf("Several requests are open here. Give the number that is on the card, as in %s.", c.typed(fmt.Sprintf("deny %d REASON", cards[len(cards)-1])))
	}
}
