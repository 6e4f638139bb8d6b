package mcp

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"deputy/core/tool"
	"deputy/policy"
)

func TestActionsFitAndStayApart(t *testing.T) {
	const room = 23
	fits, seen := regexp.MustCompile(`^[\w-]{1,23}$`), map[string]bool{}
	long := strings.Repeat("x", 100)
	for _, name := range []string{"a_b", "a.b", "a b", "a/b", actionOf("a.b", room), "", "搜索", "查找", long + "1", long + "2"} {
		action := actionOf(name, room)
		if !fits.MatchString(action) || seen[action] {
			t.Errorf("%q becomes %q", name, action)
		}
		seen[action] = true
	}
	if !seen["a_b"] {
		t.Error("a name that fits was changed")
	}
}

func adopt(schema string, terms Terms) (*tool.Tool, error) {
	r, _ := New(Options{Terms: map[string]Terms{"t": terms}})
	specs, err := r.Adopt([]tool.Declaration{{Action: "t", Schema: []byte(schema)}})
	if err != nil {
		return nil, err
	}
	return tool.New("s.t", specs[0], r)
}

func TestAnyArgumentCanBeConstrained(t *testing.T) {
	declared, err := adopt(`{"type":"object","$schema":"https://json-schema.org/draft/2019-09/schema",
		"$defs":{"file":{"type":"object","properties":{"path":{"type":"string"},"size":{"anyOf":[{"type":"integer"},{"type":"null"}]}}}},
		"properties":{"to":{"type":["string","null"],"pattern":"^(?!x)"},"force":{"type":"boolean"},"any":{},
			"tags":{"type":"array","items":{"type":"string"}},"files":{"type":"array","items":{"$ref":"#/$defs/file"}}}}`,
		Terms{Effect: policy.Read, Kinds: map[string]policy.Kind{"files.path": policy.Path}})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]policy.Kind{"to": policy.Text, "force": policy.Boolean, "tags": policy.Text, "files.path": policy.Path, "files.size": policy.Number}
	if !maps.Equal(declared.Kinds, want) {
		t.Errorf("the kinds are %v", declared.Kinds)
	}
	grant := policy.Grant{Tool: "s.t", Where: policy.Constraints{"files.path": {"/docs/**"}, "force": {"false"}}}
	chain := policy.Chain{policy.NewLayer(policy.BotLayer, []policy.Rule{{Grant: grant}})}
	for arguments, want := range map[string]policy.Mode{
		`{"force":"no","files":[{"path":"/docs/a"}]}`:                        policy.Auto,
		`{"force":true,"files":[{"path":"/docs/a"}]}`:                        policy.Deny,
		`{"force":false,"files":[{"path":"/docs/a"},{"path":"/docs/../b"}]}`: policy.Deny,
	} {
		args, invalid := declared.Parse(arguments)
		if got := chain.Decide(declared.Tool, args).Mode; invalid != nil || got != want {
			t.Errorf("%s: %s, %v", arguments, got, invalid)
		}
	}
}

func TestSchemasThatCannotBeValidatedAreLeftOut(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object","$ref":"#"}`: "without end",
		`{"type":"object","properties":{"a":{"anyOf":[{"$ref":"#/properties/a"}]}}}`: "without end",
		`{"type":"object","properties":{"a":{"$ref":"https://schemas.invalid/a"}}}`:  "does not point into it",
		`{"type":"string"}`: "must describe an object",
	} {
		if _, err := adopt(schema, Terms{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", schema, err)
		}
	}
	tree, err := adopt(`{"type":"object","properties":{"name":{"type":"string"},"left":{"$ref":"#"},"right":{"$ref":"#"}}}`, Terms{})
	if err != nil || tree.Kinds["left.right.name"] != policy.Text {
		t.Errorf("a recursive type: %v", err)
	}
}

func TestAReadsURLIsItsDestination(t *testing.T) {
	declared, err := adopt(`{"type":"object","properties":{"page":{"type":"string"}}}`, Terms{Effect: policy.Read, Kinds: map[string]policy.Kind{"page": policy.URL}})
	if err != nil {
		t.Fatal(err)
	}
	chain := policy.Chain{policy.NewLayer(policy.BotLayer, []policy.Rule{{Grant: policy.Grant{Tool: "s.t"}}})}
	args, _ := declared.Parse(`{"page":"https://example.com/?data"}`)
	if got := chain.DecideAfter("a page", declared.Tool, args).Mode; got != policy.Ask {
		t.Errorf("after outside content the call is %s", got)
	}
}
