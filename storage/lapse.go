package storage

import (
	"cmp"

	"deputy/core/chat"
	"deputy/policy"
)

// Owns reports whether a person's DM with a bot starts with all its tools.
func (p *Person) Owns(bot *Bot) bool {
	return p.Standing == Owner || p.ID == bot.HolderID || p.Admin && bot.HolderID == 0
}

// Lapse follows a change in who is admitted, or an import of grants. It ends the sessions of those who no longer are admitted, so that
// admitting them again revives none, and takes back the grants whose owner no longer owns the bot.
func (tx *Tx) Lapse() error {
	tx.exec(`DELETE FROM console_keys k WHERE workspace_id = $1 AND person_id <> 0
		AND NOT EXISTS (SELECT FROM account_holders WHERE workspace_id = $1 AND account = k.account AND id = k.person_id AND known)`, tx.store.workspace)
	var owned []struct {
		ID      int64
		Bot     BotID
		Channel ChannelID
		Owner   chat.Account
		Spec    policy.Grant
	}
	tx.query(`SELECT id, bot_id, channel_id, owner, spec FROM grants WHERE workspace_id = $1 AND owner <> '' AND NOT revoked`, tx.store.workspace).Query(appendRows(&owned))
	if err := tx.Flush(); err != nil {
		return err
	}
	for _, g := range owned {
		if holds, err := tx.stillOwns(g.Owner, g.Bot, g.Channel); err != nil {
			return err
		} else if !holds {
			tx.exec(`UPDATE grants SET revoked = true WHERE workspace_id = $1 AND id = $2`, tx.store.workspace, g.ID)
			tx.Audit(Audit{Kind: AuditRevoke, BotID: g.Bot, ChannelID: g.Channel, Detail: Detail{Tool: g.Spec.Tool, Rule: g.ID, Note: g.Spec.String(), Outcome: "lapsed"}})
		}
	}
	return nil
}

func (tx *Tx) stillOwns(owner chat.Account, id BotID, in ChannelID) (bool, error) {
	channel, err := tx.Channel(in)
	if err != nil {
		return false, err
	}
	if channel.onWeb() {
		room, err := tx.roomIn(channel)
		if room == nil {
			return false, err
		}
		person, err1 := tx.strongest(room.Person)
		terms, err2 := tx.termsIn(*room)
		holds, err3 := tx.Equips(person, terms)
		return holds, cmp.Or(err1, err2, err3)
	}
	person, err1 := tx.Person(owner)
	bot, err2 := tx.Bot(id)
	return person != nil && person.Owns(bot), cmp.Or(err1, err2)
}
