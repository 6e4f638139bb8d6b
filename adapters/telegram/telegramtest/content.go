package telegramtest

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"deputy/core/chat"
)

const (
	maxText     = 4096
	maxRawText  = 32768
	maxEntities = 100
)

// content is what a send or an edit asks to show.
type content struct {
	raw, text string
	entities  []entity
	buttons   []chat.Button
	file      *chat.File
	noPreview bool
}

func parseContent(r *request) (c content, err error) {
	c.raw = r.text("text")
	if !utf8.ValidString(c.raw) {
		return c, badRequest("text must be encoded in UTF-8")
	}
	if len(c.raw) > maxRawText {
		return c, badRequest("text is too long")
	}
	switch strings.ToLower(r.text("parse_mode")) {
	case "":
		c.text = c.raw
		if err = r.object("entities", &c.entities); err == nil {
			err = checkEntities(c.text, c.entities)
		}
	case "html":
		c.text, c.entities, err = parseHTML(c.raw)
	default: // The fake speaks neither kind of Markdown.
		err = badRequest("unsupported parse_mode")
	}
	if err != nil {
		return c, err
	}
	c.entities = c.entities[:min(len(c.entities), maxEntities)]
	if strings.TrimSpace(c.text) == "" {
		return c, badRequest("message text is empty")
	}
	if utf8.RuneCountInString(c.text) > maxText {
		return c, badRequest("message is too long")
	}
	preview := struct {
		Disabled bool `json:"is_disabled"`
	}{r.text("disable_web_page_preview") == "true"}
	if err := r.object("link_preview_options", &preview); err != nil {
		return c, err
	}
	c.noPreview = preview.Disabled
	c.buttons, err = parseButtons(r)
	return c, err
}

func checkEntities(text string, entities []entity) error {
	if len(entities) == 0 {
		return nil
	}
	encoded := utf16.Encode([]rune(text))
	splitsPair := func(at int) bool { return at < len(encoded) && encoded[at]&0xFC00 == 0xDC00 }
	for _, e := range entities {
		switch {
		case e.Offset < 0 || e.Length <= 0 || e.Length > len(encoded)-e.Offset:
			return unparsable("entity at UTF-16 offset %d ends after the end of the text", e.Offset)
		case splitsPair(e.Offset) || splitsPair(e.Offset+e.Length):
			return unparsable("entity at UTF-16 offset %d begins or ends in a middle of a UTF-16 symbol", e.Offset)
		case e.Type == "text_mention" && e.User == nil:
			return unparsable(`Can't find field "user"`)
		}
	}
	return nil
}

func parseButtons(r *request) ([]chat.Button, error) {
	var markup struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	if err := r.object("reply_markup", &markup); err != nil {
		return nil, err
	}
	var buttons []chat.Button
	for _, button := range slices.Concat(markup.Rows...) {
		if button.Text == "" || button.Data == "" {
			return nil, badRequest("can't parse inline keyboard button: it needs text and callback_data")
		}
		if len(button.Data) > maxCallbackData {
			return nil, badRequest("BUTTON_DATA_INVALID")
		}
		buttons = append(buttons, chat.Button{ID: button.Data, Label: button.Text})
	}
	return buttons, nil
}

// pinged lists the users that the text mentions. A username that no account here has is listed as typed.
func (c content) pinged(accounts map[string]int64) []string {
	var pinged []string
	for _, e := range c.entities {
		if e.Type == "text_mention" {
			pinged = append(pinged, decimal(e.User.ID))
		}
	}
	mentions := slices.DeleteFunc(usernames(c.text), c.shielded)
	if len(mentions) == 0 {
		return pinged
	}
	encoded := utf16.Encode([]rune(c.text))
	for _, mention := range mentions {
		who := string(utf16.Decode(encoded[mention.Offset:][:mention.Length]))
		if id, ok := accounts[strings.ToLower(who[1:])]; ok {
			who = decimal(id)
		}
		pinged = append(pinged, who)
	}
	return pinged
}

var link = regexp.MustCompile(`(?i)https?://\S|[a-z0-9]\.(com|org|net|io|dev|me)\b`)

func (c content) unfurls() bool {
	if c.noPreview {
		return false
	}
	return slices.ContainsFunc(c.entities, func(e entity) bool { return e.Type == "text_link" }) ||
		slices.ContainsFunc(find(link, c.text, "url"), func(e entity) bool { return !c.shielded(e) })
}

// shielded reports whether a span touches code or a link, where Telegram detects nothing.
func (c content) shielded(span entity) bool {
	return slices.ContainsFunc(c.entities, func(e entity) bool {
		return e.Offset < span.Offset+span.Length && span.Offset < e.Offset+e.Length &&
			(e.Type == "code" || e.Type == "pre" || e.Type == "text_link" || e.Type == "text_mention")
	})
}

var username = regexp.MustCompile(`\B@\w{2,32}\b`)

// usernames finds each @name that does not continue a word, as an e-mail address does.
func usernames(text string) []entity {
	if !strings.Contains(text, "@") {
		return nil
	}
	return find(username, text, "mention")
}

func find(pattern *regexp.Regexp, text, kind string) []entity {
	var found []entity
	done, offset := 0, 0
	for _, span := range pattern.FindAllStringIndex(text, -1) {
		offset += units(text[done:span[0]])
		done = span[0]
		found = append(found, entity{Type: kind, Offset: offset, Length: units(text[span[0]:span[1]])})
	}
	return found
}

// units is a text's length in UTF-16.
func units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}
