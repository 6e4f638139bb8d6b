package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Fault is a mistake in a grant.
type Fault struct {
	// Index is the grant's place in the list.
	Index int
	// Field leads to the mistake in the grant's config form, such as ["where", "pth"].
	Field []string
	// Message includes a suggestion where there is one.
	Message string
}

// Lint finds the mistakes in one layer's grants, and the grants that can never decide anything.
// layer is its name, and tools is every tool there is. above, if not nil, is the layer that this one narrows.
func Lint(layer string, grants []Grant, tools []Tool, above *Layer) []Fault {
	l := linter{bots: layer == BotLayer, tools: tools, above: above, outright: map[toolMode]int{}}
	sound := make([][]target, len(grants))
	for i, grant := range grants {
		l.index = i
		sound[i] = l.check(grant)
	}
	for i, targets := range sound {
		if l.index = i; len(targets) > 0 && grants[i].Mode != Deny {
			l.checkUseful(grants, targets)
		}
	}
	slices.SortStableFunc(l.faults, func(a, b Fault) int { return cmp.Compare(a.Index, b.Index) })
	return l.faults
}

type linter struct {
	bots  bool
	tools []Tool
	above *Layer
	// outright holds the index of a grant that denies, or asks about, every call to a tool.
	outright map[toolMode]int
	index    int
	faults   []Fault
}

type toolMode struct {
	tool string
	mode Mode
}

// target is a grant compiled for one of the tools that it names.
type target struct {
	*clause
	tool Tool
}

func (l *linter) report(message string, field ...string) {
	l.faults = append(l.faults, Fault{Index: l.index, Field: field, Message: message})
}

// check reports what is wrong with a grant by itself. If nothing is, it returns the grant's targets.
func (l *linter) check(grant Grant) []target {
	before := len(l.faults)
	name := newGlob(grant.Tool)
	var tools []Tool
	for _, tool := range l.tools {
		if name.match(tool.Name) {
			tools = append(tools, tool)
		}
	}
	if len(tools) == 0 && grant.Tool != "*" {
		l.report(l.noSuchTool(grant.Tool), "tool")
	}
	if err := grant.Mode.check(); err != nil {
		l.report(err.Error(), "mode")
	}
	if grant.Expires < 0 {
		l.report("expires must be more than zero", "expires")
	}
	l.checkTerms(grant)
	if len(tools) > 0 {
		l.checkConstraints("where", grant.Where, grant.Tool, tools)
		l.checkConstraints("auto_when", grant.AutoWhen, grant.Tool, tools)
	}
	if len(l.faults) > before {
		return nil
	}
	var targets []target
	for _, tool := range tools {
		if c, err := compileClause(tool, &Rule{Grant: grant}); err == nil {
			targets = append(targets, target{c, tool})
			if c.where.alwaysCatch() && len(c.autoWhen) == 0 {
				l.outright[toolMode{tool.Name, c.Mode}] = l.index
			}
		}
	}
	return targets
}

// checkTerms reports the settings that do not count where they are written.
func (l *linter) checkTerms(grant Grant) {
	switch {
	case len(grant.AutoWhen) == 0:
	case grant.Mode == Deny:
		l.report("auto_when has no effect on a deny; put it in a grant of its own", "auto_when")
	case !l.bots && grant.Mode != Ask:
		l.report("outside the bot's grants, auto_when only makes an exception to its own grant's ask: it cannot make a risky call, "+
			"or one after outside content, automatic; move it to the bot's grant, or add the mode ask", "auto_when")
	}
	switch err := grant.checkWhenTainted(); {
	case err != nil:
		l.report(err.Error(), "when_tainted")
	case grant.WhenTainted == "":
	case grant.Mode == Deny:
		l.report("when_tainted has no effect on a deny; put it on the grant that permits the call", "when_tainted")
	case !l.bots:
		l.report("when_tainted counts only in the bot's grants, since other layers never loosen; move it there", "when_tainted")
	case strings.Contains(grant.Tool, "*"):
		l.report("a wildcard is never exempt after outside content; give when_tainted to a grant that names the tool in full", "when_tainted")
	}
	if err := grant.checkApprovals(); err != nil {
		l.report(err.Error(), "approvals")
	} else if grant.Approvals > 0 && grant.Mode == Deny {
		l.report("approvals has no effect on a deny, which nobody can approve; remove it, or make the mode ask", "approvals")
	}
}

