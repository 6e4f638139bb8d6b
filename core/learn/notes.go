package learn

import (
	"deputy/memory"
	"deputy/storage"
)

// Vouch clears the outside mark of a note that a run makes, if it rests on the own words of the person who asked.
// What the run has read is not at hand, so any other word is taken to come from that. A topic with such a word is dropped.
func Vouch(note *storage.Memory, asked *storage.Message) {
	if note.Outside == "" || asked.Outside != "" {
		return
	}
	own := []passage{{Text: asked.Text}}
	if alone, _ := restsOnOwn(note.Text, claimOf(note.Text, asked.AuthorName), own, []passage{{Text: note.Text}}); !alone {
		return
	}
	if note.Outside = ""; len(without(claimOf(note.Topic, asked.AuthorName), termsIn(own))) > 0 {
		note.Topic = ""
	}
}

// Reworded deletes the bot's notes that rest on what an edit took out of a message, or that it now contradicts.
func Reworded(tx *storage.Tx, m *storage.Message, was string) error {
	removed := without(memory.Terms(was), memory.Terms(m.Text))
	return tx.DropNotesOn(m, func(note storage.BotNote) bool {
		claim := claimOf(note.Text, m.AuthorName)
		return len(without(claim, removed)) < len(claim) ||
			supports([]passage{{Text: was}}, note.Text, claim) && !supports([]passage{{Text: m.Text}}, note.Text, claim)
	})
}
