package discordtest

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"deputy/core/chat"
)

const maxFile = 10 << 20

// draft is a message as the bot submits it. An edit leaves alone what is nil.
type draft struct {
	Content         *string
	Embeds          *[]embed
	Components      *[]component
	Attachments     *[]struct{ Filename string }
	Flags           *int
	AllowedMentions *allowedMentions `json:"allowed_mentions"`
	Nonce           string
	EnforceNonce    bool `json:"enforce_nonce"`
	Reference       *struct {
		MessageID string `json:"message_id"`
		MustExist *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`

	file *chat.File
}

type allowedMentions struct {
	Parse, Users, Roles []string
	RepliedUser         bool `json:"replied_user"`
}

func length(text string) int { return utf8.RuneCountInString(text) }

// readDraft reads JSON, or a form with JSON and one file.
func readDraft(r *http.Request) (d draft, _ *failure) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Type") != "application/json" {
		file, header, err := r.FormFile("files[0]")
		if err != nil {
			return d, invalid("neither JSON nor a file")
		}
		defer file.Close()
		data, err := io.ReadAll(file)
		if err != nil || len(data) > maxFile {
			return d, tooLarge
		}
		d.file, body = &chat.File{Name: header.Filename, Data: data}, strings.NewReader(r.FormValue("payload_json"))
	}
	if json.NewDecoder(body).Decode(&d) != nil {
		return d, fail(400, 50109, "The request body contains invalid JSON.")
	}
	if d.file != nil && d.Attachments != nil && len(*d.Attachments) > 0 {
		d.file.Name = (*d.Attachments)[0].Filename
	}
	return d, nil
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// apply writes the draft over m, and says why the result is unacceptable if it is.
func (d draft) apply(m *message) *failure {
	set(&m.Content, d.Content)
	set(&m.Embeds, d.Embeds)
	set(&m.Components, d.Components)
	if d.Attachments != nil {
		m.Attachments = nil
	}
	set(&m.Flags, d.Flags)
	m.Content = strings.TrimSpace(m.Content)
	switch {
	case m.Content == "" && len(m.Embeds)+len(m.Components) == 0 && d.file == nil:
		return fail(400, 50006, "Cannot send an empty message")
	case length(m.Content) > 2000:
		return invalid("content must be 2000 or fewer in length")
	case length(d.Nonce) > 25:
		return invalid("nonce must be 25 or fewer in length")
	case !validEmbeds(m.Embeds):
		return invalid("embeds")
	case !validComponents(m.Components):
		return invalid("components")
	case !d.AllowedMentions.valid():
		return invalid("allowed_mentions")
	}
	return nil
}

func validEmbeds(embeds []embed) bool {
	total, valid := 0, len(embeds) <= 10
	count := func(text string, least, most int) {
		n := length(strings.TrimSpace(text))
		total, valid = total+n, valid && least <= n && n <= most
	}
	for _, e := range embeds {
		before := total
		count(e.Title, 0, 256)
		count(e.Description, 0, 4096)
		count(e.Footer.Text, 0, 2048)
		for _, f := range e.Fields {
			count(f.Name, 1, 256)
			count(f.Value, 1, 1024)
		}
		valid = valid && len(e.Fields) <= 25 && total > before
	}
	return valid && total <= 6000
}

func validComponents(rows []component) bool {
	used := map[string]bool{"": true}
	for _, row := range rows {
		if row.Type != 1 || len(row.Components) == 0 || len(row.Components) > 5 {
			return false
		}
		for _, b := range row.Components {
			if b.Type != 2 || b.Style < 1 || b.Style > 4 || b.Label == "" || length(b.Label) > 80 ||
				used[b.CustomID] || length(b.CustomID) > 100 {
				return false
			}
			used[b.CustomID] = true
		}
	}
	return len(rows) <= 5
}

func (a *allowedMentions) valid() bool {
	list := func(kind string, ids []string) bool {
		return len(ids) == 0 || len(ids) <= 100 && !slices.Contains(a.Parse, kind) &&
			!slices.ContainsFunc(ids, func(id string) bool { return number(id) == 0 })
	}
	return a == nil || list("users", a.Users) && list("roles", a.Roles)
}

// pinged lists whom a message notifies. With no allowed_mentions, that is all whom it names.
func (a *allowedMentions) pinged(m *message) (ids []string) {
	if a == nil {
		a = &allowedMentions{Parse: []string{"users", "roles", "everyone"}, RepliedUser: true}
	}
	for _, match := range mention.FindAllStringSubmatch(m.Content, -1) {
		kind, listed := "users", a.Users
		if match[1] == "&" {
			kind, listed = "roles", a.Roles
		}
		if (slices.Contains(a.Parse, kind) || slices.Contains(listed, match[2])) && !slices.Contains(ids, match[2]) {
			ids = append(ids, match[2])
		}
	}
	if slices.Contains(a.Parse, "everyone") && (strings.Contains(m.Content, "@everyone") || strings.Contains(m.Content, "@here")) {
		ids = append(ids, "everyone")
	}
	if a.RepliedUser && m.parent != nil {
		ids = append(ids, m.parent.Author.ID)
	}
	return ids
}
