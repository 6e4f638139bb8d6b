package storage

import (
	"cmp"
	"slices"

	"deputy/core/chat"
)

// Nobody enables a private room. It is served for as long as its person has a reason to talk to its bot.

// RoomTerms say how a person's room with a bot is served.
type RoomTerms struct {
	Settings
	// Template is the "web:*" entry, if that is what admits them.
	Template ChannelID
	// dm is the seat of the person's DM with the bot on a platform, or nil.
	dm *Seat
}

// RoomTerms returns those of each bot that a person may talk to in the console. An admin has them all, and a holder
// their own. Anyone else has the bot of the "web:*" entry if that admits them or, with no entry, those of their DMs.
func (tx *Tx) RoomTerms(person *Person) (map[BotID]*RoomTerms, error) {
	bots, err := tx.Bots()
	if err != nil {
		return nil, err
	}
	dms, err := tx.dmsOf(person)
	if err != nil {
		return nil, err
	}
	entry, err := tx.ChannelAt(chat.WebConnection.Address("*"))
	declared, all := entry != nil && entry.Declared != nil, map[BotID]*RoomTerms{}
	for _, bot := range bots {
		switch dm := dms[bot.ID]; {
		case declared && !entry.Disabled && entry.Declared.BotID == bot.ID && entry.Declared.Admits(person):
			all[bot.ID] = &RoomTerms{Settings: *entry.Declared, Template: entry.ID}
		case person.Admin || bot.HolderID == person.ID || !declared && dm != nil:
			terms := &RoomTerms{Settings: Settings{BotID: bot.ID}, dm: dm}
			if all[bot.ID] = terms; dm != nil {
				terms.Approvers, terms.LocalOnly, terms.Language, terms.Budget = dm.Approvers, dm.LocalOnly, dm.Language, dm.Budget
			}
		}
	}
	return all, err
}

// dmsOf returns, for each bot, a DM on a platform that admits a person now: a local-only one if there is any.
func (tx *Tx) dmsOf(person *Person) (map[BotID]*Seat, error) {
	spoken, err := tx.SpokenBy(person.ID)
	slices.SortFunc(spoken, func(a, b Speaker) int { return cmp.Compare(a.Channel, b.Channel) })
	dms := map[BotID]*Seat{}
	for _, speaker := range spoken {
		if !speaker.Direct {
			continue
		}
		channel, err := tx.Channel(speaker.Channel)
		if err != nil {
			return nil, err
		} else if channel.onWeb() {
			continue
		}
		seat, err := tx.Seat(channel)
		if err != nil {
			return nil, err
		}
		if seat != nil && seat.Admits(person) && (dms[seat.Bot.ID] == nil || seat.LocalOnly) {
			dms[seat.Bot.ID] = seat
		}
	}
	return dms, err
}

func (c *Channel) onWeb() bool {
	connection, id := c.Address.Split()
	return connection == chat.WebConnection && id != "*"
}

type roomIn ChannelID

// roomIn returns the private room of a channel, without its changing fields, or nil.
func (tx *Tx) roomIn(c *Channel) (*Room, error) {
	if !c.onWeb() || c.Address.SharedRoom() {
		return nil, nil
	}
	return cached(tx, roomIn(c.ID), func() (*Room, error) {
		rooms, err := tx.rooms(`channel_id = $2`, c.ID)
		if len(rooms) == 0 {
			return nil, err
		}
		return &Room{Channel: c.ID, Person: rooms[0].Person, Bot: rooms[0].Bot}, err
	})
}

type termsIn ChannelID

// termsIn returns nil unless a room's person may talk to its bot now.
func (tx *Tx) termsIn(room Room) (*RoomTerms, error) {
	return cached(tx, termsIn(room.Channel), func() (*RoomTerms, error) {
		person, err := tx.strongest(room.Person)
		if person == nil {
			return nil, err
		}
		all, err := tx.RoomTerms(person)
		return all[room.Bot], err
	})
}

// strongest returns a person through the admitted account of theirs that may do most, or nil.
func (tx *Tx) strongest(id PersonID) (found *Person, err error) {
	people, err := tx.People()
	for _, p := range people {
		if p.ID == id && (found == nil || p.Standing == Owner) {
			found = &p
		}
	}
	return found, err
}

// Equips reports whether a new DM of a person's would get all tools on these terms, whichever platform it were on.
func (tx *Tx) Equips(person *Person, terms *RoomTerms) (bool, error) {
	if person == nil || terms == nil {
		return false, nil
	} else if terms.Template != 0 {
		return person.Standing == Owner, nil
	}
	usual, err := tx.BotNamed("")
	if usual == nil || usual.ID != terms.BotID || !person.Owns(usual) {
		return false, err
	}
	if person.Standing == Owner { // No wildcard entry holds back whoever claimed the gateway.
		return terms.dm == nil || terms.dm.Channel.Declared == nil, nil
	}
	var undeclared bool
	tx.query(`SELECT NOT EXISTS (SELECT FROM channels WHERE workspace_id = $1 AND declared IS NOT NULL)`, tx.store.workspace).QueryRow(into(&undeclared))
	err = tx.Flush()
	return undeclared, err
}
