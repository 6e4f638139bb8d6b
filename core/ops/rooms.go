package ops

import (
	"cmp"
	"crypto/rand"
	"reflect"
	"slices"
	"strings"

	"deputy/core/chat"
	"deputy/storage"
)

// Partner is a chat that the actor has in the console: a private one with a bot, or a shared room.
type Partner struct {
	// Name is the bot's, or the shared room's with its "#".
	Name  string
	Bot   storage.Bot
	Room  storage.Room
	terms *storage.RoomTerms
}

// Passes reports whether what is said in this chat may be forwarded to another: what is local-only stays so.
func (p Partner) Passes(to Partner) bool { return !p.terms.LocalOnly || to.terms.LocalOnly }

// LinePasses is Passes for one line. Nothing says which run wrote one of the bot's, so it may repeat whatever the bot has read in its chat.
func (o Ops) LinePasses(from, to Partner, key string) (bool, error) {
	line, err := o.Tx.Line(from.Room, key)
	if err != nil || line.Writer != 0 || to.terms.LocalOnly {
		return from.Passes(to), err
	}
	shown, err := o.Tx.Shown(&storage.Channel{ID: from.Room.Channel, Address: from.Room.Address})
	return from.Passes(to) && !shown.LocalOnly, err
}

// Partners lists the actor's chats in the console: that with the default bot, those with the others, and the shared rooms.
func (o Ops) Partners() (partners []Partner, err error) {
	if o.Actor.ID == 0 { // The operator is nobody whom a run could act for.
		return nil, nil
	}
	bots, err := o.Tx.Bots()
	if err != nil {
		return nil, err
	}
	usual, err := o.Tx.BotNamed("")
	if err != nil {
		return nil, err
	}
	rooms, err := o.Tx.RoomsOf(o.Actor.ID)
	if err != nil {
		return nil, err
	}
	terms, err := o.Tx.RoomTerms(o.Actor)
	if err != nil {
		return nil, err
	}
	for _, bot := range bots {
		p := Partner{Name: bot.Name, Bot: bot, Room: storage.Room{Person: o.Actor.ID, Bot: bot.ID}, terms: terms[bot.ID]}
		if p.terms == nil {
			continue
		}
		if i := slices.IndexFunc(rooms, func(r storage.Room) bool { return r.Bot == bot.ID }); i >= 0 {
			p.Room = rooms[i]
		}
		if usual != nil && usual.ID == bot.ID {
			partners = slices.Insert(partners, 0, p)
		} else {
			partners = append(partners, p)
		}
	}
	shared, err := o.Tx.SharedRooms()
	for _, room := range shared {
		seat, err := o.Tx.MemberSeat(room, o.Actor)
		if err != nil {
			return nil, err
		}
		if _, name := room.Address.Split(); seat != nil {
			partners = append(partners, Partner{Name: name, Bot: *seat.Bot, Room: room, terms: &storage.RoomTerms{Settings: seat.Settings}})
		}
	}
	return partners, err
}

// Members lists who is in a shared room, each through one account. A private chat has none.
func (o Ops) Members(p Partner) (members []storage.Person, err error) {
	if !p.Room.Shared() {
		return nil, nil
	}
	people, err := o.Tx.People()
	listed := map[storage.PersonID]bool{}
	for _, person := range people {
		if !listed[person.ID] && p.terms.Admits(&person) {
			listed[person.ID], members = true, append(members, person)
		}
	}
	return members, err
}

// Partner returns the one of Partners with that name, or ErrUnseen.
func (o Ops) Partner(name string) (Partner, error) {
	partners, err := o.Partners()
	if i := slices.IndexFunc(partners, func(p Partner) bool { return p.Name == name }); i >= 0 {
		return partners[i], nil
	}
	return Partner{}, cmp.Or(err, ErrUnseen)
}

// EnterRoom returns the room of one of Partners, and makes a private one if need be.
func (o Ops) EnterRoom(p Partner) (storage.Room, error) {
	if p.Room.Shared() {
		return p.Room, nil
	}
	room, fresh := p.Room, p.Room.Channel == 0
	if fresh {
		// An address made of ids could be someone else's in a workspace that imports the bot.
		room.Address = chat.WebConnection.Address(strings.ToLower(rand.Text()[:12]))
	}
	stored, err := o.Tx.EnsureChannel(room.Address, o.Actor.Name+" with "+p.Name+" in the console")
	if err != nil {
		return room, err
	}
	// A first word in a DM can change the terms without changing the directory. Storing them makes every node read them anew.
	channel := *stored
	if channel.Enabled = nil; p.terms.Template == 0 {
		channel.Enabled = &p.terms.Settings
	}
	if !reflect.DeepEqual(channel.Enabled, stored.Enabled) {
		if err := o.Tx.SaveChannel(channel); err != nil {
			return room, err
		}
	}
	if !fresh {
		return room, nil
	}
	room.Channel, room.Person, room.Bot = stored.ID, o.Actor.ID, p.Bot.ID
	subject := storage.Subject{BotID: room.Bot, ChannelID: room.Channel}
	o.audit(storage.AuditAdmission, subject, storage.Detail{Outcome: "enabled"})
	equipped, err := o.Tx.Equips(o.Actor, p.terms)
	if o.Tx.AddRoom(room); !equipped {
		return room, err
	}
	return room, o.equip(subject)
}
