package mail

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"deputy/adapters/documents"
	"deputy/core/tool"
)

const (
	maxMessageBytes = 40 << 20
	maxTextBytes    = tool.MaxResultBytes / 2
)

// load fetches a section of a message, and changes no flag.
func (s *session) load(ctx context.Context, id string, section imap.FetchItemBodySection) (ref, *imapclient.FetchMessageBuffer, error) {
	at, err := parseRef(id)
	if err == nil {
		err = s.open(ctx, at, true)
	}
	if err != nil {
		return at, nil, err
	}
	section.Peek, section.Partial = true, &imap.SectionPartial{Size: maxMessageBytes}
	items := summaryItems()
	items.BodySection = []*imap.FetchItemBodySection{&section}
	found, err := s.fetch(items, at.uid)
	if err != nil || len(found) == 0 || len(found[0].BodySection) == 0 {
		return at, nil, cmp.Or(err, gone(at))
	}
	return at, found[0], nil
}

type reading struct {
	summary
	Cc          []person     `json:"cc,omitempty"`
	ReplyTo     []person     `json:"reply_to,omitempty"`
	Attachments []attachment `json:"attachments,omitempty"`
	Note        string       `json:"note,omitempty"`
	Text        string       `json:"text"`
}

func (s *session) read(ctx context.Context) (any, error) {
	var args struct {
		ID         string
		Attachment int
	}
	if err := s.call.Decode(&args); err != nil {
		return nil, err
	}
	at, m, err := s.load(ctx, args.ID, imap.FetchItemBodySection{})
	if err != nil {
		return nil, err
	}
	body := parse(m.BodySection[0].Bytes)
	if args.Attachment > len(body.attachments) {
		return nil, tool.Errorf(tool.NotFound, "The message has %d attachments.", len(body.attachments))
	}
	if args.Attachment > 0 {
		return s.readAttachment(ctx, body.attachments[args.Attachment-1])
	}
	result := reading{summary: s.summarize(at, m), Cc: s.people(m.Envelope.Cc), Text: s.clip(body.text, maxTextBytes)}
	if !slices.Equal(m.Envelope.ReplyTo, m.Envelope.From) {
		result.ReplyTo = s.people(m.Envelope.ReplyTo)
	}
	for _, a := range body.attachments {
		a.Name, a.Type = s.clip(a.Name, maxHeaderText), s.clip(a.Type, maxHeaderText)
		result.Attachments = append(result.Attachments, a)
	}
	if body.damaged || m.RFC822Size > maxMessageBytes {
		result.Note = "The message is damaged or too large, so some of it may be missing."
	}
	return result, nil
}

func (s *session) readAttachment(ctx context.Context, a attachment) (any, error) {
	var content string
	var err error
	switch {
	case a.damaged:
		err = documents.Refusal("This attachment is damaged, or the message is too large.")
	case a.Type == "message/rfc822":
		forwarded := parse(a.data)
		content = forwarded.heading + "\n" + forwarded.text
	case a.Type == "text/html":
		content = htmlText(string(a.data))
	default:
		content, err = documents.Text(ctx, a.Name, a.Type, a.data)
	}
	if refusal, refused := errors.AsType[documents.Refusal](err); refused {
		return nil, tool.Errorf(tool.Failed, "%s", refusal)
	}
	return map[string]string{"name": s.clip(a.Name, maxHeaderText), "text": s.clip(content, maxTextBytes)}, err
}
