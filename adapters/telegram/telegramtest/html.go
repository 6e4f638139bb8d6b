package telegramtest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// entityTypes maps the tags of https://core.telegram.org/bots/api#html-style to what they make.
var entityTypes = map[string]string{
	"b": "bold", "strong": "bold", "i": "italic", "em": "italic", "u": "underline", "ins": "underline",
	"s": "strikethrough", "strike": "strikethrough", "del": "strikethrough", "span": "spoiler", "tg-spoiler": "spoiler",
	"a": "text_link", "code": "code", "pre": "pre", "blockquote": "blockquote", "tg-emoji": "custom_emoji",
}

var (
	attribute = regexp.MustCompile(`\s+([\w-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([\w.-]+)))?`)
	// tagEnd is what follows the name in a start tag.
	tagEnd    = regexp.MustCompile(`^(?:` + attribute.String() + `)*\s*>`)
	reference = regexp.MustCompile(`&(?:lt|gt|amp|quot|#\d{1,7}|#x[\da-fA-F]{1,6});`)
	named     = map[string]string{"&lt;": "<", "&gt;": ">", "&amp;": "&", "&quot;": `"`}
)

func unparsable(format string, args ...any) error {
	return badRequest("can't parse entities: " + fmt.Sprintf(format, args...))
}

// element is a start tag that awaits its end tag.
type element struct {
	name string
	entity
}

// parseHTML returns the text that a reader sees. As on Telegram, every < must begin a
// supported tag and tags must nest, while an & that begins no known reference is text.
func parseHTML(html string) (string, []entity, error) {
	var text strings.Builder
	var open []element
	var entities []entity
	for rest, offset := html, 0; ; {
		before, tag, found := strings.Cut(rest, "<")
		before = unescape(before)
		text.WriteString(before)
		offset += units(before)
		if !found {
			break
		}
		at := len(html) - len(tag) - 1
		if tag, closing := strings.CutPrefix(tag, "/"); closing {
			name, after, closed := strings.Cut(tag, ">")
			if !closed || len(open) == 0 {
				return "", nil, unparsable("Unexpected end tag at byte offset %d", at)
			}
			last := open[len(open)-1]
			if name = strings.ToLower(strings.TrimSpace(name)); name != "" && name != last.name {
				return "", nil, unparsable(`Unmatched end tag at byte offset %d, expected "</%s>", found "</%s>"`, at, last.name, name)
			}
			if last.Length = offset - last.Offset; last.Length > 0 {
				entities = append(entities, last.entity)
			}
			open, rest = open[:len(open)-1], after
			continue
		}
		started, after, err := parseStartTag(tag, at)
		if err != nil {
			return "", nil, err
		}
		started.Offset = offset
		open, rest = append(open, started), after
	}
	if len(open) > 0 {
		return "", nil, unparsable("Can't find end tag corresponding to start tag %q", open[len(open)-1].name)
	}
	slices.SortStableFunc(entities, func(a, b entity) int { return cmp.Compare(a.Offset, b.Offset) })
	return text.String(), entities, nil
}

// parseStartTag reads what follows a < at the given byte offset, and returns the rest.
func parseStartTag(tag string, at int) (element, string, error) {
	end := strings.IndexAny(tag, " \t\r\n>")
	if end < 0 {
		return element{}, "", unparsable("Unclosed start tag at byte offset %d", at)
	}
	name := strings.ToLower(tag[:end])
	started := element{name, entity{Type: entityTypes[name]}}
	if started.Type == "" {
		return element{}, "", unparsable("Unsupported start tag %q at byte offset %d", name, at)
	}
	attributes, class := tagEnd.FindString(tag[end:]), ""
	if attributes == "" {
		return element{}, "", unparsable("Unclosed start tag at byte offset %d", at)
	}
	for _, match := range attribute.FindAllStringSubmatch(attributes, -1) {
		switch value := unescape(match[2] + match[3] + match[4]); {
		case match[1] == "class":
			class = value
		case match[1] == "href" && name == "a":
			started.URL = value
		}
	}
	if name == "span" && class != "tg-spoiler" {
		return element{}, "", unparsable(`Tag "span" must have class "tg-spoiler" at byte offset %d`, at)
	}
	if id, ok := strings.CutPrefix(strings.ToLower(started.URL), "tg://user?id="); ok {
		started.entity = entity{Type: "text_mention", User: &user{ID: number(id)}}
	}
	return started, tag[end+len(attributes):], nil
}

func unescape(text string) string {
	if !strings.Contains(text, "&") {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if character, ok := named[match]; ok {
			return character
		}
		digits, base := match[2:len(match)-1], 10
		if digits[0] == 'x' {
			digits, base = digits[1:], 16
		}
		if code, _ := strconv.ParseInt(digits, base, 32); code > 0 && utf8.ValidRune(rune(code)) {
			return string(rune(code))
		}
		return match
	})
}
