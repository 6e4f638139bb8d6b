package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"deputy/core/learn"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

// Shelf is a partition that the actor may read.
type Shelf struct {
	ops.Shelf
	// ID names it in an address.
	ID, Title string
	// Changes and Promotes say what the actor may do with its entries.
	Changes, Promotes bool
}

// Note is an entry. Only NoteOn sets its Sources and History.
type Note struct {
	storage.Memory
	Provenance string
	Sources    []storage.Message
	History    []Note
}

// Memory is the actor's shelves, and entries of one of them.
type Memory struct {
	Shelves []Shelf
	// MoreGroups is the channel that the following groups come after, or zero.
	MoreGroups storage.ChannelID
	// Open is nil if there are no shelves.
	Open  *Shelf
	Notes []Note
	// Next is where the following entries start, or zero.
	Next int
}

// shelves opens the one with the id, or with none the first.
func (v View) shelves(id string, groups storage.SeatFilter) (m Memory, err error) {
	_, key, _ := strings.Cut(id, "-"+string(storage.ChannelMemory)+"-")
	open, _ := strconv.ParseInt(key, 10, 64) // Any other shelf has no channel.
	all, next, err := v.Shelves(groups, storage.ChannelID(open))
	m.MoreGroups = next
	for _, s := range all {
		shelf := Shelf{s, fmt.Sprintf("%d-%s-%s", s.Bot.ID, s.Kind, s.Key), "Notes on " + s.Key, v.MayChange(s), v.Minds(s.Bot) && s.Kind != storage.GlobalMemory}
		switch s.Kind {
		case storage.GlobalMemory:
			shelf.Title = "All channels"
		case storage.PersonMemory:
			shelf.Title = "Your profile"
		case storage.ChannelMemory:
			shelf.Title = v.placeOf(s.Channel).Title
		}
		m.Shelves = append(m.Shelves, shelf)
	}
	if i := slices.IndexFunc(m.Shelves, func(s Shelf) bool { return s.ID == id || id == "" }); i >= 0 {
		m.Open = &m.Shelves[i]
	}
	return m, err
}

// Memory searches a shelf by words, or with none lists it from an index on. episodes lets past conversations in.
// A shelf that is empty, or not the actor's, leaves Open nil. groups picks those that an admin is offered.
func (v View) Memory(groups storage.SeatFilter, shelf, words string, episodes bool, from int) (Memory, error) {
	m, err := v.shelves(shelf, groups)
	if err != nil || m.Open == nil {
		return m, err
	}
	notes := v.NotesOn(m.Open.Shelf)
	var found []storage.Memory
	if words != "" {
		found, err = memory.Search(v.Tx, notes.Visible, memory.Query{Text: words, Limit: pageSize, Outside: true, Episodes: episodes})
	} else if found, err = memory.List(v.Tx, notes.Visible, storage.MemoryFilter{Outside: true, Episodes: episodes, Offset: from, Limit: pageSize}); len(found) == pageSize {
		m.Next = from + pageSize
	}
	for _, entry := range found {
		m.Notes = append(m.Notes, Note{Memory: entry, Provenance: notes.Provenance(entry)})
	}
	return m, err
}

func (v View) entry(shelf string, id int64) (Memory, ops.Notes, *storage.Memory, error) {
	m, err := v.shelves(shelf, storage.SeatFilter{})
	if err != nil || m.Open == nil {
		return m, ops.Notes{}, nil, cmp.Or(err, ops.ErrUnseen)
	}
	notes := v.NotesOn(m.Open.Shelf)
	entry, err := notes.Get(id)
	if refusal, _ := refusalIn(err); refusal != "" {
		err = ops.ErrUnseen
	}
	return m, notes, entry, err
}

// NoteOn returns one entry with what it replaced, and those of the messages behind it that the actor may read.
func (v View) NoteOn(shelf string, id int64) (Memory, error) {
	m, notes, entry, err := v.entry(shelf, id)
	if err != nil {
		return m, err
	}
	note := Note{Memory: *entry, Provenance: notes.Provenance(*entry)}
	if note.Sources, err = v.Tx.Messages(entry.MessageIDs); err != nil {
		return m, err
	}
	note.Sources = slices.DeleteFunc(note.Sources, func(s storage.Message) bool { return !v.Reads(s.ChannelID, false) })
	older, err := memory.History(v.Tx, entry.Partition, id)
	for _, old := range older {
		note.History = append(note.History, Note{Memory: old, Provenance: notes.Provenance(old)})
	}
	m.Notes = []Note{note}
	return m, err
}

// ChangeNote corrects, forgets, promotes, confirms, pins or unpins an entry. Only a correction takes the text.
func (v View) ChangeNote(shelf string, id int64, verb, text string) (answer string, err error) {
	_, notes, m, err := v.entry(shelf, id)
	if err != nil {
		return "", err
	}
	switch answer = "Done."; verb {
	case "correct":
		m, err = notes.Reword(id, text)
		if answer = "Corrected. The old text stays as its history."; err == nil && learn.HoldsSecret(v.Host.Setup(), m.Text) {
			answer += " That looks like a password, key or token. Notes are not encrypted and are sent to the model."
		}
	case "forget":
		answer = "Forgotten: " + say.Clip(m.Text, 200)
		_, err = notes.Forget(id)
	case "promote":
		answer = "Copied to the bot's memory for all channels."
		_, err = notes.Promote(id)
	case "confirm":
		_, err = notes.Confirm(id)
	case "pin", "unpin":
		_, err = notes.Pin(id, verb == "pin")
	default:
		err = ops.ErrUnseen
	}
	return answer, err
}
