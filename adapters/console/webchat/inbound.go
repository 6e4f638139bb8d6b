package webchat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"deputy/core/chat"
	"deputy/storage"
)

// ErrAway means that this node is starting or stopping. The same request may be made again.
var ErrAway = errors.New("the chat is not being listened to")

// Speech is a new message of a visitor's.
type Speech struct {
	// Key is the browser's name for it. Saying it again with the same key changes nothing.
	Key  string
	Text string
	// Thread is the key of a line at the room's top level, and ReplyTo that of any line of the room. Either may be empty.
	Thread, ReplyTo string
	Files           []Upload
}

func (a *Adapter) receive(ctx context.Context, message chat.Message) error {
	inbox := a.inbox.Load()
	if inbox == nil {
		return ErrAway
	}
	return (*inbox).Receive(ctx, message)
}

// Say returns nil once the inbox has committed a message, and storage.ErrNotFound if the room has no such thread.
func (a *Adapter) Say(ctx context.Context, v Visitor, s Speech) error {
	if s.Thread != "" {
		if _, err := storage.Get(ctx, a.store, func(tx *storage.Tx) (storage.Line, error) { return Opening(tx, v.Room, s.Thread) }); err != nil {
			return err
		}
	}
	return a.post(ctx, v, s.Key, storage.Line{Thread: s.Thread, ReplyTo: s.ReplyTo, Writer: v.Person.ID, Text: chat.HideSignIns(s.Text)}, s.Files)
}

// Opening returns the line that a thread hangs from, or storage.ErrNotFound. Threads do not nest.
func Opening(tx *storage.Tx, room storage.Room, thread string) (storage.Line, error) {
	line, err := tx.Line(room, thread)
	if line.Thread != "" {
		return storage.Line{}, storage.ErrNotFound
	}
	return line, err
}

// Forwardable reports whether a line has words or files to pass on. A card is only for where it was put.
func Forwardable(line storage.Line) bool {
	return line.State == storage.LineSaid && (line.Text != "" || len(line.Files) > 0)
}

// Forward is Say for a copy of a line, with its files and without its buttons, from another room that the caller has found to be the visitor's.
func (a *Adapter) Forward(ctx context.Context, v Visitor, key string, from storage.Room, original string) error {
	var line storage.Line
	files, err := storage.Get(ctx, a.store, func(tx *storage.Tx) (files []Upload, err error) {
		if line, err = tx.Line(from, original); err == nil && !Forwardable(line) {
			return nil, storage.ErrNotFound
		}
		for i, file := range line.Files {
			data, err := tx.LineFile(line, i)
			if err != nil {
				return nil, err
			}
			files = append(files, Upload{chat.File{Name: file.Name, Data: data}, file.MediaType})
		}
		return files, err
	})
	if err != nil {
		return err
	}
	return a.post(ctx, v, key, storage.Line{Forwarded: true, Writer: line.Writer, Text: line.Text, HTML: line.HTML}, files)
}

// post stores a line first, so that it comes before its answer and its files can be read, and hands in what is stored.
func (a *Adapter) post(ctx context.Context, v Visitor, key string, line storage.Line, files []Upload) error {
	var contents [][]byte
	line.Key = fmt.Sprintf("%s%d-%s", ownMark, v.Person.ID, key) // Nobody can choose the key of another's line.
	line.Person, line.Account, line.State = v.Person.ID, v.Person.Account, storage.LineUnsure
	line.Files, contents = attach(channelOf(v.Room), line.Key, files)
	stored, err := storage.Get(ctx, a.store, func(tx *storage.Tx) (storage.Line, error) {
		tx.AddLine(v.Room, line, contents...)
		return tx.Line(v.Room, line.Key)
	})
	if err != nil || stored.State == storage.LineGone {
		return err
	}
	ctx = context.WithoutCancel(ctx) // What is shown is handed in, even if the page is closed now.
	if err := a.receive(ctx, v.message(stored, "")); err != nil {
		return err
	}
	return a.store.Do(ctx, func(tx *storage.Tx) error {
		tx.ConfirmLine(v.Room, line.Key)
		return nil
	})
}

func (a *Adapter) line(ctx context.Context, v Visitor, key string) (storage.Line, error) {
	return storage.Get(ctx, a.store, func(tx *storage.Tx) (storage.Line, error) { return tx.Line(v.Room, key) })
}

// Editable reports whether a line is a person's own words.
func Editable(line storage.Line, by storage.PersonID) bool {
	return line.Person == by && !line.Forwarded && line.State == storage.LineSaid
}

// Revise rewords a line that is Editable by the visitor, and returns storage.ErrNotFound for any other.
func (a *Adapter) Revise(ctx context.Context, v Visitor, key, text string) error {
	line, err := a.line(ctx, v, key)
	if text = chat.HideSignIns(text); err != nil {
		return err
	} else if !Editable(line, v.Person.ID) {
		return storage.ErrNotFound
	} else if line.Text == text {
		return nil
	}
	line.Text, line.Edited = text, true
	ctx = context.WithoutCancel(ctx) // What is handed in is shown.
	if err := a.receive(ctx, v.message(line, chat.Edited)); err != nil {
		return err
	}
	return a.store.Do(ctx, func(tx *storage.Tx) error {
		_, err := tx.ReplaceLine(v.Room, line)
		return err
	})
}

// Unsay deletes one of the visitor's own lines, and returns storage.ErrNotFound for any other that is still there.
func (a *Adapter) Unsay(ctx context.Context, v Visitor, key string) error {
	line, err := a.line(ctx, v, key)
	if err != nil || line.State == storage.LineGone {
		return err
	} else if line.Person != v.Person.ID {
		return storage.ErrNotFound
	}
	if err := a.receive(ctx, v.message(storage.Line{Key: key, Thread: line.Thread}, chat.Deleted)); err != nil {
		return err
	}
	return a.Delete(ctx, v.place(line), key)
}

// Press commits a click, and returns a note for the visitor. A button counts only while a line of the room shows it.
func (a *Adapter) Press(ctx context.Context, v Visitor, key, button string) (string, error) {
	line, err := a.line(ctx, v, key)
	if err != nil {
		return "", err
	}
	if line.Card == nil || !slices.ContainsFunc(line.Card.Buttons, func(b chat.Button) bool { return b.ID == button }) {
		return "That button no longer does anything.", nil
	}
	inbox := a.inbox.Load()
	if inbox == nil {
		return "", ErrAway
	}
	return (*inbox).Click(ctx, chat.Click{Button: button, From: v.user(), Place: v.place(line), MessageID: key})
}

// Next returns a channel that is closed when a room may have changed, on any node.
func (a *Adapter) Next(ctx context.Context, room storage.Room) (<-chan struct{}, error) {
	return a.bell.Next(ctx, room)
}
