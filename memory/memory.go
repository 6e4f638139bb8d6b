// Package memory keeps a bot's notes. Every function takes the scope that it works in,
// which comes from a run or a command's channel and never from a model.
package memory

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"deputy/storage"
)

// MaxNote is the length of the longest note, in characters.
const MaxNote = 4000

const (
	// Only the start of a long message is searched for.
	maxQueryBytes = 4096
	// What is recalled into a run: the best matches, then the newest notes if there are few matches.
	maxRecalled, leastRecalled = 10, 5
	recalledBytes              = 4000
)

// ErrLength refuses a note that is empty or longer than MaxNote.
var ErrLength = errors.New("a note must hold between 1 and 4,000 characters")

// Remember stores a note and sets its ID.
func Remember(tx *storage.Tx, scope storage.Scope, note *storage.Memory) error {
	note.Text = strings.TrimSpace(storage.Clean(note.Text))
	if note.Text == "" || utf8.RuneCountInString(note.Text) > MaxNote {
		return ErrLength
	}
	return tx.AddMemory(scope, note, Terms(note.Text))
}

// Search returns the notes that match a query, best first, or the newest if the query is blank.
func Search(tx *storage.Tx, scope storage.Scope, query string, limit int) ([]storage.Memory, error) {
	if strings.TrimSpace(query) == "" {
		return tx.Memories(scope, limit)
	}
	return tx.SearchMemories(scope, terms(query[:min(len(query), maxQueryBytes)], false), limit)
}

// Recall returns the notes that a run should see for a message. A note that is merely
// recent is left out if it would restrict a run of this origin further.
func Recall(tx *storage.Tx, scope storage.Scope, message string, origin storage.Origin) ([]storage.Memory, error) {
	notes, err := Search(tx, scope, message, maxRecalled)
	if err != nil {
		return nil, err
	}
	if len(notes) < leastRecalled {
		newest, err := tx.Memories(scope, leastRecalled)
		if err != nil {
			return nil, err
		}
		for _, note := range newest {
			restricts := note.LocalOnly && !origin.LocalOnly || note.Outside != "" && origin.Outside == ""
			if len(notes) < leastRecalled && !restricts && !slices.ContainsFunc(notes, func(n storage.Memory) bool { return n.ID == note.ID }) {
				notes = append(notes, note)
			}
		}
	}
	size := 0
	for i, note := range notes {
		if size += len(note.Text); i > 0 && size > recalledBytes {
			return notes[:i], nil
		}
	}
	return notes, nil
}
