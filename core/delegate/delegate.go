// Package delegate is the tool bots.delegate, with which a run hands work to another bot or to a temporary child.
// The delegate is a run of its own. What it may do is for gate.AuthorityOf to say, anew at each of its calls.
package delegate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/gate"
	"deputy/core/identity"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Name is that of the resource, which every workspace has.
const Name = "bots"

const (
	// maxDepth is how many times work can be handed on, and maxAtOnce how many delegates one run can wait for.
	maxDepth, maxAtOnce = 3, 8
	maxTaskChars        = 20_000
)

// Resource is a gate.Resolver. A run carries its calls out with Start and Collect.
type Resource struct{}

// Tools declares policy.Delegate.
func (Resource) Tools() []tool.Spec {
	declared := policy.Delegate
	return []tool.Spec{{
		Action: strings.TrimPrefix(declared.Name, Name+"."), Effect: declared.Effect, Private: declared.Private, Kinds: declared.Kinds, Aside: true,
		Description: "Hand work to another bot, or to a temporary child, and get its result. Several calls run in parallel.",
		Schema: &jsonschema.Schema{Type: "object", Required: []string{"task"}, Properties: map[string]*jsonschema.Schema{
			"bot":  {Type: "string", MaxLength: new(100), Default: tool.Encode(policy.Temporary)},
			"task": {Type: "string", Pattern: `\S`, MaxLength: new(maxTaskChars), Description: "It sees nothing of this conversation"},
			"grants": {
				Type: "array", Items: &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "object"}}},
				Description: `Which of your tools it gets, as [{"tool":"notes.read","where":{"path":"a/**"}}]; default none`,
			},
			"input":  {Type: "object", Description: "Data for the task"},
			"schema": {Type: "object", Description: "JSON Schema of the result"},
		}},
	}}
}

// Call refuses, as when the tool is named as another's fallback.
func (Resource) Call(context.Context, tool.Call) (json.RawMessage, error) {
	return nil, tool.Unsentf(tool.NotAllowed, "This tool works only when a run calls it.")
}

// Resolve refuses a request that is malformed, or would pass a bound, before anyone is asked to approve it.
func (Resource) Resolve(tx *storage.Tx, run *storage.Run, from *gate.Authority, _ string, args policy.Args) (*tool.Error, error) {
	r, invalid := read(args.String())
	if invalid != nil || from == nil {
		return invalid, nil
	}
	calls, err := tx.Calls(run.ID)
	waiting := slices.DeleteFunc(calls, func(c *storage.Call) bool { return c.State != storage.Delegated })
	switch line := from.Line(); {
	case err != nil:
		return nil, err
	case len(line) > maxDepth:
		return tool.Errorf(tool.NotAllowed, "This work has been handed on %d times, which is the limit. Do it yourself, or say why you cannot.", maxDepth), nil
	case len(waiting) >= maxAtOnce:
		return tool.Errorf(tool.TooLarge, "At most %d delegates work for you at once. Ask again when these have answered.", maxAtOnce), nil
	case r.Bot == policy.Temporary:
		return nil, nil
	case inLine(from, r.Bot):
		return tool.Errorf(tool.NotAllowed, "%s is already at work on this request, and work cannot go round in a circle.", r.Bot), nil
	}
	return available(tx, from, r.Bot)
}

func inLine(from *gate.Authority, bot string) bool {
	return slices.ContainsFunc(from.Line(), func(a *gate.Authority) bool { return a.Seat.Bot.Name == bot })
}

// available refuses a bot that does not exist or may not act. It names only bots that may be asked.
func available(tx *storage.Tx, from *gate.Authority, name string) (*tool.Error, error) {
	bots, err := tx.Bots()
	if err != nil {
		return nil, err
	}
	names := []string{policy.Temporary}
	for _, bot := range bots {
		if names = append(names, bot.Name); bot.Name != name {
			continue
		}
		standing, err := identity.Of(tx, &bot)
		if err != nil || standing.State == identity.Active {
			return nil, err
		}
		return &tool.Error{Code: tool.Unavailable, Message: CannotAct(name, standing.State)}, nil
	}
	names = slices.DeleteFunc(names, func(bot string) bool { return inLine(from, bot) || !from.Chain.MayDelegate(bot) })
	return tool.Errorf(tool.NotFound, "There is no bot %q. You may ask: %s.", name, tool.Encode(names)), nil
}

// CannotAct tells a delegator why a bot does no work.
func CannotAct(bot string, state identity.State) string {
	return fmt.Sprintf("%s cannot act, because its identity is %s.", bot, string(state))
}
