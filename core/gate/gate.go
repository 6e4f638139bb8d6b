// Package gate is the one check that every call to a resource passes, and the one place that carries calls out.
package gate

import (
	"fmt"
	"slices"

	"deputy/core/host"
	"deputy/core/observe"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Request is a call at the gate.
type Request struct {
	Run  *storage.Run
	Call *storage.Call
	// Approval is the card on which exactly this call was approved, if it was.
	Approval *storage.Card
	// InDoubt says that an earlier call of this tool in the run has an unknown outcome.
	InDoubt bool
	// Denied is what people have denied in the run.
	Denied Denials
	// unresolved is a Resolver's refusal.
	unresolved *tool.Error
	// given says that the model did not choose the destination.
	given bool
}

// Denials are calls that were denied on a card.
type Denials []storage.Call

// DeniedAgain answers a call that repeats one of them.
const DeniedAgain = "This very call was denied earlier in this request, so nobody was asked again, and it did not run."

// Has reports whether exactly this call is among them.
func (d Denials) Has(tool string, args policy.Args) bool {
	return slices.ContainsFunc(d, func(c storage.Call) bool { return c.Tool == tool && c.Arguments == args.String() })
}

// repeats reports that the call is one that someone pressed Ask again for.
func (r Request) repeats() bool {
	return r.Run.Trigger == storage.ByAskingAgain && r.Call.Step == storage.NoStep
}

// Verdict is the gate's answer. Only one whose Mode is Auto can be executed.
type Verdict struct {
	policy.Decision
	// Refusal is the call's result when Mode is Deny.
	Refusal tool.Result
	// Args is what was checked, and so what is shown and what runs.
	Args  policy.Args
	tool  *tool.Tool
	run   *storage.Run
	scope tool.Scope
	setup *host.Setup
	chain policy.Chain
	given bool
	trail *trail
	// bounded says that the run is held to another's authority, which no standing approval of its own may widen.
	bounded bool
	// why is set when it is the gate that asks, and not the grants.
	why func(say.Lang) string
}

// Why words the reason for asking in a person's language. Reason is the same in English.
func (v Verdict) Why(lang say.Lang) string {
	if v.why != nil {
		return v.why(lang)
	}
	return v.Decision.Why(lang)
}

func (v *Verdict) ask(why func(say.Lang) string) { v.Mode, v.Reason, v.why = policy.Ask, why(""), why }

// Check decides a call under the permissions of this moment. The verdict counts only once
// tx has committed, and with it the audit row: any error on the way leaves the call undone.
func Check(tx *storage.Tx, setup *host.Setup, r Request) (Verdict, error) {
	authority, err := AuthorityOf(tx, setup, r.Run)
	if err != nil {
		return Verdict{}, err
	}
	if err := r.resolve(tx, authority, setup.Tools.Get(r.Call.Tool)); err != nil {
		return Verdict{}, err
	}
	if r.given, err = given(tx, setup.Tools, r); err != nil {
		return Verdict{}, err
	}
	v := decide(setup, authority, r)
	if v.setup, v.run = setup, r.Run; authority != nil {
		v.scope = tool.Scope{Bot: int64(authority.Home().Bot.ID), Channel: int64(r.Run.ChannelID)}
	}
	card := r.Call.CardID
	if v.Answerable("") && !r.repeats() {
		standing, err := standingFor(tx, authority, v)
		if err != nil {
			return Verdict{}, err
		}
		if standing != nil {
			v.Mode, v.Reason, card = policy.Auto, fmt.Sprintf("Approved by standing approval %d of %s.", standing.ID, standing.Account), standing.CardID
		}
	}
	detail := storage.Detail{Call: r.Call.ID, Card: card, Tool: r.Call.Tool, Arguments: r.Call.Arguments, Verdict: v.Mode, Layer: v.Layer, Rule: v.Rule, Outside: r.Run.Outside, Given: r.given, Note: v.Reason}
	if v.Args != nil {
		detail.Arguments = v.Args.String()
	}
	detail.Granted = granted(v, authority, r)
	tx.Audit(r.Run.Audit(storage.AuditDecision, detail))
	tx.AfterCommit(func() { observe.Decided(v.Mode) })
	return v, nil
}

func decide(setup *host.Setup, authority *Authority, r Request) Verdict {
	t := setup.Tools.Get(r.Call.Tool)
	if t == nil || authority == nil || !authority.Chain.Visible(t.Tool) {
		// One answer for both, so that it does not give away that the tool exists.
		return refuse(tool.UnknownTool, "There is no such tool.")
	}
	args, invalid := t.Parse(r.Call.Arguments)
	if invalid != nil {
		return refuse(invalid.Code, invalid.Message)
	}
	approved := r.Approval != nil
	if approved && (args.String() != r.Call.Arguments || r.Approval.Tools[t.Name].Fingerprint != Fingerprint(setup, t.Name)) {
		return refuse(tool.NotAllowed, "The tool or its settings have changed since this call was approved.")
	}
	v := Verdict{Args: args, tool: t, chain: authority.Chain, given: r.given, trail: &trail{}, bounded: authority.bounded}
	v.Decision = v.granted(r.Run.Outside, args)
	switch {
	case v.Mode != policy.Auto && v.Mode != policy.Ask:
		v.Mode, v.Refusal = policy.Deny, tool.Failure(tool.NotAllowed, v.Reason)
	case r.unresolved != nil:
		v.Mode, v.Reason, v.Refusal = policy.Deny, r.unresolved.Message, tool.Result{Error: r.unresolved}
	case !approved && r.Denied.Has(t.Name, args):
		v.Mode, v.Reason, v.Refusal = policy.Deny, DeniedAgain, tool.Failure(tool.Denied, DeniedAgain)
	case approved && (v.NoSelfApproval && !r.Approval.NoSelfApproval || v.Approvals > r.Approval.Approvals):
		v.Mode, v.Reason = policy.Deny, "The rule on who may approve this call has tightened since it was asked for. Make the call again."
		v.Refusal = tool.Failure(tool.NotAllowed, v.Reason)
	case approved:
		v.Mode, v.Reason = policy.Auto, "Approved."
	case r.InDoubt:
		v.ask(func(l say.Lang) string { return l.F("An earlier call of this tool may or may not have taken effect.") })
	case authority.Peer != nil && t.Effect != policy.Read:
		v.ask(func(l say.Lang) string {
			return l.F("A peer asked for this, and every change that a peer asks for needs approval.")
		})
	case v.Mode == policy.Auto && r.repeats():
		// The new run does not know why the first one asked, and whoever pressed Ask again approved nothing.
		v.ask(func(l say.Lang) string { return l.F("It needed approval when it was first asked for.") })
	}
	return v
}

func refuse(code tool.Code, message string) Verdict {
	return Verdict{Decision: policy.Decision{Mode: policy.Deny, Reason: message}, Refusal: tool.Failure(code, message)}
}
