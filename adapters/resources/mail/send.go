package mail

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-smtp"
)

func (s *session) draft(ctx context.Context) (any, error) {
	_, raw, err := s.compose(ctx)
	if err != nil {
		return nil, err
	}
	at, err := s.file(ctx, "drafts", raw, imap.FlagDraft, imap.FlagSeen)
	return map[string]string{"draft": at.String()}, err
}

type receipt struct {
	SentTo []string `json:"sent_to"`
	Note   string   `json:"note,omitempty"`
}

func (s *session) send(ctx context.Context) (any, error) {
	l, raw, err := s.compose(ctx)
	if err != nil {
		return nil, err
	}
	result := receipt{SentTo: slices.Compact(slices.Sorted(slices.Values(l.To)))}
	if err := s.submit(ctx, result.SentTo, raw); err != nil {
		return nil, err
	}
	if s.options.SaveSent && s.options.IMAP.Address != "" {
		if _, err := s.file(ctx, "sent", raw, imap.FlagSeen); err != nil {
			result.Note = "The message was sent, but saving a copy in the sent folder failed. Do not send it again."
		}
	}
	return result, nil
}

// submit sends to all recipients, or to none if the server refuses one.
func (s *session) submit(ctx context.Context, recipients []string, raw []byte) error {
	client, err := s.submission(ctx)
	if err != nil {
		return err
	}
	international := slices.ContainsFunc(append([]string{s.from.Address}, recipients...), func(address string) bool {
		return strings.ContainsFunc(address, func(r rune) bool { return r > unicode.MaxASCII })
	})
	if err := client.Mail(s.from.Address, &smtp.MailOptions{UTF8: international}); err != nil {
		return fmt.Errorf("sender: %w", err)
	}
	for _, address := range recipients {
		if err := client.Rcpt(address, nil); err != nil {
			return fmt.Errorf("nothing was sent to anyone, because of %s: %w", address, err)
		}
	}
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(raw); err != nil {
		return err
	}
	s.committed = true // Close writes the final dot, from which on the server may deliver.
	if err := data.Close(); err != nil {
		return err
	}
	_ = client.Quit() // The message has been accepted, whatever happens now.
	return nil
}
