// Package explain says how the gate decides a call, and why. It decides nothing itself and changes nothing.
package explain

import (
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Supposed stands for the source when a call is only supposed to follow outside content.
const Supposed = "outside content"

// Call is a call to ask about.
type Call struct {
	Tool string `json:"tool"`
	// Arguments is a JSON object.
	Arguments string `json:"arguments"`
	// Outside is the source of the outside content that was read before the call, if any was.
	Outside string `json:"outside,omitempty"`
	// Given says that the call's URL is the requester's own or a search result.
	Given bool `json:"given,omitempty"`
}

// Explanation is a verdict with each layer's part in it.
type Explanation struct {
	Call
	Verdict policy.Outcome `json:"verdict"`
	Reason  string         `json:"reason"`
	// Tainted says that outside content makes the call need approval, whatever the layers say.
	Tainted bool `json:"tainted"`
	// Invalid says that the call is denied because its arguments do not fit the tool. No layer is asked then.
	Invalid bool    `json:"invalid,omitempty"`
	Layers  []Layer `json:"layers"`
	// Standing is the standing approval that would answer an ask, once FindStanding has looked.
	Standing int64 `json:"standing_approval,omitempty"`

	forecast gate.Forecast
}

// Layer is what one layer says about a call.
type Layer struct {
	Name string `json:"layer"`
	// Mode is empty when the layer permits the call and leaves the mode to the others.
	Mode policy.Mode `json:"mode,omitempty"`
	// Rule is nil when the call is denied for want of one.
	Rule *Rule `json:"rule,omitempty"`
	// Decides marks the first of the strictest layers.
	Decides bool `json:"decides"`
}

// Rule is a grant as people know it.
type Rule struct {
	// Number is zero for a grant that is not stored.
	Number int64  `json:"number,omitempty"`
	Text   string `json:"text"`
	From   Origin `json:"from"`
}

// Origin is where a grant comes from.
type Origin string

// A grant is declared by the config or added by a command.
const (
	Config  Origin = "config"
	Command Origin = "command"
)

// Origins tells where a grant comes from, by its number.
type Origins func(number int64) Origin

// Stored returns the origins of the grants in force.
func Stored(tx *storage.Tx) (Origins, error) {
	grants, err := tx.AllGrants()
	origins := make(map[int64]Origin, len(grants))
	for _, grant := range grants {
		origins[grant.ID] = OriginOf(grant)
	}
	return func(number int64) Origin { return origins[number] }, err
}

// OriginOf returns a stored grant's origin.
func OriginOf(grant storage.Grant) Origin {
	if grant.Declared {
		return Config
	}
	return Command
}

// Explainer explains calls to one set of tools under one set of grants.
type Explainer struct {
	Setup   *host.Setup
	Origins Origins
}

// Explain tells all, even of a tool that is hidden from the caller. A nil authority is a caller who is not admitted.
func (x Explainer) Explain(authority *gate.Authority, call Call) Explanation {
	d := gate.Foresee(x.Setup, authority, call.Outside, call.Given, call.Tool, call.Arguments)
	t, args := x.Setup.Tools.Get(call.Tool), d.Args
	e := Explanation{Call: call, Verdict: d.Outcome(), Reason: d.Reason, Tainted: d.Tainted != "", Layers: []Layer{}, forecast: d}
	if authority == nil {
		e.Reason = "The channel is not served, or the person is not admitted there."
	}
	if authority == nil || t == nil {
		return e
	}
	if args == nil { // The gate does not read the arguments of a hidden tool.
		var invalid *tool.Error
		if args, invalid = t.Parse(call.Arguments); invalid != nil {
			e.Invalid, e.Reason = true, invalid.Message
			return e
		}
		e.Reason = t.Name + " is not granted here, so the model is not shown it."
	}
	e.Arguments = args.String()
	rulings := authority.Chain.Rulings(t.Tool, args)
	decider := policy.Strictest(rulings)
	for i, ruling := range rulings {
		if ruling.Layer == identityLayer && i != decider {
			continue // It follows from the bot's grants.
		}
		layer := Layer{Name: ruling.Layer, Mode: ruling.Mode, Decides: i == decider}
		if i > 0 && layer.Name == policy.BotLayer {
			layer.Name = ancestorLayer
		}
		if rule := ruling.Rule; rule != nil {
			layer.Rule = &Rule{Number: rule.ID, Text: rule.String(), From: x.Origins(rule.ID)}
		}
		e.Layers = append(e.Layers, layer)
	}
	return e
}

// FindStanding sets Standing.
func (e *Explanation) FindStanding(tx *storage.Tx, authority *gate.Authority) error {
	standing, err := e.forecast.Standing(tx, authority)
	if standing != nil {
		e.Standing = standing.ID
	}
	return err
}

// Why is Reason in a person's language, where there is a translation.
func (e Explanation) Why(lang say.Lang) string {
	switch e.Verdict.Mode {
	case policy.Ask:
		if e.Standing != 0 {
			return e.forecast.Why(lang) + " " + lang.F("Standing approval %d answers that, so it would run with no card.", e.Standing)
		}
		return e.forecast.Why(lang)
	case policy.Auto:
		return lang.F("%s is granted and needs no approval.", e.Tool)
	}
	return e.Reason
}

// Cause says in one English line what decided.
func (e Explanation) Cause() string {
	for _, layer := range e.Layers {
		if !layer.Decides {
			continue
		}
		if e.Tainted && layer.Mode == policy.Auto {
			return "outside content, despite " + layer.Line("", say.Reveal)
		}
		return layer.Line("", say.Reveal)
	}
	return say.Reveal(e.Reason)
}
