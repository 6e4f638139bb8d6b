package slack

import (
	"bytes"
	"context"
	"fmt"

	"github.com/slack-go/slack"

	"deputy/core/chat"
)

// quiet keeps Slack from finding names to ping and links to preview, in posts and edits alike.
var quiet = slack.MsgOptionCompose(
	slack.MsgOptionParse(false), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())

// Send posts a message and returns its ts, or nothing for a file. Threads are
// Slack's only form of reply and it has no idempotency key, so ReplyTo and Key go unused.
func (a *Adapter) Send(ctx context.Context, message chat.Outgoing) (string, error) {
	if message.File != nil {
		return "", a.upload(ctx, message.Place, message.File)
	}
	body, err := content(message)
	if err != nil {
		return "", err
	}
	_, ts, err := a.api.PostMessageContext(ctx, message.Place.Channel, body, quiet, inThread(message.Place))
	return ts, explainWrite("send a message", message, err)
}

// Edit replaces a sent Part or Card.
func (a *Adapter) Edit(ctx context.Context, id string, message chat.Outgoing) error {
	body, err := content(message)
	if err != nil {
		return err
	}
	_, _, _, err = a.api.UpdateMessageContext(ctx, message.Place.Channel, id, body, quiet)
	return explainWrite("edit a message", message, err)
}

// whisper shows literal text to one user.
func (a *Adapter) whisper(ctx context.Context, place chat.Place, user, text string) error {
	_, err := a.api.PostEphemeralContext(ctx, place.Channel, user, literal(text).option(), quiet, inThread(place))
	return explain("send a private note", err)
}

func (a *Adapter) upload(ctx context.Context, place chat.Place, file *chat.File) error {
	if file.Name == "" || len(file.Data) == 0 {
		return fmt.Errorf("slack: %w: a file needs a name and at least one byte", chat.ErrUndeliverable)
	}
	_, err := a.api.UploadFileContext(ctx, slack.UploadFileParameters{
		Filename: file.Name, Title: file.Name, Reader: bytes.NewReader(file.Data), FileSize: len(file.Data),
		Channel: place.Channel, ThreadTimestamp: place.Thread,
	})
	return explain("upload a file", err)
}

func content(message chat.Outgoing) (slack.MsgOption, error) {
	switch part := message.Part; {
	case message.Card != nil:
		return drawCard(message.Card).option(), nil
	case part != nil && part.Markup != "":
		return slack.MsgOptionText(part.Markup, false), nil
	case part != nil && part.Plain != "":
		return literal(part.Plain).option(), nil
	}
	return nil, fmt.Errorf("slack: %w: the message has neither text nor a card", chat.ErrUndeliverable)
}

func inThread(place chat.Place) slack.MsgOption {
	if place.Thread == "" {
		return slack.MsgOptionCompose()
	}
	return slack.MsgOptionTS(place.Thread)
}

// explainWrite knows that mrkdwn is never malformed, but that escaping can make it too long where the plain text fits.
func explainWrite(action string, message chat.Outgoing, err error) error {
	if code(err) == "msg_too_long" && message.Part != nil && message.Part.Markup != "" {
		return fmt.Errorf("slack: %s: %w: %w", action, chat.ErrMarkup, err)
	}
	return explain(action, err)
}
