package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// call is a call's constrained arguments, each parsed at most once.
type call struct {
	tool   Tool
	args   Args
	parsed map[string][]value
}

// values is empty in doubt: when the argument is missing, unparsable or an empty list.
func (c *call) values(arg string) []value {
	values, done := c.parsed[arg]
	if !done {
		elements, _, _ := parse(c.tool.Kinds[arg], c.args.At(arg))
		for _, element := range elements {
			if values = append(values, element.parts...); element.parts == nil {
				values = append(values, element)
			}
		}
		c.parsed[arg] = values
	}
	return values
}

// condition is the Patterns of one argument, compiled for one tool.
type condition struct {
	arg string
	// patterns is empty when the tool has no such argument.
	patterns []pattern
}

func compileCondition(tool Tool, arg string, texts Patterns) (condition, error) {
	c := condition{arg: arg}
	if len(texts) == 0 {
		return c, errors.New("the list of patterns is empty")
	}
	name, declared := tool.Kinds[arg]
	if !declared {
		return c, nil
	}
	if !name.Known() {
		return c, fmt.Errorf("the kind %q is unknown", name)
	}
	for _, text := range texts {
		p, err := kinds[name].compile(text)
		if err != nil {
			return c, fmt.Errorf("the pattern %q %w", text, err)
		}
		c.patterns = append(c.patterns, p)
	}
	return c, nil
}

func (c condition) absent() bool { return len(c.patterns) == 0 }

func (c condition) match(v value) bool {
	return slices.ContainsFunc(c.patterns, func(p pattern) bool { return p.match(v.key) })
}

func (c condition) catch(v value) bool {
	return c.match(v) || slices.ContainsFunc(c.patterns, func(p pattern) bool {
		w, ok := p.(wary)
		return ok && w.catch(v.key)
	})
}

// conditions is compiled Constraints, in order of argument.
type conditions []condition

func compileConditions(tool Tool, constraints Constraints) (conditions, error) {
	var all conditions
	for _, arg := range slices.Sorted(maps.Keys(constraints)) {
		c, err := compileCondition(tool, arg, constraints[arg])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
		all = append(all, c)
	}
	return all, nil
}

// pass is the test for permitting: every element of every argument surely matches.
func (cs conditions) pass(call *call) bool {
	return every(cs, func(c condition) bool {
		values := call.values(c.arg)
		return len(values) > 0 && every(values, c.match)
	})
}

// catch is the test for restricting: every argument is in doubt or has an element that matches.
func (cs conditions) catch(call *call) bool {
	return every(cs, func(c condition) bool {
		values := call.values(c.arg)
		return len(values) == 0 || slices.ContainsFunc(values, c.catch)
	})
}

func (cs conditions) canPass() bool { return !slices.ContainsFunc(cs, condition.absent) }

func (cs conditions) alwaysCatch() bool {
	return every(cs, func(c condition) bool {
		return c.absent() || slices.ContainsFunc(c.patterns, pattern.everything)
	})
}

// apart reports that no call passes both. False is always safe.
func (cs conditions) apart(others conditions) bool {
	for _, a := range cs {
		for _, b := range others {
			if a.arg == b.arg && every(a.patterns, func(p pattern) bool { return every(b.patterns, p.apart) }) {
				return true
			}
		}
	}
	return false
}

func every[T any](items []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !ok(item) })
}
