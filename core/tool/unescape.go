package tool

import (
	"encoding/hex"
	"encoding/json"
	"html"
	"strings"
	"unicode/utf16"
)

const (
	// escapeStarts has line breaks too, which are dropped since encoders wrap base64 and hex with them.
	escapeStarts = "%\\&\r\n"
	maxEntity    = len("&#x0010FFFF;")
)

// unescape undoes one layer of URL, JSON and HTML escapes. If sources is not nil, it gets the place in
// text of each byte of the result.
func unescape(text string, sources *[]span) string {
	if sources == nil && !strings.ContainsAny(text, escapeStarts) {
		return text
	}
	out := make([]byte, 0, len(text))
	for at := 0; at < len(text); {
		plain, width := firstUnit(text[at:])
		out = append(out, plain...)
		for sources != nil && len(*sources) < len(out) {
			*sources = append(*sources, span{at, at + width})
		}
		at += width
	}
	return string(out)
}

// firstUnit reads one escape, or else one byte.
func firstUnit(text string) (plain string, width int) {
	switch text[0] {
	case '\r', '\n':
		return "", 1
	case '%':
		if decoded, _ := hex.DecodeString(text[1:min(3, len(text))]); len(decoded) == 1 {
			return string(decoded), 3
		}
	case '&':
		if end := strings.IndexByte(text[:min(maxEntity, len(text))], ';') + 1; end > 0 && !strings.ContainsAny(text[1:end], escapeStarts) {
			if plain = html.UnescapeString(text[:end]); plain != text[:end] {
				return plain, end
			}
		}
	case '\\':
		return firstBackslashed(text)
	}
	return text[:1], 1
}

func firstBackslashed(text string) (plain string, width int) {
	const letters, meanings, unit = `"\/'bfnrt`, "\"\\/'\b\f\n\r\t", len(`\u0000`)
	if len(text) > 1 {
		if i := strings.IndexByte(letters, text[1]); i >= 0 {
			return meanings[i : i+1], 2
		}
	}
	if len(text) >= unit && text[1] == 'u' {
		if code, err := hex.DecodeString(text[2:unit]); err == nil {
			r := rune(code[0])<<8 | rune(code[1])
			if !utf16.IsSurrogate(r) {
				return string(r), unit
			}
			if pair := ""; len(text) >= 2*unit && json.Unmarshal([]byte(`"`+text[:2*unit]+`"`), &pair) == nil {
				return pair, 2 * unit
			}
		}
	}
	return text[:1], 1
}
