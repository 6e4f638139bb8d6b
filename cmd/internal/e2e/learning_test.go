package e2e

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
	"deputy/storage"
)

// awaitLearned waits until memory's entries from a source are exactly these.
func (r *rig) awaitLearned(source string, want ...string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	for {
		got := r.queryText(`SELECT text FROM memories WHERE source = '` + source + `' ORDER BY created_at`)
		if slices.Equal(got, want) {
			return
		}
		if !storage.Pause(ctx, 100*time.Millisecond) {
			r.t.Fatalf("memory holds %q, want %q", got, want)
		}
	}
}

func TestLearningSurvivesACrashAndFollowsEditsAndErasure(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	extracting := make(chan struct{})
	r := newRig(t, chat.Telegram, func(ctx context.Context, request openaitest.Request) openaitest.Reply {
		switch {
		case !strings.Contains(request.System(), "worth remembering from a chat"):
			return openaitest.Reply{Text: "Noted."}
		case calls.Add(1) == 1:
			close(extracting)
			<-ctx.Done()
		case strings.Contains(request.LastUser(), "fish"):
			return openaitest.Reply{Text: `{"facts": [{"text": "Ben is allergic to fish.", "topic": "allergy", "messages": [1], "personal": true}]}`}
		}
		return openaitest.Reply{Text: `{"facts": [{"text": "Ben is allergic to nuts.", "topic": "allergy", "messages": [1], "personal": true}]}`}
	})
	dm := r.DM(r.ben)
	r.configure("bots:\n  ops: {learn_after: 1s}\nchannels:\n  %s: {bot: ops}\n", r.id(dm.Channel))
	gateway := r.start()
	speech := chattest.Speech{From: r.ben, Place: dm, Text: "I am allergic to nuts"}
	said := r.Say(speech)
	receive(t, "the extraction", extracting)
	gateway.end(syscall.SIGKILL)
	r.start()
	r.awaitLearned("extracted", "Ben is allergic to nuts.")
	r.awaitLearned("episode", "Asked: I am allergic to nuts\nAnswered: Noted.")
	if calls.Load() != 2 {
		t.Errorf("%d extractions, want the one that was killed and one more", calls.Load())
	}

	r.reword(said, speech, "I am allergic to fish")
	r.awaitLearned("extracted", "Ben is allergic to fish.")
	r.awaitLearned("episode", "Asked: I am allergic to fish")
	r.cli("person", "erase", "ben", "--yes")
	r.awaitLearned("extracted")
	r.awaitLearned("episode")
}

func TestEpisodesTellWhatWasApprovedAndRejected(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Slack)
	d.permit("tickets.*", "")
	d.open()
	d.Click(d.ana, d.propose(d.ana, d.dm, "open"), "Approve")
	d.hears(d.dm, "open ended")
	d.Click(d.ana, d.propose(d.ana, d.dm, "close"), "Deny")
	d.awaitLearned("episode", "Asked: open\nDone: tickets.post, approved by ana", "Asked: open\nAnswered: open ended ok",
		"Asked: close\nRejected: tickets.post, by ana", "Asked: close\nAnswered: close ended denied")
}
