package policy

import (
	"slices"
	"time"
)

// Chain is the layers that a call must pass, the bot's first. The strictest wins.
// An empty chain denies, and so does an empty or nil layer.
type Chain []*Layer

// Decision is the answer to one call.
type Decision struct {
	Mode Mode
	// Layer names the first layer that gave this mode.
	Layer string
	// Rule is the ID of the deciding rule, or zero when the call is denied for want of one.
	Rule int64
	// Reason is a plain sentence that names no other tool.
	// For Ask it says why approval is needed; for Deny, what is allowed.
	Reason string
	// Expires is the shortest that a matching grant sets, or zero.
	Expires time.Duration
	// NoSelfApproval is set if any matching grant sets it.
	NoSelfApproval bool
	// Approvals is the most that a matching grant asks for. Zero means one.
	Approvals int
	// Tainted names the outside source because of which the call needs approval, whatever its grants say.
	Tainted string

	cause *cause
	grant *Grant
}

// Decide checks one call. The order of grants never matters, a faulty grant denies, and an
// argument that is missing or unparsable satisfies no grant but is caught by a deny or an ask.
func (c Chain) Decide(tool Tool, args Args) Decision { return c.DecideAfter("", tool, args) }

// DecideAfter is Decide for a run that has read content from an outside source, or none if that is empty.
// Such content may have chosen the call. So only reads, writes to what is the channel's own,
// auto_when matches and exempted grants stay automatic, and of those
// with a Destination only the exempted and the ones that a grant pins to named hosts.
func (c Chain) DecideAfter(outside string, tool Tool, args Args) Decision {
	if len(c) == 0 {
		return Decision{Mode: Deny, Reason: notGranted(tool)}
	}
	call := &call{tool: tool, args: args, parsed: map[string][]value{}}
	var result Decision
	var terms terms
	for i := range c {
		if d := c.decideIn(i, call, &terms); d.Mode.strictness() > result.Mode.strictness() {
			result = d
		}
	}
	harmless := tool.Effect == Read || tool.Effect == Write && tool.Private
	steered := !harmless && terms.unvouched
	if outside != "" && result.Mode != Deny && (steered || tool.Destination != "" && !c.pins(call)) {
		if result.Tainted = outside; result.Mode == Auto {
			result.Mode, result.cause = Ask, &cause{tool: tool, tainted: true, destination: !steered}
		}
	}
	switch {
	case result.Mode != Deny:
		result.Expires, result.NoSelfApproval, result.Approvals = terms.expires, terms.noSelfApproval, terms.approvals
		if result.Mode == Auto {
			result.Reason = tool.Name + " is granted and needs no approval."
		} else {
			result.Reason = result.Why(english{})
		}
	case result.Reason != "":
	case c.Visible(tool):
		result.Reason = tool.Name + " cannot be used with these arguments: it is " + c.limits(english{}, tool) + "."
	default:
		result.Reason = notGranted(tool)
	}
	return result
}

// Ruling is what one layer says about a call, leaving outside content aside.
type Ruling struct {
	Layer string
	// Mode is empty when the layer permits the call and leaves the mode to the others.
	Mode Mode
	// Rule is the deciding one. It is nil when the call is denied for want of one.
	Rule *Rule
}

// Rulings returns the answers from which DecideAfter takes the strictest, one for each layer.
func (c Chain) Rulings(tool Tool, args Args) []Ruling {
	call := &call{tool: tool, args: args, parsed: map[string][]value{}}
	rulings := make([]Ruling, len(c))
	for i := range c {
		d := c.decideIn(i, call, &terms{})
		rulings[i] = Ruling{Layer: d.Layer, Mode: d.Mode}
		if d.grant != nil {
			rulings[i].Rule = &Rule{ID: d.Rule, Grant: *d.grant}
		}
	}
	return rulings
}

// Strictest returns the index of the ruling that decides: the first with the strictest mode.
func Strictest(rulings []Ruling) (first int) {
	for i, ruling := range rulings {
		if ruling.Mode.strictness() > rulings[first].Mode.strictness() {
			first = i
		}
	}
	return first
}

