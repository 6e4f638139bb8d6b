package e2e

import (
	"bytes"
	"testing"

	"deputy/core/chat"
)

func TestARunThatWaitedIsNotSentANoteForgottenMeanwhile(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	d.ask(d.ana, d.group, "/remember the first door code is kumquat", "Noted")
	card := d.propose(d.ana, d.group, "first")
	told := func() bool {
		all := d.requestsAbout("first")
		return bytes.Contains(all[len(all)-1].Raw, []byte("kumquat"))
	}
	if !told() {
		t.Fatal("the run did not begin with the note")
	}
	d.ask(d.ana, d.group, "/forget 1", "Forgotten")
	if left := d.queryText(`SELECT steps::text FROM steps WHERE steps::text LIKE '%kumquat%'`); len(left) > 0 {
		t.Errorf("steps still hold the note: %q", left)
	}
	d.Click(d.ana, card, "Approve")
	if d.hears(card.Place, "first ended ok"); told() {
		t.Error("the model was sent the note after it was forgotten")
	}
}

func TestErasureFindsARunByTheNotesThatItWasSent(t *testing.T) {
	t.Parallel()
	d := newDesk(t, chat.Telegram)
	d.permit("tickets.*", "")
	d.open()
	d.ask(d.ana, d.dm, "/remember the door is painted by ben", "Noted")
	d.hears(d.request(d.ana, d.dm, "door"), "door ended")
	d.cli("person", "erase", "ben", "--yes")
	if left := d.queryText(`SELECT message::text FROM steps`); len(left) > 0 {
		t.Errorf("a run that may have repeated the note kept its steps: %q", left)
	}
}
