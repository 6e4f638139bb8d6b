package learn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"deputy/core/host"
	"deputy/core/model"
	"deputy/core/say"
	"deputy/memory"
	"deputy/storage"
)

const episodeBatch = 100

// An episode's parts, in characters, add up to less than memory.MaxNote.
const askedLength, answerLength, deedsLength = 1200, 1500, 1000

// record writes the episodes of one batch of runs, in the transaction that takes them off the queue.
func record(ctx context.Context, h *host.Host) (more bool, err error) {
	setup := h.Setup()
	secrets := newScreen(setup)
	return storage.Get(ctx, h.Store, func(tx *storage.Tx) (bool, error) {
		ended, taken, err := tx.TakeEnded(episodeBatch)
		if err != nil {
			return false, err
		}
		episodes := map[storage.Scope][]*storage.Memory{}
		for _, run := range ended {
			scope := storage.Scope{Bot: run.Bot, Channel: run.ChannelID}
			episodes[scope] = append(episodes[scope], episodesOf(run, setup, secrets)...)
		}
		// Nodes lock partitions in one order.
		for _, scope := range slices.SortedFunc(maps.Keys(episodes), func(a, b storage.Scope) int {
			return cmp.Or(cmp.Compare(a.Bot, b.Bot), cmp.Compare(a.Channel, b.Channel))
		}) {
			if _, err := memory.Add(tx, scope.Partition(), episodes[scope]...); err != nil {
				return false, err
			}
		}
		return taken == episodeBatch, nil
	})
}

// episodesOf tells of a run in one entry, or in two if its answer alone is outside content.
func episodesOf(run storage.Ended, setup *host.Setup, secrets screen) []*storage.Memory {
	lines := []string{"Asked: " + secrets.excerpt(run.Text, askedLength)}
	var deeds []string
	for _, deed := range run.Deeds {
		// The bot's own tools, such as its notes, are not in the catalog.
		if line := tell(deed); (deed.Card != "" || setup.Tools.Get(deed.Tool) != nil) && !slices.Contains(deeds, line) {
			deeds = append(deeds, line)
		}
	}
	if len(deeds) > 0 {
		lines = append(lines, say.Clip(strings.Join(deeds, "\n"), deedsLength))
	}
	entry := func(suffix, outside string, lines ...string) *storage.Memory {
		return &storage.Memory{
			Text: strings.Join(lines, "\n"), Source: storage.FromEpisode, ExternalID: fmt.Sprint("run-", run.ID, suffix), AuthorName: run.AuthorName,
			ConversationID: run.Conversation, MessageIDs: []int64{run.MessageID}, CreatedAt: run.At,
			Labels: storage.Labels{AuthorID: run.AuthorID, ChannelID: run.ChannelID, Outside: outside, LocalOnly: run.LocalOnly || run.Run.LocalOnly},
		}
	}
	if answer := answerOf(run.Said); answer != "" {
		answered := "Answered: " + secrets.excerpt(answer, answerLength)
		if run.Outside == "" && run.Run.Outside != "" {
			return []*storage.Memory{entry("", "", lines...), entry("-answer", run.Run.Outside, lines[0], answered)}
		}
		lines = append(lines, answered)
	} else if run.State != storage.Done {
		lines = append(lines, "Ended: "+string(run.State))
	}
	return []*storage.Memory{entry("", run.Outside, lines...)}
}

// tell words a call. Its arguments stay out, since they may repeat task notes or another call's output.
func tell(d storage.Deed) string {
	outcome := "Not done: " + d.Tool
	switch {
	case d.OK:
		outcome = "Done: " + d.Tool
	case d.Card == storage.CardDenied:
		return "Rejected: " + d.Tool + ", by " + cmp.Or(d.DecidedBy, "someone")
	case d.Failure != "":
		outcome = "Tried: " + d.Tool + " (" + string(d.Failure) + ")"
	}
	if d.Card == storage.CardApproved {
		outcome += ", approved by " + cmp.Or(d.DecidedBy, "someone")
	}
	return outcome
}

func answerOf(said storage.Said) string {
	if said.Answer == nil || said.Answer.Role != model.Assistant {
		return ""
	}
	var text strings.Builder
	for _, part := range said.Answer.Parts {
		text.WriteString(part.Text)
	}
	return strings.TrimSpace(text.String())
}
