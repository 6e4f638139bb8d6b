// Package markup turns a model's Markdown into messages that a chat platform accepts.
//
// The Markdown is parsed once into text with a style for each byte. Any stretch of that can be written
// in any dialect on its own, so formatting is balanced in every part wherever the text is cut.
package markup

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"deputy/core/chat"
)

// Dialect is a platform's markup, with its limits.
type Dialect int

const (
	// Terminal is readable text of any length, in Part.Plain only.
	Terminal Dialect = iota
	// Slack is mrkdwn for a message's text field, within 3,900 bytes.
	Slack
	// Telegram is HTML, within 4,096 code points after parsing, 32,768 bytes before, and 100 entities.
	Telegram
	// Discord is its Markdown, within 2,000 UTF-16 units.
	Discord
)

const (
	// maxStretch is more bytes of text than any platform's message holds.
	maxStretch = 4 * telegramLength
	// maxSentence is a length that fits on every platform, however it is escaped.
	maxSentence = 900
)

// Split renders Markdown as messages, in order. None is blank, so blank input gives none.
//
// No text is dropped: what a platform cannot draw, raw HTML included, is shown as it was written. Only
// http, https and mailto addresses become links, and Markup mentions nobody. Markup is empty where the
// dialect has no way to show the text exactly. Plain fits even after it is escaped for the platform.
//
// The cost is linear. Markup is left as text where it nests more than 16 lists and quotes, and from the
// point where a paragraph's length times its markers, summed over the input, passes about 130 million.
func Split(markdown string, dialect Dialect) []chat.Part {
	switch {
	case !isSentence(markdown):
		return dialect.split(parse(markdown))
	case dialect == Terminal:
		return []chat.Part{{Plain: markdown}}
	default:
		return []chat.Part{{Markup: markdown, Plain: markdown}}
	}
}

// isSentence reports whether s is one short line that reads the same in Markdown and in every dialect.
func isSentence(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	if len(s) > maxSentence || !unicode.IsLetter(first) || isBlank(first) || s[len(s)-1] == ' ' {
		return false
	}
	for _, r := range s {
		switch r {
		case '\\', '`', '*', '_', '~', '[', ']', '<', '>', '&', '|', '@', utf8.RuneError:
			return false
		}
		if unicode.IsControl(r) || r > unicode.MaxASCII && unicode.IsSpace(r) {
			return false
		}
	}
	return !strings.Contains(s, "://")
}

// render writes one message. Its load is the largest share that it takes of any limit: up to 1, it fits.
func (d Dialect) render(t styled) (part chat.Part, load float64) {
	switch d {
	case Slack:
		return renderSlack(t)
	case Telegram:
		return renderTelegram(t)
	case Discord:
		return renderDiscord(t)
	default:
		return chat.Part{Plain: t.plain()}, 0
	}
}

func (d Dialect) split(rest styled) []chat.Part {
	var parts []chat.Part
	window := maxStretch
	if d == Terminal {
		window = len(rest.text)
	}
	for rest = rest.trim(); rest.text != ""; {
		end := cut(rest.text, window)
		part, load := d.render(rest.slice(0, end).trim())
		for ; load > 1; part, load = d.render(rest.slice(0, end).trim()) {
			end = cut(rest.text, min(int(float64(end)/load), end-1))
		}
		if part.Plain != "" {
			parts = append(parts, part)
		}
		if load > 0 { // Dense markup makes short messages: do not try far more than one can hold.
			window = int(min(4*float64(end)/load, maxStretch))
		}
		rest = rest.slice(end, len(rest.text)).trim()
	}
	return parts
}

// breaks are the places to end a message, best first: block, line, sentence.
var breaks = [][]string{{"\n\n"}, {"\n"}, {". ", "! ", "? ", "。", "！", "？"}}

// cut returns the best place to end a message of at most limit bytes. It takes at least one code point.
func cut(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for _, marks := range breaks {
		end := 0
		for _, mark := range marks {
			if i := strings.LastIndex(text[limit/2:limit], mark); i >= 0 {
				end = max(end, limit/2+i+len(mark))
			}
		}
		if end > 0 {
			return end
		}
	}
	if i := strings.LastIndexAny(text[:limit], " \t\n"); i >= 0 {
		return i + 1
	}
	return lastCharacter(text, limit)
}

// lastCharacter returns the last boundary between grapheme clusters up to limit, or, inside a cluster
// that is longer than that, between code points.
func lastCharacter(text string, limit int) int {
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	_, next := utf8.DecodeRuneInString(text[limit:])
	end, state := 0, -1
	for rest := text[:limit+next]; ; {
		var cluster string
		if cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state); rest == "" {
			break
		}
		end += len(cluster)
	}
	switch {
	case end > 0:
		return end
	case limit > 0:
		return limit
	default:
		return next
	}
}

func share(size, limit int) float64 { return float64(size) / float64(limit) }
