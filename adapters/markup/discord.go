package markup

import (
	"regexp"
	"strings"
	"unicode/utf16"

	"deputy/core/chat"
)

// discordLength is counted in UTF-16 units, which are never fewer than the characters that Discord counts.
const discordLength = 2000

var discordMarkdown = marked{
	markers:   []marker{{code, "`"}, {italic, "*"}, {bold, "**"}, {strike, "~~"}},
	languages: true,
	inside: func(run styled) string {
		switch s := run.styles[0]; {
		case s.has(code | pre):
			return run.text
		case s.has(address):
			return "<" + run.text + ">"
		case !s.has(link):
			return escapeDiscord(run.text)
		case run.ref() == "mailto:"+run.text:
			return escapeDiscord(run.text)
		case !isWeb(run.ref()): // Discord links only web addresses.
			return escapeDiscord(run.text + " (" + run.ref() + ")")
		case escapeDiscord(run.text) != run.text || strings.ContainsAny(run.ref(), "()"):
			return escapeDiscord(run.text) + " (<" + run.ref() + ">)"
		default:
			return "[" + run.text + "](<" + run.ref() + ">)"
		}
	},
}

var (
	escapeInline = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`,
		"[", `\[`, "]", `\]`, "<@", `\<\@`, "<", `\<`, "://", `\://`).Replace
	// blockMarker ends with the character that would start a heading, a quotation or a list.
	blockMarker = regexp.MustCompile(`^\s*([#>+-]|\d+\.\B)`)
	everyone    = regexp.MustCompile(`@(everyone|here)`)
)

func escapeDiscord(text string) string {
	text = escapeInline(text)
	if end := len(blockMarker.FindString(text)); end > 0 {
		return text[:end-1] + `\` + text[end-1:]
	}
	return text
}

func renderDiscord(t styled) (chat.Part, float64) {
	t = t.withAddresses()
	for _, match := range everyone.FindAllStringIndex(t.text, -1) {
		t.paint(match[0], match[1], code)
	}
	for _, run := range t.runs() {
		if run.styles[0].has(code) && strings.Contains(run.text, "`") { // Only ordinary text can escape one.
			for i := range run.styles {
				run.styles[i].face &^= code
			}
		}
	}
	part := chat.Part{Markup: discordMarkdown.write(t), Plain: t.plain()}
	escaped := utf16Length(part.Plain)
	for _, r := range part.Plain {
		if isPunct(r) {
			escaped++
		}
	}
	return part, share(max(utf16Length(part.Markup), escaped), discordLength)
}

func utf16Length(s string) int {
	length := 0
	for _, r := range s {
		length += utf16.RuneLen(r)
	}
	return length
}
