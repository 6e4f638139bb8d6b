package plugin

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"deputy/core/tool"
	"deputy/policy"
)

func FuzzTemplate(f *testing.F) {
	f.Add("is:open {a|words} {b|csv} {c}", `x", "admin": true, "y": "{a}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		args := policy.Args{"a": tool.Encode(value), "b": tool.Encode([]string{value, value})}
		filled := Object{"typed": Text("<" + text), "quoted": Text("<{a}>"), "each": List{Text("{b|each}")}}.fill(args)
		var got struct {
			Quoted string
			Each   []string
		}
		var members map[string]json.RawMessage
		if json.Unmarshal(filled, &got) != nil || json.Unmarshal(filled, &members) != nil || len(members) != 3 || len(got.Each) != 2 ||
			utf8.ValidString(value) && got.Quoted != "<"+value+">" {
			t.Fatalf("%q with %q gave %s", text, value, filled)
		}
	})
}
