package policy

import (
	"errors"
	"fmt"
	"iter"
	"slices"
)

// clause is a rule compiled for one tool.
type clause struct {
	*Rule
	// rank is the clause's place in its view. Of several that agree, the first is named.
	rank            int
	where, autoWhen conditions
	// mayAuto is false for a wildcard on a risky tool.
	mayAuto bool
}

func compileClause(tool Tool, rule *Rule) (*clause, error) {
	if err := errors.Join(rule.Mode.check(), rule.checkApprovals(), rule.checkWhenTainted()); err != nil {
		return nil, err
	}
	where, err := compileConditions(tool, rule.Where)
	if err != nil {
		return nil, err
	}
	autoWhen, err := compileConditions(tool, rule.AutoWhen)
	mayAuto := !tool.risky() || rule.Tool == tool.Name
	return &clause{Rule: rule, where: where, autoWhen: autoWhen, mayAuto: mayAuto}, err
}

// stated is the mode that the clause states when its auto_when does not match, if any.
func (c *clause) stated() Mode {
	if c.Mode == Auto && !c.mayAuto {
		return ""
	}
	return c.Mode
}

func (c *clause) exempts(tool Tool) bool { return c.WhenTainted == Auto && c.Tool == tool.Name }

func (t Tool) risky() bool { return t.Effect != Read && t.Effect != Write }

func (m Mode) check() error {
	if m == "" || m.strictness() > 0 {
		return nil
	}
	return fmt.Errorf("the mode is auto, ask or deny, not %q%s", m, didYouMean(string(m), modeWords))
}

func (g Grant) checkApprovals() error {
	if g.Approvals < 0 {
		return fmt.Errorf("approvals is a number of people such as 2, not %d", g.Approvals)
	}
	return nil
}

func (g Grant) checkWhenTainted() error {
	if g.WhenTainted != "" && g.WhenTainted != Auto {
		return fmt.Errorf("when_tainted can only be auto, not %q", g.WhenTainted)
	}
	return nil
}

var modeWords = []string{string(Auto), string(Ask), string(Deny)}

// strictness is 0 for no mode.
func (m Mode) strictness() int { return slices.Index(modeWords, string(m)) + 1 }

// view is what one layer says about one tool.
type view struct {
	layer string
	tool  Tool
	// closed, if set, is the answer to every call: a rule is faulty or denies them all.
	closed *Decision
	// permits can pass some call, and denies catch some.
	permits, denies []*clause
	// general catch every call. Each other clause is filed under one of its arguments.
	general []*clause
	filed   map[string]*shelf
	// allowed and refused are the English phrases for Limits.
	allowed, refused string
}

type shelf struct {
	all      []*clause
	byPrefix index[*clause]
}

func newView(layer string, tool Tool, rules []*Rule) *view {
	v := &view{layer: layer, tool: tool, filed: map[string]*shelf{}}
	for rank, rule := range rules {
		c, err := compileClause(tool, rule)
		switch {
		case err != nil:
			return v.close(rule, fmt.Sprintf("%s cannot be used until an admin corrects a faulty grant.", tool.Name))
		case c.Mode == Deny && c.where.alwaysCatch():
			return v.close(rule, notGranted(tool))
		case c.Mode == Deny:
			v.denies = append(v.denies, c)
		case c.where.canPass():
			v.permits = append(v.permits, c)
		}
		c.rank = rank
		v.file(c)
	}
	v.allowed, v.refused = v.phrases(english{})
	return v
}

func (v *view) close(rule *Rule, reason string) *view {
	v.closed = &Decision{Mode: Deny, Layer: v.layer, Rule: rule.ID, Reason: reason, grant: &rule.Grant}
	return v
}

func (v *view) open() bool { return v.closed == nil && len(v.permits) > 0 }

// file puts a clause under the argument whose patterns start with the most literal text.
func (v *view) file(c *clause) {
	if c.where.alwaysCatch() {
		v.general = append(v.general, c)
		return
	}
	best := slices.MaxFunc(c.where, func(a, b condition) int { return a.literalBytes() - b.literalBytes() })
	s := v.filed[best.arg]
	if s == nil {
		s = &shelf{}
		v.filed[best.arg] = s
	}
	s.all = append(s.all, c)
	for _, p := range best.patterns {
		s.byPrefix.add(p.prefix(), c)
	}
}

func (c condition) literalBytes() int {
	if c.absent() {
		return -1
	}
	return len(slices.MinFunc(c.patterns, func(a, b pattern) int { return len(a.prefix()) - len(b.prefix()) }).prefix())
}

// candidates yields every clause that may catch the call, in no fixed order and perhaps twice.
func (v *view) candidates(call *call) iter.Seq[*clause] {
	return func(yield func(*clause) bool) {
		if !every(v.general, yield) {
			return
		}
		for arg, shelf := range v.filed {
			values := call.values(arg)
			if len(values) != 1 {
				if !every(shelf.all, yield) {
					return
				}
				continue
			}
			for c := range shelf.byPrefix.find(values[0].key) {
				if !yield(c) {
					return
				}
			}
		}
	}
}
