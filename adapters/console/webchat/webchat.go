// Package webchat is the chat.Adapter behind the console's Chat page. Its platform is the gateway's own database:
// any node writes a room's lines, and any node shows them. A room is private to one person, or shared by its channel's members.
package webchat

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"deputy/adapters/markup"
	"deputy/core/chat"
	"deputy/storage"
)

// The keys of lines start with one of these, so that a browser cannot choose the key of one of the bot's.
const botMark, ownMark = "b", "p"

// Adapter serves one workspace. It is a chat.Live, a chat.Streamer, a chat.Threads and a chat.Files.
type Adapter struct {
	store *storage.Store
	bell  *storage.Bell
	// inbox is nil unless Listen is running.
	inbox atomic.Pointer[chat.Inbox]
}

// New does no I/O.
func New(store *storage.Store) *Adapter { return &Adapter{store: store, bell: store.Bell()} }

// Platform is chat.Web.
func (*Adapter) Platform() chat.Platform { return chat.Web }

// Pace is unlimited, since there is no remote service to ask for patience.
func (*Adapter) Pace() chat.Pace { return chat.Pace{} }

// Listen has what visitors do delivered to the inbox, until ctx ends.
func (a *Adapter) Listen(ctx context.Context, inbox chat.Inbox) error {
	a.inbox.Store(&inbox)
	defer a.inbox.CompareAndSwap(&inbox, nil)
	inbox.Connected("Deputy")
	<-ctx.Done()
	return nil
}

// Render returns one part, however long, whose markup is HTML that is safe to show.
func (*Adapter) Render(markdown string) []chat.Part {
	parts := markup.Split(markdown, markup.Terminal)
	if len(parts) > 0 {
		parts[0].Markup = markup.HTML(markdown)
	}
	return parts
}

// in runs a transaction on the room of a channel.
func (a *Adapter) in(ctx context.Context, channel string, work func(*storage.Tx, storage.Room) error) error {
	return a.store.Do(ctx, func(tx *storage.Tx) error {
		room, err := tx.RoomAt(chat.WebConnection.Address(channel))
		if err == nil && room.Shared() {
			var stored *storage.Channel
			if stored, err = tx.Channel(room.Channel); err == nil && stored.Declared == nil {
				err = storage.ErrNotFound
			}
		}
		if errors.Is(err, storage.ErrNotFound) {
			return fmt.Errorf("%w: there is no such chat in the console", chat.ErrRemoved)
		} else if err != nil {
			return err
		}
		return work(tx, room)
	})
}

func lineOf(key string, message chat.Outgoing) storage.Line {
	line := storage.Line{Key: key, State: storage.LineSaid, Card: message.Card}
	if part := message.Part; part != nil {
		line.Text, line.HTML = part.Plain, part.Markup
	}
	if len(message.Buttons) > 0 {
		line.Card = &chat.Card{Buttons: message.Buttons}
	}
	return line
}

// Send posts a message once for each key.
func (a *Adapter) Send(ctx context.Context, message chat.Outgoing) (string, error) {
	line := lineOf(botMark+message.Key, message)
	var contents [][]byte
	if file := message.File; file != nil {
		line.Files, contents = attach(message.Place.Channel, line.Key, []Upload{{*file, http.DetectContentType(file.Data)}})
	}
	return line.Key, a.add(ctx, message.Place, message.ReplyTo, line, contents...)
}

// add quotes what a line answers only in a shared room, where that is not plain.
func (a *Adapter) add(ctx context.Context, place chat.Place, replyTo string, line storage.Line, contents ...[]byte) error {
	return a.in(ctx, place.Channel, func(tx *storage.Tx, room storage.Room) error {
		if line.Thread = place.Thread; room.Shared() {
			line.ReplyTo = replyTo
		}
		tx.AddLine(room, line, contents...)
		return nil
	})
}

// Edit replaces a message, and ends it if it was a draft.
func (a *Adapter) Edit(ctx context.Context, id string, message chat.Outgoing) error {
	return a.replace(ctx, message.Place, lineOf(id, message))
}

func (a *Adapter) replace(ctx context.Context, place chat.Place, line storage.Line) error {
	return a.in(ctx, place.Channel, func(tx *storage.Tx, room storage.Room) error {
		found, err := tx.ReplaceLine(room, line)
		if err == nil && !found {
			return fmt.Errorf("%w: the message is gone", chat.ErrUndeliverable)
		}
		return err
	})
}

// Stream shows a draft as a line that is still being written.
func (a *Adapter) Stream(ctx context.Context, id string, draft chat.Draft) (string, error) {
	line := storage.Line{Key: botMark + draft.Key, State: storage.LineDraft, Text: draft.Markdown, HTML: markup.HTML(draft.Markdown)}
	if id != "" {
		return id, a.replace(ctx, draft.Place, line)
	}
	return line.Key, a.add(ctx, draft.Place, draft.ReplyTo, line)
}

// Working shows a sign that lasts until it is turned off.
func (a *Adapter) Working(ctx context.Context, place chat.Place, message string, on bool) (time.Duration, error) {
	return 0, a.in(ctx, place.Channel, func(tx *storage.Tx, room storage.Room) error {
		tx.SetWorking(room, place.Thread, message, on)
		return nil
	})
}

// Delete removes a message.
func (a *Adapter) Delete(ctx context.Context, place chat.Place, id string) error {
	return a.in(ctx, place.Channel, func(tx *storage.Tx, room storage.Room) error {
		tx.DropLine(room, id)
		return nil
	})
}

// Earlier returns nothing at a room's top level.
func (a *Adapter) Earlier(ctx context.Context, place chat.Place, before string, limit int) (quotes []chat.Quote, err error) {
	if place.Thread == "" {
		return nil, nil
	}
	err = a.in(ctx, place.Channel, func(tx *storage.Tx, room storage.Room) error {
		first, err1 := tx.Line(room, place.Thread)
		last, err2 := tx.Line(room, before)
		lines, err3 := tx.LinesBefore(room, place.Thread, last.ID, limit-1)
		quotes = nil
		for _, line := range append([]storage.Line{first}, lines...) {
			if line.State != storage.LineGone {
				quotes = append(quotes, quoteOf(line))
			}
		}
		return errors.Join(err1, err2, err3)
	})
	return quotes, err
}

// OpenDM returns the user's first private room. Only they can open one.
func (a *Adapter) OpenDM(ctx context.Context, user string) (string, error) {
	rooms, err := storage.Get(ctx, a.store, func(tx *storage.Tx) ([]storage.Room, error) {
		person, err := tx.Person(chat.Web.Account(user))
		if person == nil {
			return nil, err
		}
		return tx.RoomsOf(person.ID)
	})
	if err != nil {
		return "", err
	} else if len(rooms) == 0 {
		return "", fmt.Errorf("%w: they have never chatted in the console", chat.ErrUndeliverable)
	}
	return channelOf(rooms[0]), nil
}

// CanSee reports whether a room is the user's, or a shared one that admits them.
func (a *Adapter) CanSee(ctx context.Context, channel, user string) (sees bool, err error) {
	err = a.in(ctx, channel, func(tx *storage.Tx, room storage.Room) error {
		person, err := tx.Person(chat.Web.Account(user))
		if sees = person != nil && person.ID == room.Person; err != nil || !room.Shared() {
			return err
		}
		seat, err := tx.MemberSeat(room, person)
		sees = seat != nil
		return err
	})
	if errors.Is(err, chat.ErrRemoved) {
		return false, nil
	}
	return sees, err
}

func channelOf(room storage.Room) string {
	_, channel := room.Address.Split()
	return channel
}
