package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxListed keeps Limits short, as it goes into every model request.
const maxListed = 8

// Limits says in one sentence which values are allowed and which are refused.
// It is empty when there are no limits, or the tool is not Visible.
func (c Chain) Limits(tool Tool) string {
	if !c.Visible(tool) {
		return ""
	}
	limits := c.limits(tool)
	if limits == "" {
		return ""
	}
	return strings.ToUpper(limits[:1]) + limits[1:] + "."
}

func (c Chain) limits(tool Tool) string {
	var allowed, refused, parts []string
	for _, layer := range c {
		v := layer.view(tool)
		allowed, refused = appendNew(allowed, v.allowed), appendNew(refused, v.refused)
	}
	if len(allowed) > 0 {
		parts = append(parts, "allowed only if "+strings.Join(allowed, "; and only if "))
	}
	if len(refused) > 0 {
		parts = append(parts, "refused if "+strings.Join(refused, ", or if "))
	}
	return strings.Join(parts, "; ")
}

// describe words the clauses' conditions as alternatives.
func describe(tool Tool, clauses []*clause) string {
	var phrases []string
	for _, c := range clauses {
		if phrases = appendNew(phrases, phrase(tool, c.Where)); len(phrases) > maxListed {
			phrases[maxListed] = "another rule says so"
			break
		}
	}
	return strings.Join(phrases, ", or if ")
}

// phrase leaves out arguments that the tool does not have, since they belong to other tools.
func phrase(tool Tool, constraints Constraints) string {
	var parts []string
	for _, arg := range slices.Sorted(maps.Keys(constraints)) {
		kind, declared := tool.Kinds[arg]
		if !declared {
			continue
		}
		var patterns []string
		for i, text := range constraints[arg] {
			if i == maxListed {
				patterns = append(patterns, strconv.Itoa(len(constraints[arg])-i)+" more")
				break
			}
			patterns = append(patterns, strconv.Quote(text))
		}
		parts = append(parts, arg+" "+kinds[kind].verb+" "+strings.Join(patterns, " or "))
	}
	return strings.Join(parts, " and ")
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
