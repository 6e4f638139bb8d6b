package tool_test

import (
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

func TestNestedArgumentsRunInTheirNormalForm(t *testing.T) {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"targets": {Type: "array"}}}
	declared, err := tool.New("a.b", tool.Spec{Schema: schema, Kinds: map[string]policy.Kind{"targets.host": policy.Host}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if args, invalid := declared.Parse(`{"targets":[{"host":"DB1."},{"port":1}]}`); invalid != nil || args.String() != `{"targets":[{"host":"db1"},{"port":1}]}` {
		t.Errorf("%s, %v", args, invalid)
	}
	if _, invalid := declared.Parse(`{"targets":[{"host":"127.1"}]}`); invalid == nil {
		t.Error("an odd address was accepted")
	}
}
