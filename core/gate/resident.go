package gate

import (
	"context"
	"encoding/json"

	"deputy/core/host"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Resolver is a resource whose arguments mean something in the gateway's own directory.
type Resolver interface {
	tool.Resource
	// Resolve rewrites args to what they stand for, before grants and approvers see them.
	// Its refusal is the call's result, unless the grants refuse first. The run's authority is nil if it has none left.
	Resolve(tx *storage.Tx, run *storage.Run, authority *Authority, action string, args policy.Args) (refusal *tool.Error, err error)
}

// Resident is a resource that works on the gateway's own chats, and so has to know the run. Its Call is not used.
type Resident interface {
	Resolver
	CallIn(ctx context.Context, h *host.Host, run *storage.Run, call tool.Call) (json.RawMessage, error)
}

// resolve puts a call to a Resolver in its resolved form. What has been approved stays as it was shown.
func (r *Request) resolve(tx *storage.Tx, authority *Authority, t *tool.Tool) (err error) {
	if t == nil {
		return nil
	}
	resolver, ok := t.Resource.(Resolver)
	if !ok {
		return nil
	}
	if args, invalid := t.Parse(r.Call.Arguments); invalid == nil {
		if r.unresolved, err = resolver.Resolve(tx, r.Run, authority, t.Spec.Action, args); r.Approval == nil {
			resolved := *r.Call
			resolved.Arguments, r.Call = args.String(), &resolved
		}
	}
	return err
}
