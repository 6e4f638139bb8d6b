package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

// argument adds one argument to a tool. It is a required string unless it says otherwise.
func (m manifestReader) argument(n *node, spec *tool.Spec) {
	var (
		kind     policy.Kind
		optional bool
	)
	kinds := oneOf[policy.Kind](m.loader, string(policy.Text), string(policy.Name), string(policy.UUID), string(policy.Path),
		string(policy.Number), string(policy.Host), string(policy.URL), string(policy.Command), string(policy.Address))
	before := len(m.faults)
	schema := m.schema(n, "string", keys{"kind": value(m.loader, &kind, kinds), "optional": value(m.loader, &optional, boolean)})
	if len(m.faults) == before {
		if _, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true}); err != nil {
			m.fault(n.line, "%s: %v", n.label(), err)
		}
	}
	spec.Schema.Properties[n.key], spec.Schema.PropertyOrder = schema, append(spec.Schema.PropertyOrder, n.key)
	if !optional && schema.Default == nil {
		spec.Schema.Required = append(spec.Schema.Required, n.key)
	}
	if kind == "" {
		return
	}
	spec.Kinds[n.key] = kind
	leaf := schema
	if leaf.Items != nil {
		leaf = leaf.Items
	}
	if numeric := leaf.Type == "integer" || leaf.Type == "number"; numeric != (kind == policy.Number) || !numeric && leaf.Type != "string" {
		m.fault(n.line, "kind: %s does not fit type: %s; number is for integer and number, and the others for string", kind, leaf.Type)
	}
}

// schema reads the keywords of JSON Schema that every model API takes, besides the known keys.
func (m manifestReader) schema(n *node, defaultType string, known keys) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: defaultType}
	known["type"] = value(m.loader, &s.Type, oneOf[string](m.loader, "string", "integer", "number", "boolean", "array", "object"))
	known["description"] = value(m.loader, &s.Description, filled)
	known["pattern"] = value(m.loader, &s.Pattern, expression)
	known["minimum"], known["maximum"] = value(m.loader, &s.Minimum, bound[float64]), value(m.loader, &s.Maximum, bound[float64])
	known["minLength"], known["maxLength"] = value(m.loader, &s.MinLength, bound[int]), value(m.loader, &s.MaxLength, bound[int])
	known["minItems"], known["maxItems"] = value(m.loader, &s.MinItems, bound[int]), value(m.loader, &s.MaxItems, bound[int])
	known["default"] = func(n *node) { s.Default = tool.Encode(jsonOf(n)) }
	known["items"] = func(n *node) { s.Items = m.schema(n, "string", keys{}) }
	known["not"] = func(n *node) { s.Not = m.schema(n, "", keys{}) }
	known["enum"] = func(n *node) {
		for _, item := range n.items() {
			s.Enum = append(s.Enum, jsonOf(item))
		}
	}
	known["required"] = func(n *node) {
		values(m.loader, n, filled, func(_ *node, name string) { s.Required = append(s.Required, name) })
	}
	known["properties"] = func(section *node) {
		s.Properties = map[string]*jsonschema.Schema{}
		for _, n := range m.named(section) {
			s.Properties[n.key] = m.schema(n, "string", keys{})
		}
	}
	m.fields(n, known)
	if s.Type == "array" {
		m.require(n, "items")
	}
	return s
}

func expression(text string) (string, error) {
	if _, err := regexp.Compile(text); err != nil {
		return "", fmt.Errorf("is not a Go regular expression: %w", err)
	}
	return text, nil
}

func bound[T int | float64](text string) (*T, error) {
	limit := new(T)
	if json.Unmarshal([]byte(text), limit) != nil {
		return nil, fmt.Errorf("should be a number of type %T", *limit)
	}
	return limit, nil
}

// isConstant reports whether a value is null, a number or a boolean.
func (n *node) isConstant() bool {
	return n.shape == null || n.bare && json.Valid([]byte(n.text))
}

// jsonOf gives a value as encoding/json would have decoded it.
func jsonOf(n *node) any {
	switch {
	case n.shape == null:
		return nil
	case n.shape == list:
		items := []any{}
		for _, item := range n.children {
			items = append(items, jsonOf(item))
		}
		return items
	case n.shape == mapping:
		members := map[string]any{}
		for _, member := range n.children {
			members[member.key] = jsonOf(member)
		}
		return members
	case !n.isConstant():
		return n.text
	}
	if number, err := strconv.ParseFloat(n.text, 64); err == nil {
		return number
	}
	return n.text == "true"
}
