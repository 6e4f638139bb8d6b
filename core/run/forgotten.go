package run

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"deputy/storage"
)

// StepsToShow returns a run's steps without the notes that have since been forgotten.
func StepsToShow(tx *storage.Tx, run storage.RunID) ([]storage.Step, error) {
	steps, err := tx.Steps(run)
	if err != nil {
		return nil, err
	}
	return steps, dropForgotten(tx, steps)
}

// dropForgotten puts a remark in place of each note in a briefing that is no longer stored. Steps that hold no notes cost no round trip.
func dropForgotten(tx *storage.Tx, steps []storage.Step) error {
	for i, step := range steps {
		lines, notes := strings.Split(step.Briefing, "\n"), map[int]int64{}
		for at, line := range lines {
			if n := (note{}); json.Unmarshal([]byte(line), &n) == nil && n.ID != 0 && n.On != "" {
				notes[at] = n.ID
			}
		}
		if len(notes) == 0 {
			continue
		}
		kept, err := tx.KeptMemories(slices.Collect(maps.Values(notes)))
		if err != nil {
			return err
		}
		for at, id := range notes {
			if !slices.Contains(kept, id) {
				lines[at] = "(A note was sent here that has since been forgotten.)"
			}
		}
		steps[i].Briefing = strings.Join(lines, "\n")
	}
	return nil
}
