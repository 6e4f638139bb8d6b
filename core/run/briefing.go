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
	notes, err := t.notes(tx)
	if lines = append(lines, notes...); err != nil {
		return "", err
	}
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
