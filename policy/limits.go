package policy

import (
	"maps"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// maxListed keeps Limits short, as it goes into every model request.
const maxListed = 8

// Limits says in one English sentence which values are allowed and which are refused.
// It is empty when there are no limits, or the tool is not Visible.
func (c Chain) Limits(tool Tool) string { return c.LimitsIn(english{}, tool) }

// LimitsIn is Limits in a person's language.
func (c Chain) LimitsIn(w Wording, tool Tool) string {
	if !c.Visible(tool) {
		return ""
	}
	limits := c.limits(w, tool)
	if limits == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(limits)
	return w.F("%s.", string(unicode.ToUpper(first))+limits[size:])
}

func (c Chain) limits(w Wording, tool Tool) string {
	var allowed, refused, parts []string
	for _, layer := range c {
		v := layer.view(tool)
		allows, refuses := v.allowed, v.refused
		if w != (english{}) {
			allows, refuses = v.phrases(w)
		}
		allowed, refused = appendNew(allowed, allows), appendNew(refused, refuses)
	}
	if len(allowed) > 0 {
		parts = append(parts, w.F("allowed only if %s", join(allowed, func(a, b string) string { return w.F("%s; and only if %s", a, b) })))
	}
	if len(refused) > 0 {
		parts = append(parts, w.F("refused if %s", alternatives(w, refused)))
	}
	return join(parts, func(a, b string) string { return w.F("%s; %s", a, b) })
}

// phrases words what a layer allows, unless that is everything, and what it refuses.
func (v *view) phrases(w Wording) (allowed, refused string) {
	if !slices.ContainsFunc(v.permits, func(c *clause) bool { return len(c.where) == 0 }) {
		allowed = describe(w, v.tool, v.permits)
	}
	return allowed, describe(w, v.tool, v.denies)
}

// describe words the clauses' conditions as alternatives.
func describe(w Wording, tool Tool, clauses []*clause) string {
	var phrases []string
	for _, c := range clauses {
		if phrases = appendNew(phrases, phrase(w, tool, c.Where)); len(phrases) > maxListed {
			phrases[maxListed] = w.F("another rule says so")
			break
		}
	}
	return alternatives(w, phrases)
}

func alternatives(w Wording, phrases []string) string {
	return join(phrases, func(a, b string) string { return w.F("%s, or if %s", a, b) })
}

// phrase leaves out arguments that the tool does not have, since they belong to other tools.
func phrase(w Wording, tool Tool, constraints Constraints) string {
	var parts []string
	for _, arg := range slices.Sorted(maps.Keys(constraints)) {
		kind, declared := tool.Kinds[arg]
		if !declared {
			continue
		}
		var patterns []string
		for i, text := range constraints[arg] {
			if i == maxListed {
				patterns = append(patterns, w.F("%d more", len(constraints[arg])-i))
				break
			}
			if kind == Command && text == logsSet {
				patterns = append(patterns, spellLogs())
			} else {
				patterns = append(patterns, strconv.Quote(text))
			}
		}
		parts = append(parts, kinds[kind].verb(w, arg, join(patterns, func(a, b string) string { return w.F("%s or %s", a, b) })))
	}
	return join(parts, func(a, b string) string { return w.F("%s and %s", a, b) })
}

func wordMatch(w Wording, arg, patterns string) string { return w.F("%s matches %s", arg, patterns) }

func wordRange(w Wording, arg, ranges string) string { return w.F("%s is in %s", arg, ranges) }

func join(items []string, pair func(a, b string) string) (joined string) {
	for i, item := range items {
		if i > 0 {
			item = pair(joined, item)
		}
		joined = item
	}
	return joined
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