func (l *linter) noSuchTool(pattern string) string {
	if pattern == "" {
		return `a grant needs a tool, such as "notes.read" or "notes.*"`
	}
	wholeResource := strings.Contains(pattern, "*") || !strings.Contains(pattern, ".")
	var known []string
	for _, tool := range l.tools {
		if resource, _, _ := strings.Cut(tool.Name, "."); wholeResource {
			known = append(known, resource+".*")
		}
		known = append(known, tool.Name)
	}
	word := pattern
	if !strings.ContainsAny(word, ".*") {
		word += ".*"
	}
	return fmt.Sprintf("no tool matches %q%s", pattern, didYouMean(word, known))
}

func (l *linter) checkConstraints(field string, constraints Constraints, name string, tools []Tool) {
	declared := map[string]Kind{}
	for _, tool := range tools {
		maps.Copy(declared, tool.Kinds)
	}
	known := slices.Sorted(maps.Keys(declared))
	for _, arg := range slices.Sorted(maps.Keys(constraints)) {
		if _, ok := declared[arg]; !ok {
			hint := didYouMean(arg, known)
			if hint == "" && len(known) > 0 {
				hint = "; it has " + strings.Join(known, ", ")
			}
			l.report(fmt.Sprintf("%s has no argument %q that a grant can constrain%s", name, arg, hint), field, arg)
			continue
		}
		for _, tool := range tools {
			if _, err := compileCondition(tool, arg, constraints[arg]); err != nil {
				l.report(err.Error(), field, arg)
				break
			}
		}
	}
}

// checkUseful reports a permitting grant that can never decide.
func (l *linter) checkUseful(grants []Grant, targets []target) {
	grant := grants[l.index]
	// keep narrows targets to those that pass a test, and reports whether any are left.
	keep := func(test func(target) bool) bool {
		targets = slices.DeleteFunc(targets, func(t target) bool { return !test(t) })
		return len(targets) > 0
	}
	var shadow Grant
	escapes := func(mode Mode) func(target) bool {
		return func(t target) bool {
			i, shadowed := l.outright[toolMode{t.tool.Name, mode}]
			shadow = grants[i]
			return !shadowed
		}
	}
	autoField := "mode"
	if len(grant.AutoWhen) > 0 {
		autoField = "auto_when"
	}
	switch {
	case !keep(func(t target) bool { return t.where.canPass() || t.Mode == Ask }):
		l.report("this grant permits nothing: no single tool has all of these arguments", "where")
	case !keep(escapes(Deny)):
		l.report(fmt.Sprintf("this grant permits nothing: %q always wins", shadow), "tool")
	case grant.Tool != "*" && !keep(l.getsThrough):
		l.report(fmt.Sprintf("this grant permits nothing: the %s's grants never let such a call through; grant it there first", l.above.name), "tool")
	case grant.Mode != Auto && len(grant.AutoWhen) == 0:
	case !keep(func(t target) bool { return t.mayAuto }):
		l.report("a wildcard never makes a risky tool automatic; name the tool in full", autoField)
	case !keep(escapes(Ask)):
		l.report(fmt.Sprintf("this grant never makes a call automatic: %q always wins; for an exception, give that grant an auto_when", shadow), autoField)
	}
}

func (l *linter) getsThrough(t target) bool {
	if l.above == nil {
		return true
	}
	v := l.above.view(t.tool)
	return v.open() && !every(v.permits, func(c *clause) bool { return c.where.apart(t.where) })
}
