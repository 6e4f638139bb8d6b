package admit

import (
	"slices"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/learn"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// correctionKey is the key of the note that tells the next run of a message's latest edit.
func correctionKey(key string) string { return key + "#correction" }

// edit has what is stored follow the author's edit. No edit is ever a command.
func (in *Inbox) edit(a *arrival) error {
	if in.readsAsCommand(a.Message) || len(a.Text) > MaxMessageBytes {
		return nil
	}
	old, err := a.tx.MessageKeyed(a.key)
	switch {
	case err != nil:
		return err
	case old == nil && a.Addressed && a.admitted():
		return in.said(a)
	case old == nil || !a.wrote(old):
		return nil
	case old.Kind == storage.AlbumItem:
		old.Text = say.Clip(a.Text, maxContext)
		a.tx.SaveMessage(old)
		return in.album(a, old.Album)
	}
	return in.revise(a, old)
}

// wrote reports whether a message is by the arrival's author, who may have used another account of theirs for it.
func (a *arrival) wrote(m *storage.Message) bool {
	return m.Account == a.account || a.person != nil && a.person.ID != 0 && a.person.ID == m.AuthorID
}

// revise gives a stored message the arrival's text.
func (in *Inbox) revise(a *arrival, old *storage.Message) error {
	switch old.Kind {
	case storage.Request:
		return in.reviseRequest(a, old)
	case storage.Overheard, storage.Ignored:
		// What was said before its author was admitted is answered only once they reword it.
		text := say.Clip(a.Text, maxContext)
		turnedAway := old.Outside == string(a.account) && (old.Kind == storage.Ignored || old.Text == text)
		if a.Addressed && a.admitted() && !turnedAway {
			a.tx.DropMessage(a.key)
			return in.message(a)
		}
		if old.Kind == storage.Overheard && old.Text != text {
			old.Text = text
			a.tx.SaveMessage(old)
			if told, err := a.tx.Told(old); !told {
				return err
			}
			return a.correct(old)
		}
	}
	return nil
}

func (in *Inbox) reviseRequest(a *arrival, m *storage.Message) error {
	a.fillIn(m.Extras)
	reworded, grown := m.Text != a.Text, a.wait > 0 && a.Change != chat.Edited
	if !reworded && !grown || !a.admitted() {
		return nil
	}
	runs, err := openRuns(a.tx, m)
	if err != nil {
		return err
	}
	was := m.Text
	m.Text = a.Text
	a.tx.SaveMessage(m)
	if err := learn.Reworded(a.tx, m, was); err != nil {
		return err
	}
	if len(runs) == 1 && runs[0].Trigger == storage.ByMessage {
		if heeded, err := in.startOver(a, &runs[0]); heeded || err != nil {
			a.delay(runs[0].LaneID)
			return err
		}
	}
	return a.correct(m)
}

// startOver sees to it that an unfinished run works from its message's new text, by replacing it if it has begun
// or has another account's authority. It reports false, and leaves the run alone, if that has already done more than read.
func (in *Inbox) startOver(a *arrival, run *storage.Run) (bool, error) {
	if begun, err := a.tx.MayHaveBegun(run); err != nil || !begun && run.Account == a.account {
		return true, err
	}
	calls, err := a.tx.Calls(run.ID)
	if err != nil || slices.ContainsFunc(calls, in.tookEffect) {
		return false, err
	}
	if err := (ops.Ops{Tx: a.tx, Host: in.host, Actor: a.person}).Cancel(run); err != nil {
		return false, err
	}
	a.tx.Disown(run)
	anew := storage.NewRun(a.seat, a.person, storage.Target{Direct: run.Direct, Thread: run.Thread, ReplyTo: run.ReplyTo}, storage.ByMessage)
	anew.MessageID, anew.Language = run.MessageID, run.Language
	return true, a.tx.AddRun(anew)
}

// tookEffect reports whether a call may have changed something.
func (in *Inbox) tookEffect(call *storage.Call) bool {
	if declared := in.host.Setup().Tools.Get(call.Tool); declared != nil && declared.Effect == policy.Read {
		return false
	}
	if call.Result == nil {
		return call.State == storage.Started || call.State == storage.Delegated
	}
	refusals := []tool.Code{tool.UnknownTool, tool.NotAllowed, tool.InvalidArguments, tool.Denied, tool.Expired, tool.Withdrawn}
	return call.Result.OK || !slices.Contains(refusals, call.Result.Error.Code)
}

// correct leaves a note for the conversation's next run, whose history holds a message as it first read.
func (a *arrival) correct(m *storage.Message) error {
	note := *m
	note.Key, note.Kind = correctionKey(m.Key), storage.Overheard
	note.Text = "(edited an earlier message, which now reads:) " + say.Clip(m.Text, maxContext)
	a.tx.DropMessage(note.Key)
	_, err := a.tx.AddMessage(&note)
	return err
}

// openRuns locks the lane of a message's conversation, and returns the message's unfinished runs.
func openRuns(tx *storage.Tx, m *storage.Message) ([]storage.Run, error) {
	tx.LockLane(m.ConversationID.Lane())
	runs, err := tx.OpenRuns(m.ConversationID)
	return slices.DeleteFunc(runs, func(run storage.Run) bool { return run.MessageID != m.ID }), err
}

// erase stops the work on a message that was deleted, and keeps nothing of it but its key.
func (in *Inbox) erase(tx *storage.Tx, key string) error {
	m, err := tx.MessageKeyed(key)
	if m == nil {
		// The deletion may have overtaken the message.
		tx.Ignore(&storage.Message{Key: key})
		return err
	}
	if m.Kind == storage.Request || m.Kind == storage.Command {
		runs, err := openRuns(tx, m)
		if err != nil {
			return err
		}
		for _, run := range runs {
			if err := (ops.Ops{Tx: tx, Host: in.host}).Cancel(&run); err != nil {
				return err
			}
		}
		if err := (ops.Ops{Tx: tx, Host: in.host}).DropTasks(m); err != nil {
			return err
		}
		tx.EraseHistory(m)
	}
	m.Kind, m.Text, m.Extras = storage.Deleted, "", nil
	tx.SaveMessage(m)
	tx.DropMessage(correctionKey(key))
	return nil
}

// move follows a channel to its new id, and shows its open cards there.
func (in *Inbox) move(tx *storage.Tx, m chat.Message) error {
	from, to := in.connection.Address(m.Place.Channel), in.connection.Address(m.MovedTo)
	if m.MovedTo == "" || from == to {
		return nil
	}
	tx.MoveKnocks(from, to)
	channel, err := tx.ChannelAt(from)
	if channel == nil || channel.Address != from {
		return err
	}
	if err := tx.MoveChannel(channel, to); err != nil {
		return err
	}
	tx.Audit(storage.Audit{Kind: storage.AuditAdmission, ChannelID: channel.ID, Detail: storage.Detail{Outcome: "moved", Note: string(to)}})
	_, _, err = approve.Repost(tx, channel.ID, storage.Target{Address: to}, nil)
	return err
}

// leave ends what waits in a channel that the bot was removed from. It does so once, since the bot may be back when the news is repeated.
func (in *Inbox) leave(tx *storage.Tx, m chat.Message) error {
	if fresh, err := tx.AddMessage(&storage.Message{Key: in.keyOf(m), Kind: storage.Ignored}); !fresh {
		return err
	}
	return ops.Ops{Tx: tx, Host: in.host}.Leave(in.connection.Address(m.Place.Channel))
}
