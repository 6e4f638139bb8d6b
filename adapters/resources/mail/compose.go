package mail

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"mime"
	netmail "net/mail"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/emersion/go-imap/v2"
	gomail "github.com/wneessen/go-mail"

	"deputy/core/tool"
)

const (
	maxSubjectBytes  = 900
	maxFileNameBytes = 150
	maxReferences    = 20
)

// letter is the arguments of draft, send and reply.
type letter struct {
	// ID is the message that is answered, if any.
	ID string
	// To is the whole envelope, and Cc a part of it, so that a grant on To leaves no way around.
	To, Cc        []string
	Subject, Body string
	Attachments   []struct{ Name, Content string }
}

// addressees returns the recipients who are not merely copied.
func (l letter) addressees() []string {
	return slices.DeleteFunc(slices.Clone(l.To), func(address string) bool { return slices.Contains(l.Cc, address) })
}

// check refuses what would be read as anything but the text that was approved.
func (l letter) check() error {
	if len(l.addressees()) == 0 || slices.ContainsFunc(l.Cc, func(address string) bool { return !slices.Contains(l.To, address) }) {
		return tool.Errorf(tool.InvalidArguments, "List every recipient in to, and repeat in cc those who only get a copy. At least one must not be in cc.")
	}
	for _, address := range l.To {
		if parsed, err := netmail.ParseAddress(address); err != nil || parsed.Address != address {
			return tool.Errorf(tool.InvalidArguments, "%.100q is not one plain address, such as ana@example.com.", address)
		}
	}
	err := checkLine("The subject", l.Subject, maxSubjectBytes)
	for _, a := range l.Attachments {
		if a.Name == "" || strings.ContainsAny(a.Name, `"/:<>?\|`) {
			return tool.Errorf(tool.InvalidArguments, `An attachment needs a name without any of "/:<>?\|.`)
		}
		err = cmp.Or(err, checkLine("An attachment's name", a.Name, maxFileNameBytes))
	}
	return err
}

func checkLine(what, text string, limit int) error {
	if len(text) > limit || strings.ContainsFunc(text, unicode.IsControl) || regexp.MustCompile(`=\?.*\?[bBqQ]\?`).MatchString(text) {
		return tool.Errorf(tool.InvalidArguments, "%s must be one line of at most %d bytes, without =?…?= encodings.", what, limit)
	}
	return nil
}

// compose returns the call's letter, and the message that carries it.
func (s *session) compose(ctx context.Context) (l letter, raw []byte, err error) {
	if err := s.call.Decode(&l); err != nil {
		return l, nil, err
	}
	if err := l.check(); err != nil {
		return l, nil, err
	}
	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	m.FromMailAddress(s.from)
	// The library's own id would give the machine's name away.
	m.SetMessageIDWithValue(rand.Text() + s.from.Address[strings.LastIndex(s.from.Address, "@"):])
	if l.ID != "" {
		subject, err := s.thread(ctx, m, l.ID)
		if err != nil {
			return l, nil, err
		}
		l.Subject = cmp.Or(l.Subject, subject)
	}
	m.Subject(l.Subject)
	m.SetBodyString(gomail.TypeTextPlain, l.Body)
	err = cmp.Or(m.To(l.addressees()...), m.Cc(l.Cc...))
	for _, a := range l.Attachments {
		mediaType, _, _ := strings.Cut(cmp.Or(mime.TypeByExtension(path.Ext(a.Name)), "text/plain"), ";")
		err = cmp.Or(err, m.AttachReader(a.Name, strings.NewReader(a.Content), gomail.WithFileContentType(gomail.ContentType(mediaType+"; charset=UTF-8"))))
	}
	var out bytes.Buffer
	if err == nil {
		_, err = m.WriteTo(&out)
	}
	if err != nil {
		return l, nil, tool.Errorf(tool.InvalidArguments, "The message cannot be composed: %v", err)
	}
	return l, out.Bytes(), nil
}

// thread makes m an answer to a message, and returns a subject for it. That message's
// headers are a stranger's text, so only well-formed ids and one line are taken from them.
func (s *session) thread(ctx context.Context, m *gomail.Msg, id string) (subject string, err error) {
	_, original, err := s.load(ctx, id, imap.FetchItemBodySection{Specifier: imap.PartSpecifierHeader, HeaderFields: []string{"References"}})
	if err != nil {
		return "", err
	}
	ids := regexp.MustCompile(`<[!-;=?-~]{1,250}>`)
	chain := ids.FindAllString(cmp.Or(strings.TrimSpace(string(original.BodySection[0].Bytes)), "<"+strings.Join(original.Envelope.InReplyTo, "><")+">"), -1)
	if parent := ids.FindString("<" + original.Envelope.MessageID + ">"); parent != "" {
		m.SetGenHeader(gomail.HeaderInReplyTo, parent)
		chain = append(chain, parent)
	}
	if len(chain) > maxReferences {
		chain = slices.Delete(chain, 1, len(chain)-maxReferences+1)
	}
	if len(chain) > 0 {
		m.SetGenHeader(gomail.HeaderReferences, strings.Join(chain, " "))
	}
	subject = strings.Join(strings.FieldsFunc(tool.Fit(original.Envelope.Subject, maxSubjectBytes), unicode.IsControl), " ")
	if !strings.HasPrefix(strings.ToLower(subject), "re:") {
		subject = "Re: " + subject
	}
	return subject, nil
}
