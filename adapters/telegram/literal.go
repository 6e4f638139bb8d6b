package telegram

import (
	"regexp"
	"strings"
	"unicode/utf16"
)

// maxEntities is how many entities Telegram keeps in one message; it drops the rest.
const maxEntities = 100

// username matches all that Telegram would turn into a mention, and a little more.
var username = regexp.MustCompile(`\B@\w+`)

// literal is text whose formatting travels beside it as entities, so nothing in it is parsed or escaped.
type literal struct {
	strings.Builder
	units    int
	entities []entity
}

// write appends text in the given styles. A @username is set as code, where it pings nobody.
func (l *literal) write(text string, styles ...string) {
	done := 0
	if strings.Contains(text, "@") {
		for _, span := range username.FindAllStringIndex(text, -1) {
			l.add(text[done:span[0]], styles...)
			l.add(text[span[0]:span[1]], "code")
			done = span[1]
		}
	}
	l.add(text[done:], styles...)
}

// add appends text under one entity of each type.
func (l *literal) add(text string, types ...string) {
	if text == "" {
		return
	}
	start := l.units
	for _, r := range text { // This also replaces invalid UTF-8, which Telegram refuses.
		l.WriteRune(r)
		l.units += utf16.RuneLen(r)
	}
	for _, kind := range types {
		l.entities = append(l.entities, entity{Type: kind, Offset: start, Length: l.units - start})
	}
}

// fit leaves room for some more entities. If it must, it makes all the text so far one
// fixed-width block, because a @username whose entity was dropped would ping.
func (l *literal) fit(more int) {
	if len(l.entities)+more > maxEntities {
		l.entities = []entity{{Type: "pre", Length: l.units}}
	}
}

// shorten cuts text to at most limit UTF-16 units, and marks the cut.
func shorten(text string, limit int) string {
	units, cut := 0, 0
	for i, r := range text {
		if units < limit {
			cut = i
		}
		if units += utf16.RuneLen(r); units > limit {
			return text[:cut] + "…"
		}
	}
	return text
}
