package discord

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"deputy/core/chat"
)

// fuzzedListener is the bot 1, with the role 2, in the channel 3. The channel 4 and the role 5 have names that must not leak.
func fuzzedListener() *listener {
	l, own := &listener{Adapter: &Adapter{}}, role{ID: "2"}
	own.Tags.BotID = "1"
	l.directory.self.Store(&user{ID: "1"})
	l.directory.addRoles(own, role{ID: "5", Name: "\xffrole"})
	l.directory.addChannels(channel{ID: "3", Name: "here"}, channel{ID: "4", Name: "\xffchannel"})
	return l
}

// FuzzMentions has someone type anything around a real mention of Ben.
func FuzzMentions(f *testing.F) {
	f.Add("<@1> <@&2>see <#3>, <#4> and <@&5>", "<@!9> <@<@1>6> <#")
	f.Add("a < b 😀", "<@>")
	l := fuzzedListener()
	f.Fuzz(func(t *testing.T, before, after string) {
		before, after = strings.ToValidUTF8(before, "?"), strings.ToValidUTF8(after, "?") // JSON has done so.
		m := message{ChannelID: "3", Author: user{ID: "8"}, body: body{Content: before + "<@6>" + after, Mentions: []user{{ID: "6", Username: "<#4>$1"}}}}
		got := l.translate(nil, &m, "", channel{ID: "3"})[0]
		if got.Addressed || len(got.Mentions) != 1 || !utf8.ValidString(got.Text) || !strings.Contains(got.Text, "@<#4>$1") {
			t.Errorf("%q reads as %+v", m.Content, got)
		}
		if want := strings.TrimSpace(before + "@<#4>$1" + after); !strings.Contains(before+after, "<") && got.Text != want {
			t.Errorf("%q reads as %q", m.Content, got.Text)
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add(`{"id":"9","author":{"id":"8"},"content":"<@1> <#4>","mentions":[{"id":"1"},{"id":"6"}],"referenced_message":{"author":{"id":"6"},"content":"<#4>"}}`)
	f.Add(`{"author":{"id":"8"},"embeds":[{"title":"t","fields":[{}]}],"components":[{"components":[{"content":"x"}]}],"message_snapshots":[{"message":{"attachments":[{"id":"1"}]}}]}`)
	f.Add(`{"author":{"id":"1"},"content":"own","mention_roles":["2"],"sticker_items":[{}]}`)
	l := fuzzedListener()
	f.Fuzz(func(t *testing.T, text string) {
		var m message
		if json.Unmarshal([]byte(text), &m) != nil {
			return
		}
		called := slices.Contains(m.MentionRoles, "2") || slices.ContainsFunc(m.Mentions, func(u user) bool { return u.ID == "1" }) ||
			m.RepliesTo != nil && m.RepliesTo.Author.ID == "1"
		m.ChannelID = "3"
		for _, got := range l.translate(nil, &m, "", channel{ID: "3"}) {
			if got.From.ID == "1" || got.Addressed != called || got.Forwarded != (len(m.Snapshots) > 0) || strings.Contains(got.Text, "\xffchannel") ||
				slices.ContainsFunc(got.Mentions, func(u chat.User) bool { return u.ID == "1" }) {
				t.Errorf("got %+v", got)
			}
		}
	})
}
