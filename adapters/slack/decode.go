package slack

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"deputy/core/chat"
)

// Slack escapes three characters, and writes links and mentions as <target|label>:
// https://docs.slack.dev/messaging/formatting-message-text.
var (
	unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	sequence  = regexp.MustCompile(`<([^<>|]+)(?:\|([^<>]*))?>`)
)

// decoded is a text as it was typed, without the bot's mention.
type decoded struct {
	text        string
	mentions    []chat.User
	mentionsBot bool
}

func (t translator) decode(ctx context.Context, wire string) decoded {
	var (
		result decoded
		out    strings.Builder
		end    int
		seen   = map[string]bool{}
	)
	for _, at := range sequence.FindAllStringIndex(wire, -1) {
		out.WriteString(unescaper.Replace(wire[end:at[0]]))
		end = at[1]
		target, label, _ := strings.Cut(unescaper.Replace(wire[at[0]+1:end-1]), "|")
		switch id := target[1:]; {
		case target == "@"+t.self.UserID:
			result.mentionsBot = true
			if strings.HasSuffix(out.String(), " ") && strings.HasPrefix(wire[end:], " ") {
				end++
			}
		case target[0] == '@':
			user := t.user(ctx, id, label)
			out.WriteString("@" + user.Name)
			if !seen[id] {
				seen[id], result.mentions = true, append(result.mentions, user)
			}
		case target[0] == '#':
			// An unlabelled channel is not looked up: its name may be private to another audience.
			out.WriteString("#" + cmp.Or(label, id))
		case target == "!here" || target == "!channel" || target == "!everyone":
			out.WriteString("@" + id)
		case target[0] == '!':
			out.WriteString(cmp.Or(label, "@"+strings.TrimPrefix(id, "subteam^")))
		default:
			out.WriteString(link(target, label))
		}
	}
	out.WriteString(unescaper.Replace(wire[end:]))
	result.text = strings.TrimSpace(out.String())
	return result
}

// link undoes Slack's linking of an address. A link that someone put behind other words keeps both.
func link(target, label string) string {
	scheme, rest, _ := strings.Cut(target, ":")
	switch {
	case label == "" && scheme == "mailto":
		return rest
	case label == "":
		return target
	case label == target || label == strings.TrimPrefix(rest, "//") || scheme == "tel":
		return label
	}
	return label + " (" + target + ")"
}
