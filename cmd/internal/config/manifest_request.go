package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"deputy/adapters/resources/httpapi"
	"deputy/adapters/resources/plugin"
	"deputy/core/tool"
	"deputy/policy"
)

// requestReader reads the parts of one tool's request, and checks their placeholders against its arguments.
type requestReader struct {
	manifestReader
	spec *tool.Spec
	used map[string]bool
}

// requestPart is where a placeholder stands.
type requestPart int

const (
	inPath requestPart = iota
	inQuery
	inBody
	inBodyList
)

var filtersIn = [...][]string{
	inPath:     {string(plugin.AsPath)},
	inQuery:    {string(plugin.Words), string(plugin.CSV)},
	inBody:     {string(plugin.Words), string(plugin.CSV)},
	inBodyList: {string(plugin.Words), string(plugin.CSV), string(plugin.Each)},
}

var pathText = regexp.MustCompile(`^/[\w/.~:@!$&'()*+,=-]*$`)

func (r requestReader) path(n *node) plugin.Text {
	text := r.template(n, inPath)
	if sample := text.Replace(func(plugin.Slot) string { return "x" }); n.shape == scalar && (!pathText.MatchString(sample) || !httpapi.Plain(sample)) {
		r.fault(n.line, "path should be plain and start with a slash, like /issues/{id}; the host goes in base_url, and parameters in query")
	}
	return text
}

func (r requestReader) body(n *node, part requestPart) plugin.Template {
	switch {
	case n.isConstant():
		return plugin.Constant(cmp.Or(n.text, "null"))
	case n.shape == scalar || n.isUnquotedPlaceholder():
		return r.template(n, part)
	case n.shape == list:
		items := plugin.List{}
		for _, item := range n.children {
			items = append(items, r.body(item, inBodyList))
		}
		return items
	}
	members := plugin.Object{}
	for _, member := range n.children {
		members[member.key] = r.body(member, part)
	}
	return members
}

// isUnquotedPlaceholder recognises {name}, which to YAML is a mapping.
func (n *node) isUnquotedPlaceholder() bool {
	return n.shape == mapping && len(n.children) == 1 && n.children[0].shape == null && n.children[0].line == n.line
}

func (r requestReader) template(n *node, part requestPart) plugin.Text {
	if n.isUnquotedPlaceholder() {
		r.fault(n.line, `a placeholder needs quotes; write "{%s}"`, n.children[0].key)
		return ""
	}
	written, _ := r.text(n)
	text := plugin.Text(written)
	for _, slot := range text.Slots() {
		r.slot(n.line, slot, part, text.Lone())
	}
	return text
}

func (r requestReader) slot(line int, slot plugin.Slot, part requestPart, lone bool) {
	name, schema, kind := slot.Argument, r.spec.Schema.Properties[slot.Argument], r.spec.Kinds[slot.Argument]
	r.used[name] = true
	takesList := slot.Filter == plugin.CSV || slot.Filter == plugin.Each
	switch {
	case schema == nil:
		r.fault(line, "{%s} is not among the tool's args; %s", name, r.suggest(name, maps.Keys(r.spec.Schema.Properties)))
	case slot.Filter != "" && !slices.Contains(filtersIn[part], string(slot.Filter)):
		r.fault(line, "there is no filter %q here; %s", slot.Filter, r.suggest(string(slot.Filter), slices.Values(filtersIn[part])))
	case slot.Filter == plugin.AsPath && kind != policy.Path && kind != policy.Name:
		r.fault(line, "{%s|path} may span segments, so grants must be able to limit it; give it kind: path or kind: name", name)
	case !lone && schema.Default == nil && !slices.Contains(r.spec.Schema.Required, name):
		r.fault(line, "{%s} is part of a longer text, so it cannot be optional; give it a default", name)
	case takesList && schema.Type != "array":
		r.fault(line, "{%s|%s} needs an argument of type: array", name, slot.Filter)
	case schema.Type == "array" && !takesList && (!lone || slot.Filter != ""):
		r.fault(line, "{%s} is a list, which cannot be part of a text; in query or body write {%[1]s|csv}", name)
	case schema.Type == "object" && (!lone || part < inBody || slot.Filter != ""):
		r.fault(line, "{%s} is an object, which can only be a whole value in body", name)
	}
}
