package admit

import (
	"cmp"
	"slices"

	"deputy/core/chat"
	"deputy/core/say"
	"deputy/storage"
)

const (
	// maxAttachments is what a message and the one that it quotes can have together on any platform.
	maxAttachments = 20
	// maxContext bounds, in characters, a message that is quoted or overheard.
	maxContext = MaxMessageBytes / 4
	// forward is the outside source of words that someone only passed on.
	forward = "forward"
)

// readExtras returns what came with the message's text, fit to store, or nil if nothing did.
func (a *arrival) readExtras() (*storage.Extras, error) {
	if a.Quote == nil && len(a.Attachments) == 0 {
		return nil, nil
	}
	extras := &storage.Extras{}
	attachments := a.Attachments
	if a.Quote != nil {
		attachments = slices.Concat(attachments, a.Quote.Attachments)
		var err error
		if extras.Quote, err = a.readQuote(*a.Quote); err != nil {
			return nil, err
		}
	}
	for _, file := range attachments[:min(len(attachments), maxAttachments)] {
		// A name loses its start, because its extension says what the file is.
		letters := []rune(say.Line(storage.Clean(file.Name)))
		extras.Attachments = append(extras.Attachments, chat.Attachment{
			Ref: say.Clip(storage.Clean(file.Ref), 4000), Name: string(letters[max(len(letters)-200, 0):]),
			MediaType: name(file.MediaType), Size: max(file.Size, 0),
		})
	}
	return extras, nil
}

func (a *arrival) readQuote(quoted chat.Quote) (*storage.Quote, error) {
	quote := &storage.Quote{AuthorName: name(quoted.From.Name), Text: say.Clip(storage.Clean(quoted.Text), maxContext), Own: quoted.Own && !quoted.Forwarded}
	if quoted.Forwarded {
		quote.Outside = forward
	}
	if quoted.Forwarded || quoted.Own {
		return quote, nil
	}
	account := a.platform.Account(cmp.Or(name(quoted.From.ID), "unknown"))
	author, err := a.tx.Person(account)
	if a.seat == nil || quoted.From.Bot || quoted.From.ID == "" || !a.seat.Admits(author) {
		quote.Outside = string(account)
	} else if author != nil {
		quote.AuthorName = author.Name
	}
	return quote, err
}
