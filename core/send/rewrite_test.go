package send

import (
	"context"
	"errors"
	"testing"
	"time"

	"deputy/core/chat"
	"deputy/storage"
)

// expectOnly is expect for the calls about messages, after which nothing is left to send or to clear away.
func (s *stage) expectOnly(calls ...string) {
	s.t.Helper()
	s.expectMessages(calls...)
	ctx, cancel := context.WithTimeout(s.t.Context(), 45*time.Second)
	defer cancel()
	for quiet := false; !quiet; storage.Pause(ctx, 10*time.Millisecond) {
		var err error
		if quiet, err = storage.Get(ctx, s.store, (*storage.Tx).Quiet); err != nil {
			s.t.Fatal(err)
		}
	}
	s.calls <- "nothing more"
	s.expectMessages("nothing more")
}

// expectMessages overlooks the removal of the sign, which keeps its own time.
func (s *stage) expectMessages(calls ...string) {
	s.t.Helper()
	for _, want := range calls {
		got := s.next(want)
		for got == "working false" {
			got = s.next(want)
		}
		if got != want {
			s.t.Fatalf("the platform got %q, want %q", got, want)
		}
	}
}

// crash has a new node take over from one that is in the middle of a call.
func (s *stage) crash() {
	s.node.Close()
	s.join()
}

func TestAnEditThatACrashLeftUnrecordedIsMadeAgain(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("edit a to xyz", errHang)
	s.answer(s.drafting(), "xyz;more")
	s.expect("edit a to xyz")
	s.crash()
	s.expectOnly("edit a to xyz", "send more")
}

func TestAnEditThatMayHaveArrivedIsMadeAgain(t *testing.T) {
	s := newStage(t, chat.Pace{})
	s.script.Store("edit a to xyz", context.DeadlineExceeded)
	s.answer(s.drafting(), "xyz")
	s.expectOnly("edit a to xyz", "edit a to xyz")
}

func TestADraftThatCannotBeEditedGoesOnlyAfterTheAnswerHasCome(t *testing.T) {
	for _, refusal := range []error{chat.ErrUndeliverable, &chat.RateLimitedError{RetryAfter: time.Hour}} {
		t.Run(refusal.Error(), func(t *testing.T) {
			s := newStage(t, chat.Pace{})
			s.script.Store("edit a to xyz", refusal)
			s.script.Store("send xyz", errHang)
			s.answer(s.drafting(), "xyz")
			s.expectMessages("edit a to xyz", "send xyz")
			s.crash()
			s.expectOnly("send maybe xyz", "delete a")
		})
	}
}

// Discord finds a message by its text, and so may find the draft. The stage gives "abc" the draft's id.
func TestADraftThatKeepsFailingIsReplacedUnlessItProvesToBeTheAnswer(t *testing.T) {
	for answer, rest := range map[string][]string{"xyz": {"send xyz", "delete a"}, "abc": {"send abc"}} {
		t.Run(answer, func(t *testing.T) {
			s, edit := newStage(t, chat.Pace{}), "edit a to "+answer
			s.script.Store(edit, always{errors.New("HTTP 500")})
			s.answer(s.drafting(), answer)
			s.expectOnly(append([]string{edit, edit}, rest...)...)
		})
	}
}
