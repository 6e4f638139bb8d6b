package command

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

const notesShown = 20

func remember(c Call) (string, error) {
	if c.Arguments == "" {
		return "", c.usage()
	}
	note := storage.Memory{Text: c.Arguments, AuthorName: c.Actor.Name, Source: storage.FromPerson, Labels: c.Message.Labels}
	_, err := memory.Add(c.Tx, c.Seat.Scope().Partition(), &note)
	if errors.Is(err, memory.ErrLength) {
		return "", say.Errorf("A note can hold at most %d characters.", memory.MaxNote)
	}
	return c.Lang.F("Noted for this channel, as #%d.", note.ID), err
}

func listMemory(c Call) (string, error) {
	notes, err := memory.Search(c.Tx, []storage.Partition{c.Seat.Scope().Partition()}, memory.Query{Text: c.Arguments, Limit: notesShown + 1, Outside: true})
	switch {
	case len(notes) > notesShown:
		return noteLines(notes[:notesShown]) + "\n" + c.Lang.F("There are more. %s searches them.", c.typed("memory WORDS")), err
	case len(notes) > 0:
		return noteLines(notes), err
	case c.Arguments != "":
		return c.Lang.F("No note in this channel matches that."), err
	}
	return c.Lang.F("I have no notes in this channel. %s adds one.", c.typed("remember TEXT")), err
}

func noteLines(notes []storage.Memory) string {
	var lines strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&lines, "- \\#%d %s (%s)\n", note.ID, say.Text(say.Clip(note.Text, 300)), say.Text(note.AuthorName))
	}
	return lines.String()
}

// forget takes a note's number. Given words, it deletes the one note that says them, or shows those that may be meant.
func forget(c Call) (string, error) {
	if c.Arguments == "" {
		return "", c.usage()
	}
	id, err := strconv.ParseInt(strings.TrimPrefix(c.Arguments, "#"), 10, 64)
	if err != nil {
		notes, err := memory.Search(c.Tx, []storage.Partition{c.Seat.Scope().Partition()}, memory.Query{Text: c.Arguments, Limit: 5, Outside: true})
		if err != nil || len(notes) == 0 {
			return c.Lang.F("No note in this channel matches that."), err
		}
		if (len(notes) > 1 || !strings.Contains(strings.ToLower(notes[0].Text), strings.ToLower(c.Arguments))) && !strings.EqualFold(notes[0].Text, c.Arguments) {
			return c.Lang.F("Which one? Give its number, as in %s.", c.typed(fmt.Sprint("forget ", notes[0].ID))) + "\n\n" + noteLines(notes), nil
		}
		id = notes[0].ID
	}
	gone, err := memory.Forget(c.Tx, c.Seat.Scope().Partition(), id)
	if errors.Is(err, memory.ErrNotFound) {
		return c.Lang.F("There is no note #%d in this channel.", id), nil
	} else if err != nil {
		return "", err
	}
	return c.Lang.F("Forgotten: %s", say.Text(say.Clip(gone.Text, 300))), err
}
