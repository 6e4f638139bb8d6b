package command

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"deputy/core/audience"
	"deputy/core/learn"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

const notesShown = 20

var (
	dictation = regexp.MustCompile(`(?is)^[\s\pZ]*(?:remember|记住|記住)[:：][\s\pZ]*([^\s\pZ].*)$`)
	// noteVerb tells "/memory pin 3" from a search for "pin code".
	noteVerb = regexp.MustCompile(`(?is)^(?:(correct|pin|unpin|confirm|history)[\s\pZ]+)?#?(\d{1,18})(?:[\s\pZ]+(.*))?$`)
)

// Dictated reports whether a message has the form "remember: …", which is a command too.
func Dictated(text string) bool { return dictation.MatchString(text) }

// withNotes gives a command the memory that its user has before them.
func withNotes(run func(Call, ops.Notes) (string, error)) func(Call) (string, error) {
	return func(c Call) (string, error) {
		notes, err := c.NotesIn(c.Seat, c.Here.Direct)
		if err != nil {
			return "", err
		}
		return run(c, notes)
	}
}

func (c Call) typedNote(text string) *storage.Memory {
	return &storage.Memory{Text: text, AuthorName: c.Actor.Name, Source: storage.FromPerson, Labels: c.Message.Labels}
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func remember(c Call, notes ops.Notes) (string, error) {
	note, zone := c.typedNote(c.Arguments), c.Host.Setup().Zone(c.Actor)
	// Phones turn two hyphens into a dash.
	if flag, rest := firstWord(c.Arguments); (flag == "--expires" || flag == "—expires") && !Dictated(c.Message.Text) {
		when, text := firstWord(rest)
		at, ok := audience.Expiry(when, zone)
		if !ok {
			return "", say.Errorf("An expiry is a span such as `12h`, `7d` or `2w`, or a date ahead as `YYYY-MM-DD`.")
		}
		note.Text, note.ExpiresAt = text, at
	}
	if note.Text == "" {
		return "", c.usage()
	}
	err := notes.Add(note)
	answer := c.Lang.F("Noted for this channel, as #%d.", note.ID)
	if c.Here.Direct {
		answer = c.Lang.F("Noted in your profile, as #%d.", note.ID)
	}
	if !note.ExpiresAt.IsZero() {
		answer += " " + c.Lang.F("It expires %s.", say.Time(note.ExpiresAt, zone))
	}
	return answer + c.secretWarning(note), err
}

// secretWarning is what to add to the answer about a typed note. It is empty unless that seems to hold a secret.
func (c Call) secretWarning(note *storage.Memory) string {
	if !learn.HoldsSecret(c.Host.Setup(), note.Text) {
		return ""
	}
	return "\n\n" + c.Lang.F("That looks like a password, key or token. Notes are not encrypted and are sent to the model. %s deletes it.", c.typed(fmt.Sprint("forget ", note.ID)))
}

func manageMemory(c Call, notes ops.Notes) (string, error) {
	match := noteVerb.FindStringSubmatch(c.Arguments)
	if match == nil {
		if verb, _ := firstWord(strings.ToLower(c.Arguments)); verb == "correct" {
			return "", say.Errorf("Write it as %s.", c.typed("memory correct NUMBER TEXT"))
		}
		return listMemory(c, notes)
	}
	id, err := strconv.ParseInt(match[2], 10, 64)
	switch verb, text := strings.ToLower(match[1]), match[3]; {
	case verb == "correct" && text == "":
		return "", say.Errorf("Write it as %s.", c.typed("memory correct NUMBER TEXT"))
	case verb == "correct":
		note := c.typedNote(text)
		err = notes.Correct(id, note)
		return c.Lang.F("Corrected. It is now #%d.", note.ID) + c.secretWarning(note), err
	case text != "" || err != nil:
		return listMemory(c, notes)
	case verb == "pin":
		_, err = notes.Pin(id, true)
		return c.Lang.F("Pinned #%d. It goes with every request here.", id), err
	case verb == "unpin":
		_, err = notes.Pin(id, false)
		return c.Lang.F("Unpinned #%d.", id), err
	case verb == "confirm":
		_, err = notes.Confirm(id)
		return c.Lang.F("Confirmed #%d.", id), err
	case verb == "history":
		return noteHistory(notes, id)
	}
	note, err := notes.Get(id)
	if err != nil {
		return listMemory(c, notes) // It may be a number to search for.
	}
	return "", notes.Browse(c.Here, *note)
}

func noteHistory(notes ops.Notes, id int64) (string, error) {
	note, err := notes.Get(id)
	if err != nil {
		return "", err
	}
	older, err := memory.History(notes.Tx, note.Partition, id)
	whole := say.Block(say.Reveal(note.Text)) + "\n" + say.Text(notes.Provenance(*note)) + "\n\n"
	if len(older) == 0 {
		return whole + notes.Lang.F("It replaced no earlier note."), err
	}
	return whole + notes.Lang.F("Before that, latest first:") + "\n\n" + noteLines(notes, older[:min(len(older), notesShown)]), err
}

func listMemory(c Call, notes ops.Notes) (string, error) {
	found, err := memory.Search(c.Tx, notes.Visible, memory.Query{Text: c.Arguments, Limit: notesShown + 1, Outside: true, Episodes: c.Name == "recall" && c.Arguments != ""})
	if err == nil && c.Arguments == "" {
		found, err = pinnedFirst(notes, found)
	}
	switch {
	case err != nil:
		return "", err
	case len(found) == 0 && c.Arguments != "":
		return c.Lang.F("No note in this channel matches that."), nil
	case len(found) == 0:
		return c.Lang.F("I have no notes in this channel. %s adds one.", c.typed("remember TEXT")), nil
	}
	shown := found[:min(len(found), notesShown)]
	list := noteLines(notes, shown) + "\n" + c.Lang.F("%s corrects a note, and %s shows its buttons.", c.typed("memory correct NUMBER TEXT"), c.typed("memory NUMBER"))
	if len(found) > notesShown {
		list += " " + c.Lang.F("There are more. %s searches them.", c.typed("memory WORDS"))
	}
	c.Tx.Send(c.Here, list)
	return "", notes.Browse(c.Here, shown...)
}

func pinnedFirst(notes ops.Notes, newest []storage.Memory) ([]storage.Memory, error) {
	all, err := memory.List(notes.Tx, notes.Visible, storage.MemoryFilter{Pinned: true, Outside: true, Limit: notesShown})
	for _, m := range newest {
		if !m.Pinned {
			all = append(all, m)
		}
	}
	return all, err
}

func noteLines(notes ops.Notes, entries []storage.Memory) string {
	notes.Showing(entries...)
	var lines strings.Builder
	for _, m := range entries {
		fmt.Fprintf(&lines, "- \\#%d %s (%s)\n", m.ID, say.Text(say.Clip(m.Text, 300)), say.Text(notes.Provenance(m)))
	}
	return lines.String()
}

// forget takes a note's number. Given words, it deletes the one note that says them, or shows those that may be meant.
func forget(c Call, notes ops.Notes) (string, error) {
	if c.Arguments == "" {
		return "", c.usage()
	}
	id, err := strconv.ParseInt(strings.TrimPrefix(c.Arguments, "#"), 10, 64)
	if err != nil {
		found, err := memory.Search(c.Tx, notes.Visible, memory.Query{Text: c.Arguments, Limit: 5, Outside: true})
		if err != nil || len(found) == 0 {
			return c.Lang.F("No note in this channel matches that."), err
		}
		if (len(found) > 1 || !strings.Contains(strings.ToLower(found[0].Text), strings.ToLower(c.Arguments))) && !strings.EqualFold(found[0].Text, c.Arguments) {
			return c.Lang.F("Which one? Give its number, as in %s.", c.typed(fmt.Sprint("forget ", found[0].ID))) + "\n\n" + noteLines(notes, found), nil
		}
		id = found[0].ID
	}
	gone, err := notes.Forget(id)
	if err != nil {
		return "", err
	}
	return c.Lang.F("Forgotten: %s", say.Text(say.Clip(gone.Text, 300))), nil
}
