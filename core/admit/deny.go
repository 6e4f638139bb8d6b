package admit

import (
	"context"
	"fmt"
	"regexp"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/command"
	"deputy/storage"
)

var denial = regexp.MustCompile(`(?is)^\s*(?:(?:deny|no)(?:$|[\s,.:;!–—，。：！]+)|(?:拒绝|不行)[\s,.:;!，。：！]*)(.*)$`)

// repliesNo reports whether a message is someone's own "deny" or "no" in reply to something that the bot wrote.
func repliesNo(m chat.Message) bool {
	return m.Quote != nil && m.Quote.Own && m.RepliesTo != "" && !m.From.Bot && !m.Forwarded &&
		len(m.Text) <= MaxMessageBytes && denial.MatchString(m.Text)
}

func (in *Inbox) docket(ctx context.Context, m chat.Message) (approve.Docket, error) {
	return approve.DocketOf(ctx, in.host, in.decider(m.From, m.Place))
}

func (in *Inbox) decider(from chat.User, at chat.Place) approve.Decider {
	return approve.Decider{Account: in.platform.Account(from.ID), Name: name(from.Name),
		At: storage.Target{Address: in.connection.Address(at.Channel), Thread: at.Thread}}
}

// reply treats a "no" as the deny command if it replies to an open card that its author may decide, and else as any
// other message. The card is known by the id of its message, never by quoted text, which a model could imitate.
func (in *Inbox) reply(ctx context.Context, m chat.Message) error {
	docket, err := in.docket(ctx, m)
	if err != nil {
		return err
	}
	card := docket.ShownBy(m.RepliesTo)
	if card == 0 {
		return in.alone(ctx, m, in.said)
	}
	reason := storage.Clean(denial.FindStringSubmatch(m.Text)[1])
	return in.obey(ctx, m, command.Call{Name: command.Deny, Arguments: fmt.Sprintf("%d %s", card, reason), Docket: docket})
}
