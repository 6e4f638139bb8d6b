package terminal

import (
	"strings"
	"testing"

	"deputy/core/chat"
)

func TestDraftsAreDrawnOverEachOtherAndOnlyForAPerson(t *testing.T) {
	const piped = "bot: one two\n"
	const watched = "bot: …\n" + "\r\x1b[1A\x1b[J" + "bot: one\nbot: \nbot: Using x\n" + "\r\x1b[3A\x1b[J" + piped
	for want, interactive := range map[string]bool{piped: false, watched: true} {
		var out strings.Builder
		a := New(strings.NewReader(""), &out)
		a.interactive, a.screen.size = interactive, func() (int, int, bool) { return 80, 24, true }
		_, _ = a.Working(t.Context(), here, "m", true)
		_, _ = a.Stream(t.Context(), "", chat.Draft{Place: here, ReplyTo: "m", Markdown: "one\n\nUsing x"})
		_, _ = a.Send(t.Context(), chat.Outgoing{Place: here, Part: &chat.Part{Plain: "one two"}})
		_, _ = a.Working(t.Context(), here, "m", false)
		if out.String() != want {
			t.Errorf("printed %q, want %q", out.String(), want)
		}
	}
}

func TestANoteStandsAboveTheDraft(t *testing.T) {
	var out strings.Builder
	a := New(strings.NewReader(""), &out)
	a.interactive, a.screen.size = true, func() (int, int, bool) { return 80, 24, true }
	_, _ = a.Working(t.Context(), here, "m", true)
	a.Note("Finishing.")
	_, _ = a.Working(t.Context(), here, "m", false)
	const eraseOneLine = "\r\x1b[1A\x1b[J"
	if want := "bot: …\n" + eraseOneLine + "note: Finishing.\nbot: …\n" + eraseOneLine; out.String() != want {
		t.Errorf("printed %q, want %q", out.String(), want)
	}
}
