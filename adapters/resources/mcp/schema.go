package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/policy"
)

const (
	maxSchemaBytes = 256 << 10
	// maxExpansion bounds the schemas that apply to one value.
	maxExpansion = 1000
	// Kinds are inferred for arguments that are nested at most maxNesting deep, and for maxArguments in all.
	maxNesting, maxArguments = 4, 500
)

// schemas holds a schema and all within it, by the $ref that leads to each.
type schemas map[string]*jsonschema.Schema

func (all schemas) root() *jsonschema.Schema { return all["#"] }

// schemaOf reads a server's schema into one that is safe to validate with.
func schemaOf(text json.RawMessage) (schemas, error) {
	if len(text) > maxSchemaBytes {
		return nil, fmt.Errorf("it is larger than %d KiB", maxSchemaBytes>>10)
	}
	root := &jsonschema.Schema{}
	if err := json.Unmarshal(text, root); err != nil {
		return nil, err
	}
	// The validator knows draft 7, and takes 2020-12 when none is named.
	draft7 := strings.Contains(root.Schema, "/draft-0")
	if root.Schema = ""; draft7 {
		root.Schema = "http://json-schema.org/draft-07/schema#"
	}
	all := schemas{}
	index(root, "#", all)
	for _, s := range all {
		if _, err := regexp.Compile(s.Pattern); err != nil {
			s.Pattern = "" // Such as a look-ahead, which is left to the server.
		}
		if s.DynamicRef != "" || s != root && s.ID != "" {
			return nil, errors.New("it has a $dynamicRef or an inner $id")
		}
		if err := expand(s, all, new(int)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func index(s *jsonschema.Schema, at string, all schemas) {
	if s == nil {
		return
	}
	all[at] = s
	for key, inner := range map[string]*jsonschema.Schema{
		"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains, "unevaluatedItems": s.UnevaluatedItems,
		"additionalProperties": s.AdditionalProperties, "propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties,
		"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else, "contentSchema": s.ContentSchema,
	} {
		index(inner, at+"/"+key, all)
	}
	for key, list := range map[string][]*jsonschema.Schema{"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf, "prefixItems": s.PrefixItems, "items": s.ItemsArray} {
		for i, inner := range list {
			index(inner, fmt.Sprintf("%s/%s/%d", at, key, i), all)
		}
	}
	for key, named := range map[string]map[string]*jsonschema.Schema{
		"$defs": s.Defs, "definitions": s.Definitions, "properties": s.Properties, "patternProperties": s.PatternProperties,
		"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, inner := range named {
			index(inner, at+"/"+key+"/"+pointerEscapes.Replace(name), all)
		}
	}
}

// expand follows the schemas that apply to the same value as s. A circle among them would overflow the validator's stack.
func expand(s *jsonschema.Schema, all schemas, seen *int) error {
	if s == nil {
		return nil
	}
	if *seen++; *seen > maxExpansion {
		return errors.New("it refers to itself without end")
	}
	if s.Ref != "" && (all[s.Ref] == nil || strings.Contains(s.Ref, "%")) {
		return fmt.Errorf("the $ref %.100q does not point into it", s.Ref)
	}
	same := slices.Concat([]*jsonschema.Schema{all[s.Ref], s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf,
		slices.Collect(maps.Values(s.DependentSchemas)), slices.Collect(maps.Values(s.DependencySchemas)))
	for _, next := range same {
		if err := expand(next, all, seen); err != nil {
			return err
		}
	}
	return nil
}

var kindOfType = map[string]policy.Kind{"string": policy.Text, "number": policy.Number, "integer": policy.Number, "boolean": policy.Boolean}

var urlName = regexp.MustCompile(`(?i)(^|\.)urls?$`)

// kinds infers a kind for each argument of one plain type, or list of them. A nested one has a dotted name.
func (all schemas) kinds() map[string]policy.Kind {
	type object struct {
		prefix string
		*jsonschema.Schema
	}
	kinds, seen := map[string]policy.Kind{}, 0
	for queue := []object{{"", all.root()}}; len(queue) > 0; queue = queue[1:] {
		for _, name := range slices.Sorted(maps.Keys(queue[0].Properties)) {
			if seen++; seen > maxArguments {
				return kinds
			}
			s, name := all.plain(queue[0].Properties[name]), queue[0].prefix+name
			if s.Type == "array" {
				s = all.plain(s.Items)
			}
			if s.Type == "string" && urlName.MatchString(name) {
				kinds[name] = policy.URL // That makes it a read's destination, which the taint rule watches.
			} else if kind, ok := kindOfType[s.Type]; ok {
				kinds[name] = kind
			} else if strings.Count(name, ".") < maxNesting {
				queue = append(queue, object{name + ".", s})
			}
		}
	}
	return kinds
}

// plain follows references, and leaves null out of a choice.
func (all schemas) plain(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return &jsonschema.Schema{}
	}
	if s.Ref != "" {
		return all.plain(all[s.Ref])
	}
	if types := slices.DeleteFunc(slices.Clone(s.Types), func(t string) bool { return t == "null" }); len(types) == 1 {
		return &jsonschema.Schema{Type: types[0], Items: s.Items, Properties: s.Properties}
	}
	if choices := slices.DeleteFunc(slices.Concat(s.AnyOf, s.OneOf), func(c *jsonschema.Schema) bool { return c == nil || c.Type == "null" }); len(choices) == 1 {
		return all.plain(choices[0])
	}
	return s
}
