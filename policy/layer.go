package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Rule is a stored grant.
type Rule struct {
	ID int64
	Grant
}

// Layer is one party's grants. It never changes and is safe for concurrent use.
// What a pattern means depends on the tool, so a layer compiles its rules once for each tool
// that it is asked about: keep it for as long as its grants stand.
type Layer struct {
	name  string
	rules index[*Rule]
	views sync.Map // tool name to *view
}

// The names of layers. A BotLayer later in a chain is an ancestor's, and decides as it would for that bot.
const (
	BotLayer     = "bot"
	ChannelLayer = "channel"
	PersonLayer  = "person"
)

// NewLayer copies the rules. The name is a noun for whose they are, such as "bot" or "channel".
// A faulty rule denies every tool that it names; Lint finds such rules beforehand.
func NewLayer(name string, rules []Rule) *Layer {
	layer := &Layer{name: name}
	for _, rule := range rules {
		rule.Where, rule.AutoWhen = rule.Where.clone(), rule.AutoWhen.clone()
		layer.rules.add(newGlob(rule.Tool).prefix(), &rule)
	}
	return layer
}

func (c Constraints) clone() Constraints {
	c = maps.Clone(c)
	for arg, patterns := range c {
		c[arg] = slices.Clone(patterns)
	}
	return c
}

// view treats a nil layer as empty.
func (l *Layer) view(tool Tool) *view {
	if l == nil {
		return &view{}
	}
	if cached, ok := l.views.Load(tool.Name); ok {
		if v := cached.(*view); v.tool.Effect == tool.Effect && maps.Equal(v.tool.Kinds, tool.Kinds) {
			return v
		}
	}
	var rules []*Rule
	for rule := range l.rules.find(tool.Name) {
		if Matches(rule.Tool, tool.Name) {
			rules = append(rules, rule)
		}
	}
	// A fixed order makes every answer, down to its wording, independent of the order given.
	slices.SortFunc(rules, func(a, b *Rule) int {
		if a.ID != b.ID {
			return cmp.Compare(a.ID, b.ID)
		}
		return strings.Compare(a.String(), b.String())
	})
	tool.Kinds = maps.Clone(tool.Kinds)
	v := newView(l.name, tool, rules)
	l.views.Store(tool.Name, v)
	return v
}
