package ops

import (
	"cmp"
	"maps"
	"slices"

	"deputy/core/audience"
	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

// Shelf is a partition that the actor may read away from the chat.
type Shelf struct {
	storage.Partition
	Bot *storage.Bot
	// Channel is set for a channel's partition.
	Channel *storage.Channel
	// own says that the actor may change it freely, and localOnly that what is written there is.
	own, localOnly bool
}

// groupsShown is how many of the groups that are not their own an admin is offered at once.
const groupsShown = 20

// Shelves lists what the actor could recall in their own channels, as far as it is not empty. An admin also gets each bot's global
// and resource notes, a page of the groups that match with the After of the next page, and the group that is open.
// Nobody gets another person's profile or DM.
func (s Sight) Shelves(groups storage.SeatFilter, open storage.ChannelID) (shelves []Shelf, next storage.ChannelID, err error) {
	among := append(s.owned(), open)
	seats, _, err := s.page(s.Tx.Seats, storage.SeatFilter{Among: among}, len(among))
	if err != nil {
		return nil, 0, err
	}
	var shared []storage.Partition
	if s.Actor.Admin {
		var more []*storage.Seat
		if more, next, err = s.page(s.Tx.RememberingGroups, groups, groupsShown); err != nil {
			return nil, 0, err
		}
		seats = append(seats, more...)
		if shared, err = s.Tx.SharedPartitions(); err != nil {
			return nil, 0, err
		}
	}
	shelves, err = s.shelvesOf(seats, shared)
	return shelves, next, err
}

func (s Sight) shelvesOf(seats []*storage.Seat, shared []storage.Partition) (shelves []Shelf, err error) {
	readable := map[storage.Partition]Shelf{}
	add := func(seat *storage.Seat, p storage.Partition, own bool) {
		shelf := Shelf{Partition: p, Bot: seat.Bot, own: own}
		if p.Kind == storage.ChannelMemory {
			shelf.Channel, shelf.localOnly = seat.Channel, seat.LocalOnly
		}
		if _, listed := readable[p]; !listed && p.Kind != storage.TaskMemory {
			readable[p] = shelf
		}
	}
	for _, seat := range seats {
		if s.Owns(seat.Channel.ID) {
			notes, err := s.NotesIn(seat, s.DMOf(seat.Channel.ID) != "")
			if err != nil {
				return nil, err
			}
			for _, p := range notes.Visible {
				add(seat, p, notes.Owns(p))
			}
		} else if s.Reads(seat.Channel.ID, false) {
			add(seat, seat.Scope().Partition(), false)
		}
	}
	for _, p := range shared {
		bot, err := s.Tx.Bot(p.Bot)
		if err != nil {
			return nil, err
		}
		add(&storage.Seat{Bot: bot}, p, false)
	}
	filled, err := s.Tx.Filled(slices.Collect(maps.Keys(readable)))
	for _, p := range filled {
		shelves = append(shelves, readable[p])
	}
	slices.SortStableFunc(shelves, func(a, b Shelf) int {
		return cmp.Or(cmp.Compare(a.Bot.Name, b.Bot.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key))
	})
	return shelves, err
}

// NotesOn returns the operations on one of Shelves. They show nothing in any channel.
func (s Sight) NotesOn(shelf Shelf) Notes {
	a := audience.Audience{Visible: []storage.Partition{shelf.Partition}}
	if shelf.own {
		a.Own = a.Visible
	}
	return Notes{s.Ops, a, &storage.Seat{Bot: shelf.Bot, Channel: &storage.Channel{}, Settings: storage.Settings{LocalOnly: shelf.localOnly}}}
}

// MayChange reports whether the actor may change a shelf's entries.
func (s Sight) MayChange(shelf Shelf) bool { return shelf.own || s.Minds(shelf.Bot) }

// Reword is Correct for text that came in no message.
func (n Notes) Reword(id int64, text string) (*storage.Memory, error) {
	old, err := n.Get(id)
	if err != nil {
		return nil, err
	}
	newer := &storage.Memory{Text: text, AuthorName: n.Actor.Name, Source: storage.FromPerson,
		Labels: storage.Labels{AuthorID: n.Actor.ID, ChannelID: old.ChannelID, LocalOnly: n.seat.LocalOnly}}
	return newer, n.Correct(id, newer)
}

// Promote copies a note, with its marks, to the bot's global memory.
func (n Notes) Promote(id int64) (*storage.Memory, error) {
	m, err := n.Get(id)
	switch {
	case err != nil:
		return nil, err
	case !n.Actor.Admin && n.Actor.ID != n.seat.Bot.HolderID:
		return nil, say.Errorf("Only the bot's holder or an admin can do that.")
	case m.Source == storage.FromEpisode:
		return nil, say.Errorf("A past conversation stays in its channel. Only a note can be promoted.")
	}
	copied := &storage.Memory{Text: m.Text, Topic: m.Topic, AuthorName: m.AuthorName, Source: m.Source, Labels: m.Labels, Confirmed: m.Confirmed, ExpiresAt: m.ExpiresAt}
	copied.LocalOnly = m.LocalOnly || n.seat.LocalOnly
	n.audit(storage.AuditMemory, storage.Subject{BotID: n.seat.Bot.ID, ChannelID: m.ChannelID}, storage.Detail{Outcome: "promoted", Note: entryNumber(id)})
	_, err = memory.Add(n.Tx, storage.GlobalPartition(n.seat.Bot.ID), copied)
	return copied, err
}
