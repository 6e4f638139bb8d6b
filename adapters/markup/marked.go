package markup

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	fence = "```"
	// separator is a zero-width space. It keeps a marker apart from a neighbour that would disable it.
	separator = "\u200b"
)

// marker is what goes on both sides of text with a face.
type marker struct {
	face face
	text string
}

// marked is a dialect that, like Markdown, puts markers around text. Each run is wrapped on its own, so
// markers never overlap or span lines.
type marked struct {
	// markers are listed from the inside out.
	markers []marker
	// wholeWords is set if a marker that touches a letter has no effect.
	wholeWords bool
	// languages is set if a code block may name its language.
	languages bool
	// inside writes what goes between the markers.
	inside func(run styled) string
}

// write returns "" if a code block holds a fence, which neither dialect can escape.
func (m marked) write(t styled) string {
	var out strings.Builder
	out.Grow(len(t.text) + len(t.text)/8)
	closed := -1 // where the last closing marker ended
	for at, run := range t.runs() {
		if t.opensQuotedLine(at) {
			out.WriteString("> ")
		}
		s := run.styles[0]
		from := len(run.text) - len(strings.TrimLeftFunc(run.text, unicode.IsSpace))
		to := len(strings.TrimRightFunc(run.text, unicode.IsSpace))
		switch {
		case to == 0:
			out.WriteString(run.text)
		case s.has(pre) && strings.Contains(run.text, fence):
			return ""
		case s.has(pre):
			out.WriteString(fence)
			if m.languages {
				out.WriteString(run.ref())
			}
			out.WriteString("\n" + m.inside(run) + "\n" + fence)
		case !s.has(emphasis | code):
			out.WriteString(m.inside(run))
		default:
			out.WriteString(run.text[:from])
			before, _ := utf8.DecodeLastRuneInString(t.text[:at+from])
			if out.Len() == closed || m.wholeWords && isWord(before) {
				out.WriteString(separator)
			}
			out.WriteString(m.wrap(run.slice(from, to)))
			closed = out.Len()
			if after, _ := utf8.DecodeRuneInString(t.text[at+to:]); m.wholeWords && isWord(after) {
				out.WriteString(separator)
			}
			out.WriteString(run.text[to:])
		}
	}
	return out.String()
}

func (m marked) wrap(run styled) string {
	text := m.inside(run)
	for _, marker := range m.markers {
		if run.styles[0].has(marker.face) {
			text = marker.text + text + marker.text
		}
	}
	return text
}
