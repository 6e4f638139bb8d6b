package tool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/policy"
)

// place is where a value sits in the arguments, such as "labels[2]". The zero place is their top.
// A long name is shortened, since it is copied for every member and element.
type place struct {
	name  string
	depth int
}

func (p place) String() string { return cmp.Or(p.name, "the arguments") }

func (p place) member(name string) place {
	if p.depth > 0 {
		name = fmt.Sprintf("%.100s.%s", p.name, name)
	}
	return place{name, p.depth + 1}
}

func (p place) element(i int) place { return place{fmt.Sprintf("%.100s[%d]", p.name, i), p.depth + 1} }

// conform mends a value to fit its schema, and words the common mistakes better than the
// validator does. It follows only type, properties and items; the validator checks the rest.
func conform(value any, schema *jsonschema.Schema, at place) (any, error) {
	if schema == nil {
		return value, nil
	}
	value, err := convert(value, typesOf(schema), at)
	if err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case map[string]any:
		return v, conformObject(v, schema, at)
	case []any:
		for i := len(schema.PrefixItems); i < len(v) && schema.Items != nil; i++ {
			if v[i], err = conform(v[i], schema.Items, at.element(i)); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func conformObject(object map[string]any, schema *jsonschema.Schema, at place) (err error) {
	closed := closed(schema)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		member, declared := schema.Properties[name]
		if !declared && closed {
			return unknownKey(name, schema, at)
		}
		if !declared && schema.PatternProperties == nil {
			member = schema.AdditionalProperties
		}
		if object[name] == nil && member != nil && !nullable(member) {
			delete(object, name)
		} else if object[name], err = conform(object[name], member, at.member(name)); err != nil {
			return err
		}
	}
	for _, name := range schema.Required {
		if _, given := object[name]; !given {
			return fmt.Errorf("%s is required", at.member(name))
		}
	}
	return nil
}

// closed reports whether a schema lists all its properties. One that is silent about others is
// taken to, because a misspelt argument that was ignored would change what a call does.
func closed(s *jsonschema.Schema) bool {
	if s.Properties == nil || s.PatternProperties != nil {
		return false
	}
	if s.AdditionalProperties != nil {
		return string(Encode(s.AdditionalProperties)) == "false"
	}
	return s.Ref == "" && len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) == 0
}

func unknownKey(name string, schema *jsonschema.Schema, at place) error {
	known := slices.Sorted(maps.Keys(schema.Properties))
	hint := "use only " + strings.Join(known, ", ")
	if suggestion := policy.Suggest(name, known); suggestion != "" {
		hint = fmt.Sprintf("did you mean %q?", suggestion)
	} else if len(known) == 0 {
		hint = "send {}"
	}
	return fmt.Errorf("there is no argument %q; %s", at.member(name).name, hint)
}

func typesOf(schema *jsonschema.Schema) []string {
	if schema.Type != "" {
		return []string{schema.Type}
	}
	return schema.Types
}

func nullable(schema *jsonschema.Schema) bool {
	return slices.Contains(typesOf(schema), "null") || slices.ContainsFunc(schema.AnyOf, nullable)
}

var booleans = map[string]bool{"true": true, "yes": true, "false": false, "no": false}

// convert returns the value as one of the wanted types, if it is one or plainly stands for one.
func convert(value any, wanted []string, at place) (any, error) {
	wants := func(name string) bool { return slices.Contains(wanted, name) }
	if len(wanted) == 0 || wants(typeOf(value)) {
		return value, nil
	}
	switch v := value.(type) {
	case bool:
		if wants("string") {
			return strconv.FormatBool(v), nil
		}
	case json.Number:
		if integer, whole := asInteger(v); whole && wants("integer") {
			return integer, nil
		}
		if wants("string") {
			return string(v), nil
		}
	case string:
		text := strings.TrimSpace(v)
		if truth, ok := booleans[strings.ToLower(text)]; ok && wants("boolean") {
			return truth, nil
		}
		if isNumber(text) && (wants("number") || wants("integer")) {
			return convert(json.Number(text), wanted, at)
		}
		if wants("object") && strings.HasPrefix(text, "{") || wants("array") && strings.HasPrefix(text, "[") {
			if json.Valid([]byte(text)) {
				return decode(text, at.depth)
			}
		} else if wants("array") && text != "" {
			return []any{v}, nil
		}
	}
	return nil, fmt.Errorf("%s must be of type %s, not the %s %.60s", at, strings.Join(wanted, " or "), typeOf(value), Encode(value))
}

// asInteger writes 5.0 as 5, which is what a resource's decoder expects.
func asInteger(number json.Number) (json.Number, bool) {
	exact, ok := new(big.Rat).SetString(string(number))
	if !ok || !exact.IsInt() {
		return "", false
	}
	if exact.Num().IsInt64() {
		return json.Number(exact.Num().String()), true
	}
	return number, true
}

func typeOf(value any) string {
	switch value.(type) {
	case bool:
		return "boolean"
	case json.Number:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}
