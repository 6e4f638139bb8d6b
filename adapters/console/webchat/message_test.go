package webchat

import (
	"fmt"
	"testing"

	"deputy/storage"
)

func TestMentions(t *testing.T) {
	v := Visitor{Person: &storage.Person{}, Room: storage.Room{Address: "web:#team"}, Bot: "on-call"}
	for i, name := range []string{"José Paz", "小明", "kim", "Kim"} {
		v.Members = append(v.Members, storage.Person{ID: storage.PersonID(i + 1), Name: name})
	}
	for typed, want := range map[string]string{
		"@on-call hello":               "true [] hello",
		"thanks, @On-Call.":            "true [] thanks, .",
		"请@on-call看看":                  "true [] 请看看",
		"@JoséPaz @小明 @josepaz @小明":    "false [José Paz 小明] @JoséPaz @小明 @josepaz @小明",
		"@kim":                         "false [] @kim",
		"a@on-call x.org/@on-call":     "false [] a@on-call x.org/@on-call",
		"@on-caller @on-call.example":  "false [] @on-caller @on-call.example",
		"/deputy deny 1 late":          "true [] /deny 1 late",
		"/tools":                       "true [] /tools",
		"/usr/bin is full, @on-call-2": "false [] /usr/bin is full, @on-call-2",
	} {
		m, names := v.message(storage.Line{Text: typed}, ""), []string{}
		for _, user := range m.Mentions {
			names = append(names, user.Name)
		}
		if got := fmt.Sprintf("%t %v %s", m.Addressed, names, m.Text); got != want {
			t.Errorf("%q is read as %q, want %q", typed, got, want)
		}
	}
	if m := v.message(storage.Line{Text: "/forget @on-call", Forwarded: true}, ""); m.Addressed {
		t.Errorf("forwarded words call the bot: %+v", m)
	}
}

func TestAPrivateChatKeepsTheBotsNameWithinItsText(t *testing.T) {
	v := Visitor{Person: &storage.Person{}, Room: storage.Room{Address: "web:abc"}, Bot: "default"}
	const code = "fix `id Int @default(1)`"
	for _, typed := range []string{code, "@default " + code} {
		if got := v.message(storage.Line{Text: typed}, "").Text; got != code {
			t.Errorf("%q is read as %q", typed, got)
		}
	}
}
