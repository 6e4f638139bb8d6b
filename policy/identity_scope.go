package policy

import (
	"slices"
	"strings"
)

// Scope is the patterns of the tools that an identity may use at most. Its grants say within which limits.
type Scope []string

// ScopeOf returns the scope that a bot's grants need.
func ScopeOf(grants []Grant) Scope {
	var scope Scope
	for _, grant := range grants {
		if grant.Mode != Deny {
			scope = append(scope, grant.Tool)
		}
	}
	return scope.sorted()
}

func (s Scope) sorted() Scope {
	slices.Sort(s)
	return append(Scope{}, slices.Compact(s)...)
}

// Within reports whether a pattern of wide covers each of s.
func (s Scope) Within(wide Scope) bool {
	return every(s, func(pattern string) bool {
		return slices.ContainsFunc(wide, func(w string) bool { return Covers(w, pattern) })
	})
}

// Narrow returns the scope of exactly the tools that are in both.
func (s Scope) Narrow(other Scope) (both Scope) {
	for _, a := range s {
		for _, b := range other {
			both = append(both, overlap("", a, b)...)
		}
	}
	return both.sorted()
}

// overlap returns patterns, each after prefix, for the names that match both a and b.
func overlap(prefix, a, b string) []string {
	switch {
	case Covers(a, b):
		return []string{prefix + b}
	case Covers(b, a):
		return []string{prefix + a}
	case !strings.Contains(a, "*") || !strings.Contains(b, "*"):
		return nil
	case a[0] == '*' && b[0] == '*':
		prefix = strings.TrimSuffix(prefix, "*") + "*"
		return append(overlap(prefix, a[1:], b), overlap(prefix, a, b[1:])...)
	case a[0] == '*':
		return append(overlap(prefix, a[1:], b), overlap(prefix+b[:1], a, b[1:])...)
	case b[0] == '*':
		return overlap(prefix, b, a)
	case a[0] == b[0]:
		return overlap(prefix+a[:1], a[1:], b[1:])
	}
	return nil
}

// Layer returns a layer that permits the scope's tools and adds no terms.
func (s Scope) Layer() *Layer {
	rules := make([]Rule, len(s))
	for i, pattern := range s {
		rules[i].Tool = pattern
	}
	return NewLayer("identity", rules)
}
