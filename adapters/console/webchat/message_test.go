package webchat

import (
	"fmt"
	"strings"
	"testing"

	"deputy/storage"
)

func TestMentions(t *testing.T) {
	v := Visitor{Person: &storage.Person{}, Room: storage.Room{Address: "web:#team"}, Bot: "on-call"}
	for i, name := range []string{"José Paz", "小明", "kim", "Kim"} {
		v.Members = append(v.Members, storage.Person{ID: storage.PersonID(i + 1), Name: name})
	}
	for typed, want := range map[string]string{
		"@on-call hello":                         "true [] hello",
		"thanks, @On-Call.":                      "true [] thanks, .",
		"请@on-call看看":                            "true [] 请看看",
		"@JoséPaz @小明 @josepaz @小明":              "false [José Paz 小明] @JoséPaz @小明 @josepaz @小明",
		"@kim":                                   "false [] @kim",
		"a@on-call x.org/@on-call":               "false [] a@on-call x.org/@on-call",
		"@on-caller @on-call.example":            "false [] @on-caller @on-call.example",
		"/deputy deny 1 late":                    "true [] /deny 1 late",
		"fix `id @on-call(1)` @小明":               "false [小明] fix `id @on-call(1)` @小明",
		"``a ` @on-call`` `@小明`":                 "false [] ``a ` @on-call`` `@小明`",
		"@on-call see ```\na\n\n@on-call b\n```": "true [] see ```\na\n\n@on-call b\n```",
		"~~~\n@on-call\n~~~\n@on-call why":       "true [] ~~~\n@on-call\n~~~\nwhy",
		"````\n```\n@on-call\n```\n````":         "false [] ````\n```\n@on-call\n```\n````",
		"a lone ` mark, @on-call":                "true [] a lone ` mark,",
		"/tools":                                 "true [] /tools",
		"/usr/bin is full, @on-call-2":           "false [] /usr/bin is full, @on-call-2",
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

func FuzzMentions(f *testing.F) {
	f.Add("@ops, see a@ops and `x`", "id @ops(1)\n\n@ops")
	v := Visitor{Person: &storage.Person{}, Room: storage.Room{Address: "web:#team"}, Bot: "ops"}
	f.Fuzz(func(t *testing.T, words, code string) {
		if m := v.message(storage.Line{Text: words}, ""); !m.Addressed && !strings.Contains(words, "/deputy ") && m.Text != strings.TrimSpace(words) {
			t.Fatalf("%q calls nobody, and is read as %q", words, m.Text)
		}
		fenced := "```\n" + strings.ReplaceAll(code, "```", "") + "\n```"
		if m := v.message(storage.Line{Text: "@ops " + fenced}, ""); !m.Addressed || m.Text != fenced {
			t.Fatalf("%q is read as %q", fenced, m.Text)
		}
	})
}
