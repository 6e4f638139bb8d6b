package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"deputy/core/chat"
)

const maxLine = 4 << 20

// settler is an Inbox that can wait until a conversation has nothing at work and nothing to send.
type settler interface {
	Settled(ctx context.Context, place chat.Place) error
}

type line struct {
	id, text string
	tooLong  bool
	// end is why there is no more input. Such a line has no text.
	end error
}

// Listen hands in each line: the number of a live button as a click, anything else as a message.
// A line that the inbox fails to commit is handed in again by the next call, and calls must not
// overlap. At the end of the input it returns chat.ErrClosed.
//
// A script cannot watch for an answer, so if the input is not a terminal and the inbox has the method
// Settled(context.Context, chat.Place) error, each line and the end of the input wait for that.
func (a *Adapter) Listen(ctx context.Context, inbox chat.Inbox) error {
	inbox.Connected("deputy")
	// A read cannot be cancelled, so one reader serves every call.
	a.reading.Do(func() { go a.read() })
	for {
		if err := a.next(ctx); err != nil {
			return err
		}
		if gateway, ok := inbox.(settler); ok && !a.interactive {
			if err := gateway.Settled(ctx, here); err != nil {
				return fmt.Errorf("wait for the answer: %w", err)
			}
		}
		if err := a.handIn(ctx, inbox, *a.pending); err != nil {
			return err
		}
		a.pending = nil
	}
}

// next waits until a line is pending.
func (a *Adapter) next(ctx context.Context) error {
	if a.pending != nil {
		return ctx.Err()
	}
	if a.interactive {
		a.screen.prompt()
	}
	select {
	case next := <-a.lines:
		a.pending = &next
		a.screen.leavePrompt(next.text, next.end == nil)
		return nil
	case <-ctx.Done():
		a.screen.leavePrompt("", false)
		return ctx.Err()
	}
}

func (a *Adapter) handIn(ctx context.Context, inbox chat.Inbox, typed line) error {
	trimmed := strings.TrimSpace(typed.text)
	click, isClick := a.screen.button(trimmed)
	switch {
	case errors.Is(typed.end, io.EOF):
		return chat.ErrClosed
	case typed.end != nil:
		return fmt.Errorf("%w: read the input: %w", chat.ErrClosed, typed.end)
	case typed.tooLong:
		a.screen.note(fmt.Sprintf("That line is longer than %d MiB and was not sent.", maxLine>>20))
		return nil
	case trimmed == "":
		return nil
	case isClick:
		click.From = a.user
		note, err := inbox.Click(ctx, click)
		if err == nil && note != "" {
			a.screen.note(note)
		}
		return err
	}
	return inbox.Receive(ctx, chat.Message{
		Key: typed.id, ID: typed.id, Place: here, ChannelName: "terminal", Direct: true, Addressed: true,
		From: a.user, Text: typed.text,
	})
}

func (a *Adapter) read() {
	reader := bufio.NewReader(a.in)
	for {
		text, tooLong, err := readLine(reader)
		// A last line needs no newline, but one that an error cut short is not what was typed.
		if err == nil || errors.Is(err, io.EOF) && (text != "" || tooLong) {
			a.lines <- line{id: a.newID(), text: text, tooLong: tooLong}
		}
		if err != nil {
			a.lines <- line{end: err}
			return
		}
	}
}

// readLine reads through the next newline, and holds no more than about maxLine bytes of it.
func readLine(reader *bufio.Reader) (text string, tooLong bool, err error) {
	var held strings.Builder
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var chunk []byte
		if chunk, err = reader.ReadSlice('\n'); held.Len() <= maxLine+len("\r\n") {
			held.Write(chunk)
		}
	}
	text = strings.TrimSuffix(strings.TrimSuffix(held.String(), "\n"), "\r")
	if len(text) > maxLine {
		return "", true, err
	}
	return strings.ToValidUTF8(strings.TrimPrefix(text, "\ufeff"), "\ufffd"), false, err
}
