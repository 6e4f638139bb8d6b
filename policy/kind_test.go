package policy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"deputy/policy"
)

func TestNormalize(t *testing.T) {
	for kind, cases := range map[policy.Kind]map[string]string{
		policy.Path: {
			`"a//b/./c"`: `"a/b/c"`, `"//a/../b"`: `"/b"`, `"/a//"`: `"/a/"`, `""`: `"."`, `"/"`: `"/"`, `"a/.."`: `"."`,
			`"..a"`: `"..a"`, `["a/.", "/b"]`: `["a","/b"]`,
			`".."`: "", `"/../a"`: "", `"a/../../a"`: "", `"a\\b"`: "", `"a\u0000"`: "", `5`: "", `null`: "", `[["a"]]`: "",
			`"` + strings.Repeat("a", 5000) + `"`: "",
		},
		policy.Text:   {`"\u003ca>"`: `"<a>"`, `true`: "", ``: ""},
		policy.Number: {`12345678901234567890.50`: `12345678901234567890.50`, `"5"`: "", `1e999999999`: "", `0x10`: "", `1/2`: ""},
		"colour":      {`"red"`: ""},
	} {
		for given, want := range cases {
			if got, err := policy.Normalize(kind, json.RawMessage(given)); string(got) != want || (err != nil) != (want == "") {
				t.Errorf("%s %.40s = %s, %v; want %s", kind, given, got, err, want)
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		kind             policy.Kind
		pattern, yes, no string
	}{
		{policy.Path, "/var/log/*", `["var/log/a","/var/log/.b","/var/log/a/"]`, `["/var/log/a/b","/var/log/../x","/var/log","/var/logs/a"]`},
		{policy.Path, "a/**", `["a","/a/b/c","a/b\nc"]`, `["ab","b/a","."]`},
		{policy.Path, "**/*.md", `["a.md","a/b/c.md"]`, `["amd","a.md/b","a.md\n"]`},
		{policy.Path, "**.md", `["a.md","a/b/c.md"]`, `["a.txt"]`},
		{policy.Path, "a/**/b", `["a/b","a/x/y/b"]`, `["a/xb","ab"]`},
		{policy.Path, "**", `[".","/","a/b"]`, `["../a"]`},
		{policy.Path, "/", `[".","/"]`, `["a"]`},
		{policy.Path, strings.Repeat("**a", 30) + "b", `["` + strings.Repeat("a", 30) + `b"]`, `["` + strings.Repeat("a", 4000) + `"]`},
		{policy.Text, "a*a", `["aa","a/\n*a"]`, `["a","aab","Aa"]`},
		{policy.Text, "[a]?", `["[a]?"]`, `["ab","[a]?b"]`},
		{policy.Number, "5", `[5,5.0,0.5e1]`, `[50,5.0000000000000000001,"5"]`},
		{policy.Number, "..9007199254740992", `[-1,9007199254740992]`, `[9007199254740993]`},
		{policy.Number, "-1.5..0.1", `[-1.5,0,0.1]`, `[-1.6,0.10000000000000000001]`},
		{policy.Number, "1..", `[1,1e400]`, `[0.99]`},
	} {
		tool := policy.Tool{Name: "t", Effect: policy.Read, Kinds: map[string]policy.Kind{"x": c.kind}}
		chain := policy.Chain{policy.NewLayer("bot", []policy.Rule{{Grant: policy.Grant{Tool: "t", Where: policy.Constraints{"x": {c.pattern}}}}})}
		for want, list := range map[policy.Mode]string{policy.Auto: c.yes, policy.Deny: c.no} {
			var values []json.RawMessage
			if err := json.Unmarshal([]byte(list), &values); err != nil {
				t.Fatal(err)
			}
			for _, value := range values {
				if got := chain.Decide(tool, policy.Args{"x": value}).Mode; got != want {
					t.Errorf("%s %q on %.40s = %s", c.kind, c.pattern, value, got)
				}
			}
		}
	}
}

func TestCovers(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"*", "a.*"}: true, {"a.*", "a.*"}: true, {"a.*", "a.b*c"}: true, {"a.b", "a.b"}: true,
		{"a.*", "*"}: false, {"a.b", "a.*"}: false, {"*.b", "a.*"}: false, {"a.*", "ab.c"}: false,
	} {
		if policy.Covers(pair[0], pair[1]) != want {
			t.Errorf("Covers%q is not %v", pair, want)
		}
	}
}

func TestArgsString(t *testing.T) {
	got := args(t, `{"b": {"z": 1.50, "a": "\u003c&"}, "a": 12345678901234567890}`).String()
	if want := `{"a":12345678901234567890,"b":{"a":"<&","z":1.50}}`; got != want || policy.Args(nil).String() != "{}" {
		t.Errorf("got %s", got)
	}
}
