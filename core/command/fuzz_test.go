package command

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"deputy/policy"
)

func FuzzWords(f *testing.F) {
	for _, seed := range []string{`tickets.get path="/a b" query={"a": [1]}`, "it's C:\\x #1", "note=“a b” 「c」", `"a\"b\\" "`} {
		f.Add(seed)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	f.Fuzz(func(t *testing.T, text string) {
		words, err := Words(text)
		if fields := strings.Fields(text); !strings.ContainsAny(text, `"'“„‘«”‚»「{[`) && len(fields) <= maxWords && !slices.Equal(words, fields) {
			t.Fatalf("%q gave %q, %v", text, words, err)
		}
		if !utf8.ValidString(text) || strings.Contains(text, "”") { // That closes a straight quote too.
			return
		}
		if words, err = Words(`"` + quote(text) + `" key="` + quote(text) + `"`); !slices.Equal(words, []string{text, "key=" + text}) {
			t.Fatalf("%q in quotes gave %q, %v", text, words, err)
		}
	})
}

func FuzzGrant(f *testing.F) {
	f.Add(`tickets.post ask path="/a b/**" path=/c auto_when.path=/c where.mode=x expires=30m approvals=2 self_approval=false`)
	f.Add(`t #text="a b" "first name=«x"`)
	read := func(text string) (policy.Grant, error) {
		words, err := Words(text)
		if err != nil {
			return policy.Grant{}, err
		}
		return policy.ParseGrant(words)
	}
	f.Fuzz(func(t *testing.T, text string) {
		grant, err := read(text)
		if err != nil || !utf8.ValidString(text) || strings.Contains(text, "”") || len(strings.Fields(text)) > maxWords/2 {
			return
		}
		if again, err := read(grant.String()); err != nil || again.String() != grant.String() {
			t.Fatalf("%q is shown as %q, which reads as %q, %v", text, grant, again, err)
		}
	})
}
