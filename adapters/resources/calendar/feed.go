package calendar

import (
	"errors"
	"strings"

	"github.com/emersion/go-ical"
)

const (
	maxNesting        = 8
	maxParameterBytes = 4096
)

// decodeFeed first refuses what go-ical would take unbounded stack or quadratic time for.
func decodeFeed(text string) (*ical.Calendar, error) {
	text = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "").Replace(strings.TrimPrefix(text, "\ufeff"))
	depth := 0
	for line := range strings.Lines(text) {
		head := line[:headLength(line)]
		switch name, _, _ := strings.Cut(head, ";"); strings.ToUpper(name) {
		case "BEGIN":
			depth++
		case "END":
			depth--
		}
		if depth > maxNesting || len(head) > maxParameterBytes {
			return nil, errors.New("the feed is not iCalendar, nests too deeply or has overlong parameters")
		}
	}
	return ical.NewDecoder(strings.NewReader(text)).Decode()
}

// headLength is the length of a content line's name and parameters.
func headLength(line string) int {
	quoted := false
	for i := range len(line) {
		if quoted = quoted != (line[i] == '"'); line[i] == ':' && !quoted {
			return i
		}
	}
	return len(line)
}

// textOf returns a property's text. Unlike go-ical it keeps what follows a bare comma, which many feeds have.
func textOf(c *ical.Component, name string) string { return unescape.Replace(valueOf(c, name)) }

var unescape = strings.NewReplacer(`\\`, `\`, `\;`, ";", `\,`, ",", `\n`, "\n", `\N`, "\n")

func valueOf(c *ical.Component, name string) string {
	if p := c.Props.Get(name); p != nil {
		return p.Value
	}
	return ""
}

func is(c *ical.Component, name, value string) bool {
	return strings.EqualFold(valueOf(c, name), value)
}
