package config

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"deputy/core/tool"
	"deputy/policy"
)

// Invalid is the verdict, in a table, on a call whose arguments do not fit its tool.
// The gate denies such a call, but a slip in a table must not pass as a deny.
const Invalid policy.Mode = "invalid"

// Row is a call in an operator's table, with the verdict that they expect.
type Row struct {
	Line int
	// Bot and Person may be empty.
	Bot, Channel, Person string
	Tainted              bool
	Tool                 string
	// Arguments is a JSON object.
	Arguments string
	Expect    policy.Mode
	// Approvals is how many people must approve, or zero if the row does not say.
	Approvals int
}

// LoadTable reads a table of calls to a config's tools. It returns at least one row, or Faults.
func LoadTable(path string, c *Config) ([]Row, error) {
	l := &loader{Source: Source{Getenv: os.LookupEnv}, report: &report{file: path}, config: c, expanded: map[string]string{}}
	text, _, err := readText(path)
	if err != nil {
		return nil, Faults{{File: path, Message: err.Error()}}
	}
	if l.root = parse(text, l.report); l.root == nil {
		return nil, l.err()
	}
	var usual Row
	calls := l.root
	if calls.shape != list {
		calls = &node{}
		known := l.circumstances(&usual)
		known["calls"] = func(n *node) { calls = n }
		l.fields(l.root, known)
	}
	var rows []Row
	for _, n := range calls.items() {
		rows = append(rows, l.row(n, usual))
	}
	if len(rows) == 0 {
		l.fault(calls.line, "the table has no calls, so it would check nothing; list some under calls, such as {tool: notes.read, args: {path: a.md}, expect: auto}")
	}
	return rows, l.err()
}

// circumstances are the keys that a row takes from the top of the file unless it has its own.
func (l *loader) circumstances(row *Row) keys {
	return keys{
		"bot":     value(l, &row.Bot, filled),
		"channel": value(l, &row.Channel, filled),
		"person":  value(l, &row.Person, filled),
		"tainted": value(l, &row.Tainted, boolean),
	}
}

func (l *loader) row(n *node, row Row) Row {
	row.Line, row.Arguments = n.line, "{}"
	known := l.circumstances(&row)
	known["tool"] = value(l, &row.Tool, l.config.toolName(l.report))
	known["args"] = func(n *node) { row.Arguments = string(tool.Encode(l.object(n))) }
	known["expect"] = value(l, &row.Expect, oneOf[policy.Mode](l, string(policy.Auto), string(policy.Ask), string(policy.Deny), string(Invalid)))
	known["approvals"] = value(l, &row.Approvals, count)
	before := l.doubts()
	l.fields(n, known)
	for _, key := range []string{"tool", "expect"} {
		if n.shape != scalar && n.get(key) == nil {
			l.fault(n.line, "this call has no %s; add that key", key)
		}
	}
	switch {
	case l.doubts() > before:
	case row.Channel == "":
		l.fault(n.line, "this call has no channel; add that key here, or at the top of the file")
	case row.Approvals > 0 && row.Expect != policy.Ask:
		l.fault(n.line, "approvals goes only with expect: ask; remove it")
	}
	return row
}

// object gives every single value as text, as /run does. The tool's schema makes numbers of them.
func (l *loader) object(n *node) map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	for _, member := range l.named(n) {
		members[member.key] = l.argument(member)
	}
	return members
}

func (l *loader) argument(n *node) json.RawMessage {
	switch n.shape {
	case mapping:
		return tool.Encode(l.object(n))
	case list:
		items := []json.RawMessage{}
		for _, item := range n.children {
			items = append(items, l.argument(item))
		}
		return tool.Encode(items)
	}
	text, _ := l.text(n)
	return tool.Encode(text)
}

// CheckTool refuses, with a suggestion, a name that is not a tool's.
func (c *Config) CheckTool(name string) error {
	if _, err := c.toolName(&report{})(name); err != nil {
		return fmt.Errorf("%s %w", quote(name), err)
	}
	return nil
}

func (c *Config) toolName(r *report) format[string] {
	return func(text string) (string, error) {
		if c.Catalog.Get(text) != nil {
			return text, nil
		}
		var names []string
		for _, t := range c.Catalog.All() {
			names = append(names, t.Name)
		}
		return "", fmt.Errorf("is not a tool; %s", r.suggest(text, slices.Values(names)))
	}
}
