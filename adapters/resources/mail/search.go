package mail

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"deputy/core/tool"
)

const (
	maxHeaderText = 1000
	maxPeople     = 100
)

type query struct {
	Folder, Text, From, To, Subject, Since, Before string
	Unread                                         *bool
	Limit, Offset                                  int
}

func (q query) criteria() (c *imap.SearchCriteria, err error) {
	c = &imap.SearchCriteria{NotFlag: []imap.Flag{imap.FlagDeleted}}
	for _, field := range []imap.SearchCriteriaHeaderField{{Key: "From", Value: q.From}, {Key: "To", Value: q.To}, {Key: "Subject", Value: q.Subject}} {
		if field.Value != "" {
			c.Header = append(c.Header, field)
		}
	}
	if q.Text != "" {
		c.Text = []string{q.Text}
	}
	if q.Unread != nil && *q.Unread {
		c.NotFlag = append(c.NotFlag, imap.FlagSeen)
	} else if q.Unread != nil {
		c.Flag = []imap.Flag{imap.FlagSeen}
	}
	for day, given := range map[*time.Time]string{&c.Since: q.Since, &c.Before: q.Before} {
		if *day, err = time.Parse(time.DateOnly, cmp.Or(given, "0001-01-01")); err != nil {
			return nil, tool.Errorf(tool.InvalidArguments, "%.40q is not a date. Write YYYY-MM-DD.", given)
		}
	}
	return c, nil
}

// person keeps the name, which the sender is free to make look like an address, apart from the address.
type person struct {
	Name    string `json:"name,omitempty"`
	Address string `json:"address"`
}

type summary struct {
	ID       string    `json:"id"`
	Received time.Time `json:"received"`
	From     []person  `json:"from"`
	To       []person  `json:"to,omitempty"`
	Subject  string    `json:"subject"`
	Unread   bool      `json:"unread,omitempty"`
}

func summaryItems() *imap.FetchOptions {
	return &imap.FetchOptions{UID: true, Envelope: true, Flags: true, InternalDate: true, RFC822Size: true}
}

// fetch returns the messages that exist among uids, without a server's unasked news of others.
func (s *session) fetch(items *imap.FetchOptions, uids ...imap.UID) ([]*imapclient.FetchMessageBuffer, error) {
	found, err := s.imap.Fetch(imap.UIDSetNum(uids...), items).Collect()
	return slices.DeleteFunc(found, func(m *imapclient.FetchMessageBuffer) bool { return m.Envelope == nil }), err
}

func (s *session) summarize(at ref, m *imapclient.FetchMessageBuffer) summary {
	return summary{
		ID: at.String(), Received: m.InternalDate, From: s.people(m.Envelope.From), To: s.people(m.Envelope.To),
		Subject: s.clip(m.Envelope.Subject, maxHeaderText), Unread: !slices.Contains(m.Flags, imap.FlagSeen),
	}
}

func (s *session) people(addresses []imap.Address) (people []person) {
	for _, a := range addresses {
		if a.Addr() != "" && len(people) < maxPeople {
			people = append(people, person{s.clip(a.Name, maxHeaderText), s.clip(a.Addr(), maxHeaderText)})
		}
	}
	return people
}

// clip returns at most about limit bytes of a text, and ends with "…" if there was more.
func (s *session) clip(text string, limit int) string {
	if start := tool.Fit(text, limit); len(start) < len(text) {
		return s.call.Mask.Part(text, 0, len(start)) + "…"
	}
	return text
}

type matches struct {
	Total      int       `json:"total"`
	Messages   []summary `json:"messages"`
	NextOffset int       `json:"next_offset,omitempty"`
}

func (s *session) search(ctx context.Context) (any, error) {
	q := query{Limit: defaultPage}
	if err := s.call.Decode(&q); err != nil {
		return nil, err
	}
	criteria, err := q.criteria()
	if err != nil {
		return nil, err
	}
	folder, err := s.named(ctx, q.Folder)
	if err != nil {
		return nil, err
	}
	selected, err := s.imap.Select(folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	if err != nil {
		return nil, err
	}
	found, err := s.imap.UIDSearch(criteria, nil).Wait()
	if err != nil {
		return nil, err
	}
	uids := found.AllUIDs()
	slices.Sort(uids)
	result := matches{Total: len(uids), Messages: []summary{}}
	end := len(uids) - q.Offset
	if end <= 0 {
		return result, nil
	}
	if end > q.Limit {
		result.NextOffset = q.Offset + q.Limit
	}
	page, err := s.fetch(summaryItems(), uids[max(0, end-q.Limit):end]...)
	slices.SortFunc(page, func(a, b *imapclient.FetchMessageBuffer) int { return cmp.Compare(b.UID, a.UID) })
	for _, m := range page {
		result.Messages = append(result.Messages, s.summarize(ref{folder, selected.UIDValidity, m.UID}, m))
	}
	return result, err
}
