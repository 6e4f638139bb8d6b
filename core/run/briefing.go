package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"deputy/core/say"
	"deputy/storage"
)

const maxWaitingLines = 10

func (t *turn) briefing(tx *storage.Tx) (string, error) {
	lines := []string{"Now: " + time.Now().In(t.host.Setup().Zone(t.authority.Person)).Format("Monday 2006-01-02 15:04 MST (-07:00)")}
	lines = append(lines, t.lenderLines()...)
	tasks, err := t.taskLines(tx)
	if lines = append(lines, tasks...); err != nil {
		return "", err
	}
	if !t.OthersWaiting {
		return strings.Join(lines, "\n"), nil
	}
	waiting, err := t.waitingLines(tx)
	return strings.Join(append(lines, waiting...), "\n"), err
}

// contextOf is a step's briefing with its notes, as the model gets it.
func contextOf(step storage.Step) string {
	if len(step.Notes) == 0 {
		return step.Briefing
	}
	lines := []string{step.Briefing, "Your notes:"}
	for _, n := range step.Notes {
		if n.Text == "" {
			lines = append(lines, "(A note was sent here that has since been forgotten.)")
		} else {
			lines = append(lines, encode(worded(n)))
		}
	}
	return strings.Join(lines, "\n")
}

// StepsToShow returns a run's steps with their notes written into their briefings.
func StepsToShow(tx *storage.Tx, run storage.RunID) ([]storage.Step, error) {
	steps, err := tx.Steps(run)
	if err != nil {
		return nil, err
	}
	tx.QueueNotes(steps)
	err = tx.Flush()
	for i, step := range steps {
		steps[i].Briefing, steps[i].Notes = contextOf(step), nil
	}
	return steps, err
}

// waitingLines gives each open card of the conversation a line.
func (t *turn) waitingLines(tx *storage.Tx) (lines []string, err error) {
	cards, err := tx.OpenCards(storage.CardFilter{Channel: t.ChannelID, Conversation: t.ConversationID, Limit: maxWaitingLines})
	if err != nil || len(cards) == 0 {
		return nil, err
	}
	lines = append(lines, "These earlier requests wait for approval. Calling the same tool for the same person replaces their whole request; to keep a call as well, make it again too.")
	for _, card := range slices.Backward(cards) {
		calls, err := tx.CallsOn(card)
		if err != nil {
			return nil, err
		}
		run, err := tx.Run(card.RunID)
		if err != nil {
			return nil, err
		}
		asked, err := tx.Message(run.MessageID)
		if err != nil {
			return nil, err
		}
		for _, call := range slices.DeleteFunc(calls, func(c *storage.Call) bool { return !t.mayCall(wireName(c.Tool)) }) {
			if t.Inherit(run.Origin); run.Borrowed {
				call.Arguments = "(not shown)"
			}
			lines = append(lines, fmt.Sprintf("Request %d: %s %s, for %s", card.ID, wireName(call.Tool), say.Clip(call.Arguments, 1000), encode(say.Clip(t.speaker(*asked), 300))))
		}
	}
	return lines, nil
}
