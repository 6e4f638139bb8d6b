package telegram

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

var fuzzedBot = user{ID: 7, Username: "deputy_bot"}

// FuzzEntities wraps a mention in any text, beside an entity that may lie anywhere.
func FuzzEntities(f *testing.F) {
	f.Add("😀 é", "and 😀", 0, 2)
	f.Add("/run@other_bot ", "", 1, 1<<62)
	f.Add("", " x", -1, 3)
	f.Fuzz(func(t *testing.T, before, after string, offset, length int) {
		before, after = strings.ToValidUTF8(before, "?"), strings.ToValidUTF8(after, "?") // JSON has done so.
		const name = "@Deputy_Bot"
		mention := entity{Type: "mention", Offset: len(utf16.Encode([]rune(before))), Length: len(name)}
		m := message{Text: before + name + " " + after, Entities: []entity{{Type: "bold", Offset: offset, Length: length}, mention}}
		if said := m.read(fuzzedBot); !said.forBot || said.text != strings.TrimSpace(before+after) {
			t.Errorf("%q reads as %+v", m.Text, said)
		}
		m.Forwarded = &struct{}{}
		if said := m.read(fuzzedBot); said.forBot || said.text != strings.TrimSpace(m.Text) {
			t.Errorf("%q, forwarded, reads as %+v", m.Text, said)
		}
		// A link adds its address, and takes nothing away.
		m.Entities = []entity{{Type: "text_link", Offset: offset, Length: length, URL: "\x00"}}
		m.Text = "[" + strings.ReplaceAll(m.Text, "\x00", "") + "]"
		if said := m.read(fuzzedBot); strings.Replace(said.text, " (\x00)", "", 1) != m.Text {
			t.Errorf("%q with a link reads as %q", m.Text, said.text)
		}
	})
}

func FuzzUpdate(f *testing.F) {
	f.Add(`{"message":{"chat":{"id":-1,"type":"group"},"from":{"id":2},"text":"/a@deputy_bot 😀 Ben","entities":[{"type":"bot_command","offset":0,"length":13},` +
		`{"type":"text_mention","offset":17,"length":3,"user":{"id":3}}],"reply_to_message":{"from":{"id":3},"caption":"x","photo":[{"file_id":"f"}]}}}`)
	f.Add(`{"edited_message":{"sender_chat":{"id":5},"poll":{"options":[{}]},"external_reply":{"photo":[],"venue":{}},"forward_origin":{}}}`)
	f.Add(`{"message":{"from":{"id":7},"text":"own"},"my_chat_member":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		var u update
		if json.Unmarshal([]byte(text), &u) != nil {
			return
		}
		m, ok := u.translate(fuzzedBot)
		if !ok {
			return
		}
		var named []string
		for _, u := range m.Mentions {
			named = append(named, u.ID)
		}
		if slices.Sort(named); m.Key == "" || m.Place.Channel == "" || !utf8.ValidString(m.Text) || m.Direct && !m.Addressed || len(slices.Compact(named)) != len(m.Mentions) {
			t.Errorf("got %+v", m)
		}
		if m.From.ID == decimal(fuzzedBot.ID) && !m.From.Bot {
			t.Errorf("the bot hears itself: %+v", m)
		}
	})
}
