package delegate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"deputy/core/errand"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/tool"
	"deputy/core/toolbox"
	"deputy/policy"
	"deputy/storage"
)

// Layer names the grants that were passed on.
const Layer = "delegation"

// Start begins the delegate of a call that the gate has permitted in tx, and marks the call as Delegated.
// Both commit together, so a delegate starts once. A refusal is the call's result.
func Start(tx *storage.Tx, setup *host.Setup, run *storage.Run, call *storage.Call) (refusal *tool.Error, err error) {
	from, err := gate.AuthorityOf(tx, setup, run)
	if err != nil || from == nil {
		return nil, cmp.Or(err, errand.ErrNotAdmitted)
	}
	r, refusal := read(call.Arguments)
	if refusal == nil {
		refusal = r.fitGrants(gate.Visible(setup.Tools, from.Chain))
	}
	if refusal != nil {
		return refusal, nil
	}
	line := fmt.Sprintf("delegation/%d", call.ID)
	e := errand.Errand{
		Key: line, Line: line, Brief: storage.Brief{Trigger: storage.ByDelegation, Ref: call.ID}, Apart: true,
		Channel: run.ChannelID, Account: run.Account, Requester: run.RequesterID,
		Direct: run.Direct, Thread: run.Thread, ReplyTo: run.ReplyTo, Language: run.Language,
		Title: "the bot " + from.Seat.Bot.Name, Prompt: r.prompt(), Origin: run.Origin,
		Layers: []storage.Narrowing{{Name: Layer, Grants: r.grants}}, Parent: run.ID, Within: run.ID, Delegate: from.Seat.Bot,
	}
	if r.Bot == policy.Temporary {
		e.Child, err = identity.Child(tx, from.Seat.Bot, run.Child)
	} else {
		e.Delegate, err = tx.BotNamed(r.Bot)
	}
	if err != nil {
		return nil, err
	}
	child, err := errand.Start(tx, e)
	if err != nil || child == nil {
		return nil, cmp.Or(err, fmt.Errorf("call %d has had its delegate", call.ID))
	}
	if child.Child != "" {
		tx.Audit(child.Audit(storage.AuditIdentity, storage.Detail{Outcome: "issued", Note: fmt.Sprintf("temporary child, scope %v", policy.ScopeOf(r.grants))}))
	}
	tx.HandOver(call, child.ID)
	return nil, nil
}

// fitGrants reads a tool's name as the model knows it too, and refuses a faulty grant. One that names none of the
// delegator's own tools passes nothing on, and is let be: a refusal could tell whether there is such a tool.
func (r request) fitGrants(own []*tool.Tool) *tool.Error {
	declared := make([]policy.Tool, len(own))
	for i, t := range own {
		declared[i] = t.Tool
	}
	for i := range r.grants {
		grant := &r.grants[i]
		for _, t := range own {
			if resource := t.Name[:len(t.Name)-len(t.Spec.Action)-1]; grant.Tool == resource+"_*" {
				grant.Tool = resource + ".*"
			} else if grant.Tool == toolbox.WireName(t.Name) {
				grant.Tool = t.Name
			}
		}
		if !slices.ContainsFunc(own, func(t *tool.Tool) bool { return policy.Matches(grant.Tool, t.Name) }) {
			continue
		}
		if faults := grant.Faults(declared); len(faults) > 0 {
			return tool.Errorf(tool.InvalidArguments, "Invalid arguments: grants[%d]: %s", i, faults[0].Message)
		}
	}
	return nil
}

// prompt leaves the grants out: what they name but the chain withholds must not reach the delegate.
func (r request) prompt() string {
	asked := struct {
		Task  string          `json:"task"`
		Input json.RawMessage `json:"input,omitempty"`
	}{r.Task, r.Input}
	return "A program reads your final answer, so give only JSON that fits this schema: " + string(r.Schema) +
		"\nIf you cannot do the task with the tools that you have, say so in that answer. The request:\n" + string(tool.Encode(asked))
}
