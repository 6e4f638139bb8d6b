package discord

import (
	"strings"
	"unicode/utf8"
)

// escape makes Discord show text as it is, with no formatting, mention, emoji or link.
// It at most doubles the length.
func escape(text string) string {
	var out strings.Builder
	margin := true // Only spaces and digits so far on this line, so a list or heading could begin.
	for i, r := range text {
		switch {
		case strings.ContainsRune("\\*_~`|<[@", r),
			margin && strings.ContainsRune("#>-+.", r),
			r == ':' && i+1 < len(text) && text[i+1] > ' ':
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		margin = r == '\n' || margin && (r == ' ' || r == '\t' || '0' <= r && r <= '9')
	}
	return out.String()
}

// block shows text character for character, in fixed width where it can. Nothing escapes a fence
// inside a code block, so text that holds one is escaped instead of being altered.
func block(text string) string {
	const fence = "```"
	if text == "" || strings.Contains(text, fence) {
		return escape(text)
	}
	return fence + "\n" + text + "\n" + fence
}

func fits(text string, limit int) bool { return utf8.RuneCountInString(text) <= limit }

func clip(text string, limit int) string {
	if fits(text, limit) {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
