package tool

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/policy"
)

func sample(t *testing.T) *Tool {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(`{"type":"object","properties":{
		"path":{"type":"string","default":"./"}, "text":{"type":"string"}, "flag":{"type":"boolean"},
		"count":{"type":"integer","minimum":0}, "amount":{"type":"number","maximum":1e30},
		"colour":{"type":"string","enum":["red","blue"]}, "due":{"type":["string","null"]}, "any":{},
		"ids":{"type":"array","items":{"type":"integer"}},
		"user":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]},
		"labels":{"type":"object","additionalProperties":{"type":"string"}}}}`), &schema); err != nil {
		t.Fatal(err)
	}
	made, err := New("a.b", Spec{Schema: &schema, Kinds: map[string]policy.Kind{"path": policy.Path, "amount": policy.Number}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestParseMends(t *testing.T) {
	sample := sample(t)
	for given, want := range map[string]string{
		``:                                       `{"path":"."}`,
		` null `:                                 `{"path":"."}`,
		`"{\"path\":\"a\"}"`:                     `{"path":"a"}`,
		`{"path":"/a/../b//c"}`:                  `{"path":"/b/c"}`,
		`{"path":null,"text":null,"due":null}`:   `{"due":null,"path":"."}`,
		`{"count":" 5","flag":"Yes","text":5.0}`: `{"count":5,"flag":true,"path":".","text":"5.0"}`,
		`{"count":1.0e2,"amount":"0.10"}`:        `{"amount":0.10,"count":100,"path":"."}`,
		`{"count":123456789012345678901234567}`:  `{"count":123456789012345678901234567,"path":"."}`,
		`{"ids":"[1,\"2\"]"}`:                    `{"ids":[1,2],"path":"."}`,
		`{"user":"{\"name\":7}"}`:                `{"path":".","user":{"name":"7"}}`,
		`{"labels":{"b":true,"a":null}}`:         `{"labels":{"b":"true"},"path":"."}`,
		`{"text":"{\"a\":\"\u003c\"}"}`:          `{"path":".","text":"{\"a\":\"<\"}"}`,
		`{"any":{"b":null,"a":["5"]}}`:           `{"any":{"a":["5"],"b":null},"path":"."}`,
	} {
		for _, text := range []string{given, want} {
			if args, err := sample.Parse(text); err != nil || args.String() != want {
				t.Errorf("%s = %s, %v; want %s", text, args, err, want)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	sample := sample(t)
	for given, want := range map[string]string{
		`{"path":`:                           "not valid JSON",
		`{} {}`:                              "not valid JSON",
		`[]`:                                 "must be of type object",
		`{"path":"a","p\u0061th":"b"}`:       `"path" is given twice`,
		`{"user":"{\"name\":1,\"name\":2}"}`: `"name" is given twice`,
		`{"pth":"a"}`:                        `did you mean "path"?`,
		`{"PATH":"a"}`:                       `did you mean "path"?`,
		`{"user":{"zzz":1}}`:                 `"user.zzz"; use only name`,
		`{"user":{"name":null}}`:             "user.name is required",
		`{"any":{"\u0000":1}}`:               "NUL",
		`{"path":"../a"}`:                    "path must not climb",
		`{"count":1.5}`:                      "count must be of type integer",
		`{"count":"007"}`:                    "count must be of type integer",
		`{"count":-1}`:                       "count: minimum",
		`{"amount":1e400}`:                   "amount: maximum",
		`{"amount":1e999999999}`:             "too large",
		`{"flag":"maybe"}`:                   "flag must be of type boolean",
		`{"ids":[1,null]}`:                   "ids[1] must be",

		`{"colour":"` + strings.Repeat("g", 9999) + `"}`:                    "[red blue]",
		`{"text":"` + strings.Repeat("a", 1<<20) + `"}`:                     "1 MiB",
		`{"text":"` + strings.Repeat("\u2028", 1<<18) + `"}`:                "1 MiB",
		`{"any":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`: "nested",
	} {
		_, err := sample.Parse(given)
		if err == nil || err.Code != InvalidArguments || !strings.Contains(err.Message, want) || len(err.Message) > 600 {
			t.Errorf("%.60s: %v; want %s", given, err, want)
		}
	}
}

type declared []Spec

func (d declared) Tools() []Spec                                     { return d }
func (declared) Call(context.Context, Call) (json.RawMessage, error) { return nil, nil }

func TestCatalog(t *testing.T) {
	catalog, err := NewCatalog(map[string]Resource{"b": declared{{Action: "z"}, {Action: "y"}}, "a": declared{{Action: "x", Effect: policy.Read}}})
	if err != nil {
		t.Fatal(err)
	}
	if all := catalog.All(); len(all) != 3 || all[1] != catalog.Get("b.y") || catalog.Get("b") != nil || catalog.Declared()[0].Effect != policy.Read {
		t.Errorf("%+v", catalog.Declared())
	}
	bare := catalog.Get("a.x")
	if _, err := bare.Parse(`{"a":1}`); err == nil || string(bare.SchemaJSON) != `{"type":"object","properties":{}}` {
		t.Errorf("without a schema: %v, %s", err, bare.SchemaJSON)
	}
	for name, resource := range map[string]declared{
		"a.b":    {{Action: "x"}},
		"star":   {{Action: "*"}},
		"twice":  {{Action: "x"}, {Action: "x"}},
		"list":   {{Action: "x", Schema: &jsonschema.Schema{Type: "array"}}},
		"absent": {{Action: "x", Kinds: map[string]policy.Kind{"path": policy.Path}}},
	} {
		if _, err := NewCatalog(map[string]Resource{name: resource}); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
