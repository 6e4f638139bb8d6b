package slack

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/slack-go/slack/slackutilsx"
)

// lenient decodes what it can of a value, so that an odd block costs only itself.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &l.value)
	return nil
}

// element is a block or anything inside one. A bare string is an element with only a value.
type element struct {
	value string
	parts
}

type parts struct {
	Type     string      `json:"type"`
	Title    *element    `json:"title"`
	Text     *element    `json:"text"`
	Fields   []element   `json:"fields"`
	Elements []element   `json:"elements"`
	Rows     [][]element `json:"rows"`
	AltText  string      `json:"alt_text"`
	URL      string      `json:"url"`
	User     string      `json:"user_id"`
	Channel  string      `json:"channel_id"`
	Name     string      `json:"name"`
}

func (e *element) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &e.value)
	}
	_ = json.Unmarshal(data, &e.parts) // As lenient does.
	return nil
}

// mrkdwn writes what a reader sees of an element, in the form of a message's text.
func (e *element) mrkdwn() string {
	if e == nil {
		return ""
	}
	switch e.Type {
	case "text", "raw_text":
		return slackutilsx.EscapeMessage(e.Text.mrkdwn())
	case "user":
		return "<@" + e.User + ">"
	case "channel":
		return "<#" + e.Channel + ">"
	case "emoji":
		return ":" + e.Name + ":"
	case "link", "button":
		return linked(e.URL, slackutilsx.EscapeMessage(e.Text.mrkdwn()))
	case "rich_text_section", "rich_text_quote", "rich_text_preformatted":
		return strings.Join(each(e.Elements), "")
	}
	lines := slices.Concat([]string{e.value, e.Title.mrkdwn(), e.Text.mrkdwn(), e.AltText}, each(e.Fields), each(e.Elements))
	for _, row := range e.Rows {
		lines = append(lines, strings.Join(each(row), " | "))
	}
	return joinLines(lines...)
}

func each(elements []element) (texts []string) {
	for _, e := range elements {
		texts = append(texts, e.mrkdwn())
	}
	return texts
}

func linked(url, label string) string {
	if url == "" {
		return label
	}
	return "<" + slackutilsx.EscapeMessage(url) + "|" + label + ">"
}

func joinLines(lines ...string) string {
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

// inset is what Slack calls an attachment: an alert's coloured box, a link's preview or a shared message.
type inset struct {
	Shared    bool                            `json:"is_share"`
	Pretext   string                          `json:"pretext"`
	Title     string                          `json:"title"`
	TitleLink string                          `json:"title_link"`
	Text      string                          `json:"text"`
	Fields    []struct{ Title, Value string } `json:"fields"`
	Blocks    []element                       `json:"blocks"`
	Footer    string                          `json:"footer"`
	Fallback  string                          `json:"fallback"`
	Files     []file                          `json:"files"`
}

func (i inset) mrkdwn() string {
	lines := []string{i.Pretext, linked(i.TitleLink, i.Title), i.Text}
	for _, field := range i.Fields {
		lines = append(lines, strings.TrimPrefix(field.Title+": "+field.Value, ": "))
	}
	if lines = append(lines, each(i.Blocks)...); !i.Shared {
		lines = append(lines, i.Footer)
	}
	return cmp.Or(joinLines(lines...), i.Fallback)
}

// alert is all that a bot's message shows. Its text is left out where the blocks repeat it, as rich text always does.
func (e event) alert() string {
	blocks := joinLines(each(e.Blocks.value)...)
	lines := []string{e.Text, blocks}
	isRich := func(block element) bool { return block.Type == "rich_text" }
	if strings.Contains(blocks, e.Text) || blocks != "" && slices.ContainsFunc(e.Blocks.value, isRich) {
		lines = lines[1:]
	}
	for _, i := range e.Insets.value {
		lines = append(lines, i.mrkdwn())
	}
	return joinLines(lines...)
}