// decideIn asks one layer. Only bots' layers take a mode from the effect and vouch for a call after
// outside content. Each of them must vouch, or else a further layer could widen what is automatic.
func (c Chain) decideIn(i int, call *call, terms *terms) Decision {
	d, vouched := c[i].view(call.tool).decide(call, terms)
	if !c.isBots(i) {
		return d
	}
	terms.unvouched = terms.unvouched || !vouched
	if d.Mode == "" {
		if d.Mode = call.tool.defaultMode(); d.Mode == Ask {
			d.cause = &cause{tool: call.tool}
		}
	}
	return d
}

// isBots reports whether a layer is the bot's own or an ancestor's.
func (c Chain) isBots(i int) bool { return i == 0 || c[i] != nil && c[i].name == BotLayer }

// Visible is false when no call can pass, because some layer has no grant for the tool,
// denies it outright or has a faulty grant for it.
func (c Chain) Visible(tool Tool) bool {
	return len(c) > 0 && every(c, func(l *Layer) bool { return l.view(tool).open() })
}

// Usual is the mode of an ordinary permitted call, leaving aside the exceptions that auto_when
// or a narrower grant make. Where a layer has only constrained grants, the strictest counts.
// It is Deny exactly when the tool is not Visible.
func (c Chain) Usual(tool Tool) Mode {
	if !c.Visible(tool) {
		return Deny
	}
	for i, layer := range c {
		unstated := Auto
		if c.isBots(i) {
			unstated = tool.defaultMode()
		}
		if layer.view(tool).usuallyAsks(unstated) {
			return Ask
		}
	}
	return Auto
}

func (v *view) usuallyAsks(unstated Mode) bool {
	states := func(mode Mode) func(*clause) bool {
		return func(c *clause) bool { return c.stated() == mode }
	}
	if slices.ContainsFunc(v.general, states(Ask)) {
		return true
	}
	usual := slices.DeleteFunc(slices.Clone(v.general), func(c *clause) bool { return !c.where.canPass() })
	switch {
	case slices.ContainsFunc(usual, states(Auto)):
		return false
	case len(usual) == 0:
		usual = v.permits
	}
	return slices.ContainsFunc(usual, states(Ask)) || unstated == Ask && slices.ContainsFunc(usual, states(""))
}

func (t Tool) defaultMode() Mode {
	if t.risky() {
		return Ask
	}
	return Auto
}

func notGranted(tool Tool) string { return tool.Name + " is not granted here." }

// terms gathers what the grants that catch a call say about its card.
type terms struct {
	expires        time.Duration
	noSelfApproval bool
	approvals      int
	// unvouched is set when a bot's layer has no grant that vouches for the call after outside content.
	unvouched bool
}

func (t *terms) tighten(g Grant) {
	if g.Expires > 0 && (t.expires == 0 || g.Expires < t.expires) {
		t.expires = g.Expires
	}
	t.noSelfApproval = t.noSelfApproval || g.NoSelfApproval
	t.approvals = max(t.approvals, g.Approvals)
}

// decide leaves Mode empty when the layer permits the call without stating a mode.
// The layer vouches for the call if a permitting grant's auto_when matches, or it is exempted by name.
func (v *view) decide(call *call, terms *terms) (d Decision, vouched bool) {
	if v.closed != nil {
		return *v.closed, false
	}
	var (
		permitted bool
		mode      Mode
		decider   *clause
	)
	for c := range v.candidates(call) {
		if !c.where.catch(call) {
			continue
		}
		terms.tighten(c.Grant)
		stated := c.stated()
		if stated != Deny && c.where.pass(call) {
			permitted = true
			matched := c.mayAuto && len(c.autoWhen) > 0 && c.autoWhen.pass(call)
			if matched {
				stated = Auto
			}
			vouched = vouched || matched || c.exempts(v.tool)
		} else if stated != Deny && stated != Ask {
			continue
		}
		if decider == nil || stated.strictness() > mode.strictness() || stated == mode && c.rank < decider.rank {
			mode, decider = stated, c
		}
	}
	if !permitted && mode != Deny {
		return Decision{Mode: Deny, Layer: v.layer}, false
	}
	d = Decision{Mode: mode, Layer: v.layer, Rule: decider.ID, grant: &decider.Grant}
	if mode == Ask {
		d.cause = &cause{tool: v.tool, grant: &decider.Grant}
	}
	return d, vouched
}
