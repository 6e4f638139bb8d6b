package tool

import (
	"encoding/json"
	"unicode/utf8"
)

// MaxResultBytes is about the most that one call should return. A model gets the start, and reads on if it needs to.
const MaxResultBytes = 4_000_000

// Decode reads a call's arguments into a struct. Its error is an *Error.
func (c Call) Decode(into any) error {
	if err := json.Unmarshal([]byte(c.Args.String()), into); err != nil {
		return Errorf(InvalidArguments, "Invalid arguments: %v", err)
	}
	return nil
}

// Fit returns the start of a text, in whole characters, that takes at most limit bytes as a JSON string.
func Fit(text string, limit int) string {
	for i, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\r' || r == '\t':
			limit -= len(`\n`)
		case r < ' ' || r == '\u2028' || r == '\u2029' || r == utf8.RuneError:
			limit -= len(`\u0000`)
		default:
			limit -= utf8.RuneLen(r)
		}
		if limit < 0 {
			return text[:i]
		}
	}
	return text
}
