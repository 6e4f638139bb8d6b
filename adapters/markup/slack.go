package markup

import (
	"slices"
	"strings"

	"deputy/core/chat"
)

// slackBytes stays under the 4,000 characters of chat.update, in whatever unit Slack counts them.
const slackBytes = 3900

// escapeAngles is all the escaping that Slack has, and all that Telegram needs.
var escapeAngles = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

var mrkdwn = marked{
	markers:    []marker{{code, "`"}, {italic, "_"}, {bold, "*"}, {strike, "~"}},
	wholeWords: true,
	inside: func(run styled) string {
		text := escapeAngles(run.text)
		switch s := run.styles[0]; {
		case s.has(link):
			return "<" + escapeAngles(run.ref()) + "|" + text + ">"
		case s.has(address):
			return "<" + text + ">"
		default:
			return text
		}
	},
}

func renderSlack(t styled) (chat.Part, float64) {
	part := chat.Part{Plain: t.plain()}
	formatted := slices.ContainsFunc(t.styles, func(s style) bool { return s.face != 0 })
	if t = t.withAddresses(); shieldMarkers(t, formatted) {
		part.Markup = mrkdwn.write(t)
	}
	return part, share(max(len(part.Markup), len(escapeAngles(part.Plain))), slackBytes)
}

// shieldMarkers turns each word that Slack could take for markup into code, as mrkdwn has no escape.
// It reports false where the message is better sent with no formatting: that loses none, or code cannot help.
func shieldMarkers(t styled, formatted bool) bool {
	at := 0
	for text := range strings.Lines(t.text) {
		line := t.slice(at, at+len(text))
		if at += len(text); line.styles[0].has(pre) {
			continue
		}
		live := liveMarkers(line)
		for i := 0; i < len(text); i++ {
			if !isMarkup(line, i, live) {
				continue
			}
			if !formatted || line.styles[i].has(link) {
				return false
			}
			from, to := strings.LastIndexAny(text[:i], " \t")+1, len(text)
			if n := strings.IndexAny(text[i:], " \t\n"); n >= 0 {
				to = i + n
			}
			line.paint(from, to, code)
		}
	}
	return !hasLiveBacktick(t)
}

// liveMarkers lists the markers that occur on a line, or may be added to it, often enough to pair up.
func liveMarkers(line styled) string {
	var faces face
	for _, s := range line.styles {
		faces |= s.face
	}
	live := ""
	for _, m := range mrkdwn.markers {
		if m.face != code && (faces&m.face != 0 || strings.Count(line.text, m.text) > 1) {
			live += m.text
		}
	}
	return live
}

// isMarkup reports whether Slack could read the byte at i as markup. A marker inside a word or between
// spaces is none (snake_case, 2 * 3), unless it stands between a pair of its own kind.
func isMarkup(line styled, i int, live string) bool {
	s, c := line.styles[i], line.text[i]
	switch {
	case s.has(code | address):
		return false
	case c == '>':
		return !s.has(link) && strings.TrimLeft(line.text[:i], " \t") == ""
	case strings.IndexByte(live, c) < 0:
		return false
	case i == 0 || i+1 == len(line.text) || line.styles[i-1] != s || line.styles[i+1] != s:
		return true
	}
	before, after := line.text[i-1], line.text[i+1]
	harmless := isASCIIWord(before) && isASCIIWord(after) || before == ' ' && after == ' '
	return !harmless || slices.ContainsFunc(mrkdwn.markers, func(m marker) bool { return m.text[0] == c && s.has(m.face) })
}

// hasLiveBacktick reports whether a backtick outside a code block has another to pair up with.
func hasLiveBacktick(t styled) bool {
	backticks, hasCode := 0, false
	for i, s := range t.styles {
		hasCode = hasCode || s.has(code|pre)
		if t.text[i] == '`' && !s.has(pre) {
			backticks++
		}
	}
	return backticks > 1 || backticks == 1 && hasCode
}
