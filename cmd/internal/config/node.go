package config

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// maxValues bounds what aliases may multiply a file into. No file within maxFileSize reaches it without them.
const maxValues = maxFileSize

type shape int

const (
	null shape = iota
	scalar
	list
	mapping
)

func (s shape) String() string {
	return [...]string{"empty", "a single value", "a list", "a mapping"}[s]
}

// node is a YAML value with its aliases and merge keys resolved.
type node struct {
	shape shape
	// key is what the value was written under; the items of a list share the list's.
	key  string
	line int
	// text is a scalar as written: numbers keep their digits, and variables are not expanded.
	text string
	// bare says that a scalar was written without quotes, and so may be a number or a boolean.
	bare bool
	// children are a list's items or a mapping's values, in the order of the file.
	children []*node
	// size counts the values below, an alias as often as it is used.
	size int
}

// get returns the value of a key, or nil.
func (n *node) get(key string) *node {
	if n.shape == mapping {
		for _, child := range n.children {
			if child.key == key {
				return child
			}
		}
	}
	return nil
}

// items reads a list, or a single value as a list of one.
func (n *node) items() []*node {
	if n.shape == list || n.shape == null {
		return n.children
	}
	return []*node{n}
}

// convert turns the syntax tree of a value written under key, at line, into a node.
func (p *parser) convert(value ast.Node, key string, line int) *node {
	n := &node{key: key, line: line}
	switch value := value.(type) {
	case nil, *ast.NullNode:
	case *ast.AnchorNode:
		n = p.convert(value.Value, key, line)
		p.anchors[value.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := value.Value.GetToken().Value
		anchor, found := p.anchors[name]
		if !found {
			p.refuse(line, "no anchor of this name comes before this alias; text that starts with * needs quotes")
			break
		}
		n.shape, n.text, n.bare, n.children, n.size = anchor.shape, anchor.text, anchor.bare, anchor.children, anchor.size
	case *ast.TagNode:
		if !strings.HasPrefix(value.Start.Value, "!!") || value.Start.Value == string(token.BinaryTag) {
			p.refuse(line, "YAML tags are not supported; write a variable as ${NAME}, and quote text that starts with !")
		}
		n = p.convert(value.Value, key, line)
	case *ast.MappingKeyNode:
		n = p.convert(value.Value, key, line)
	case *ast.SequenceNode:
		n.shape = list
		for _, item := range value.Values {
			p.adopt(n, p.convert(item, key, item.GetToken().Position.Line))
		}
	case *ast.MappingNode:
		n = p.mapping(key, line, p.pairs(value))
	case *ast.LiteralNode:
		n.shape, n.text = scalar, unmask(value.Value.Value)
	default:
		n.shape, n.text, n.bare = scalar, unmask(value.GetToken().Value), value.GetToken().Indicator != token.QuotedScalarIndicator
	}
	return n
}

func (p *parser) pairs(m *ast.MappingNode) []*node {
	values := make([]*node, len(m.Values))
	for i, pair := range m.Values {
		line := pair.Key.GetToken().Position.Line
		values[i] = p.convert(pair.Value, p.convert(pair.Key, "", line).text, line)
	}
	return values
}

// mapping gathers values by key. Its own keys win over merged ones, and an earlier merge over a later one.
func (p *parser) mapping(key string, line int, values []*node) *node {
	n := &node{shape: mapping, key: key, line: line}
	seen := make(map[string]*node, len(values))
	for _, value := range values {
		if first := seen[value.key]; first != nil {
			p.fault(value.line, "duplicate key %s; join it with the one on line %d", quote(value.key), first.line)
			continue
		}
		seen[value.key] = value
		if value.key != "<<" {
			p.adopt(n, value)
		}
	}
	if seen["<<"] == nil {
		return n
	}
	for _, source := range seen["<<"].items() {
		if source.shape != mapping {
			p.refuse(source.line, "<< merges mappings only; write <<: *name, where &name marks a mapping")
		}
		if p.merged += len(source.children); p.merged > maxValues {
			p.refuse(source.line, tooManyValues, maxValues)
		}
		if p.unreadable {
			break
		}
		for _, value := range source.children {
			if seen[value.key] == nil {
				seen[value.key] = value
				p.adopt(n, value)
			}
		}
	}
	return n
}

const tooManyValues = "aliases repeat this into more than %d values; use fewer"

func (p *parser) adopt(parent, child *node) {
	parent.children = append(parent.children, child)
	parent.size += child.size + 1
	if parent.size > maxValues && !p.unreadable {
		p.refuse(child.line, tooManyValues, maxValues)
	}
}
