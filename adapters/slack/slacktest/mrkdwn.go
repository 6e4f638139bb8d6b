package slacktest

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	control   = regexp.MustCompile(`<[^<>]+>`)
	code      = regexp.MustCompile("(?s)```\n?(.+?)\n?```|`([^`\n]+)`")
	quote     = regexp.MustCompile(`(?m)^(?:>|&gt;) ?`)
	broadcast = regexp.MustCompile(`(?:^|\W)@(?:here|channel|everyone)\b`)
	// A marker counts only at the edge of a word, and its pair must be on the same line.
	emphases = map[string]*regexp.Regexp{"*": emphasis(`\*`), "_": emphasis(`_`), "~": emphasis(`~`)}
)

func emphasis(marker string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(`(^|[^\pL\pNX])X([^\sX](?:[^\nX]*[^\sX])?)X($|[^\pL\pNX])`, "X", marker))
}

// stand takes the place of a piece whose characters are not markup, until the markup around it is applied.
const stand = "\x00"

// mrkdwn returns what a reader sees of a text, and notes its pings and links.
func (v *view) mrkdwn(text string) string {
	v.hasLink = v.hasLink || strings.Contains(text, "http://") || strings.Contains(text, "https://")
	if v.linkNames && broadcast.MatchString(text) {
		v.ping("everyone")
	}
	var pieces []string
	text = code.ReplaceAllStringFunc(strings.ReplaceAll(text, stand, ""), func(span string) string {
		parts := code.FindStringSubmatch(span)
		return "<" + stand + escapeControls.Replace(control.ReplaceAllStringFunc(parts[1]+parts[2], v.control)) + ">"
	})
	text = control.ReplaceAllStringFunc(text, func(sequence string) string {
		if literal, isCode := strings.CutPrefix(sequence, "<"+stand); isCode {
			pieces = append(pieces, strings.TrimSuffix(literal, ">"))
		} else {
			pieces = append(pieces, v.control(sequence))
		}
		return stand
	})
	text = quote.ReplaceAllString(text, "")
	for marker, pattern := range emphases {
		// Neighbours share the character between them, so a second pass finds the rest.
		for pass := 0; pass < 2 && strings.Contains(text, marker); pass++ {
			text = pattern.ReplaceAllString(text, "$1$2$3")
		}
	}
	var out strings.Builder
	for i, between := range strings.Split(text, stand) {
		out.WriteString(between)
		if i < len(pieces) {
			out.WriteString(pieces[i])
		}
	}
	return unescaper.Replace(out.String())
}

var escapeControls = strings.NewReplacer("<", "&lt;", ">", "&gt;")

// control shows a sequence in angle brackets. Slack takes any such for a mention or a link, even in code.
func (v *view) control(sequence string) string {
	target, label, _ := strings.Cut(sequence[1:len(sequence)-1], "|")
	if user, ok := strings.CutPrefix(target, "@"); ok {
		return v.ping(user)
	}
	if group, ok := strings.CutPrefix(target, "!subteam^"); ok {
		return v.ping(group)
	}
	if target == "!here" || target == "!channel" || target == "!everyone" {
		return v.ping("everyone")
	}
	return cmp.Or(label, target)
}
