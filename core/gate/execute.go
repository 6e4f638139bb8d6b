package gate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/secret"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Repeatable reports whether a call may be made again when nobody knows if it took effect.
func Repeatable(t *tool.Tool) bool {
	return t != nil && (t.Effect == policy.Read || t.Spec.Idempotent)
}

// Unknown is the result of a call that may have been sent and has no definite answer.
func Unknown() tool.Result {
	return tool.Failure(tool.Unknown, "The call was interrupted and may or may not have taken effect. Do not repeat it: check, or tell the person.")
}

// Execute carries out a permitted call whose intent is committed. It is the one place where a resource
// gets its credential, and where what comes back is masked. It fails only when ctx has ended.
func Execute(ctx context.Context, h *host.Host, v Verdict) (tool.Result, error) {
	if v.Mode != policy.Auto {
		return tool.Failure(tool.NotAllowed, v.Reason), nil
	}
	resource := v.setup.ResourceOf(v.tool.Name)
	loan, err := v.borrow(ctx, h.Store, resource)
	if err != nil {
		return v.unsent(err), ctx.Err()
	}
	limited, cancel := context.WithTimeout(ctx, resource.Timeout)
	defer cancel()
	var files []tool.File
	attach := func(file tool.File) { files = append(files, file) }
	data, err := v.tool.Resource.Call(limited, tool.Call{Action: v.tool.Spec.Action, Args: v.Args, Scope: v.scope, Credential: loan.Credential, Mask: loan.Mask, Reach: v.reach(), Attach: attach})
	var definite *tool.Error
	switch {
	case err == nil:
		return tool.Result{OK: true, Data: []byte(storage.Clean(string(loan.Mask.JSON(data)))), Files: files}, nil
	case ctx.Err() != nil:
		return tool.Result{}, ctx.Err()
	case errors.As(err, &definite):
		return tool.Failure(definite.Code, loan.Mask.Text(definite.Message)), nil
	}
	slog.Warn("a call got no definite answer", "tool", v.tool.Name, "error", loan.Mask.Text(err.Error()))
	if Repeatable(v.tool) {
		return tool.Failure(tool.Unavailable, "The call got no answer. It is safe to repeat."), nil
	}
	return Unknown(), nil
}

// borrowLife bounds the wait for a credential, which another node may be refreshing.
const borrowLife = time.Minute

func (v Verdict) borrow(ctx context.Context, store *storage.Store, resource host.Resource) (secret.Loan, error) {
	ctx, cancel := context.WithTimeout(ctx, borrowLife)
	defer cancel()
	return secret.Lend(ctx, store, resource.Credential, v.setup.Secrets, v.run.Audit(storage.AuditSecret, storage.Detail{Tool: v.tool.Name}))
}

// unsent tells the operator and the model that a call was not made for want of its credential.
func (v Verdict) unsent(err error) tool.Result {
	problem := &secret.Problem{Advice: "The gateway's database failed. It is safe to repeat.", Cause: err}
	errors.As(err, &problem)
	slog.Warn("a call was not sent", "tool", v.tool.Name, "reason", problem.Advice, "error", problem.Cause)
	return tool.Failure(tool.Unavailable, v.tool.Name+" was not called. "+problem.Advice)
}

// Origin labels the result of a permitted call. Unless its resource is trusted it is outside content, named by what was read.
func (v Verdict) Origin() storage.Origin {
	resource := v.setup.ResourceOf(v.tool.Name)
	origin := storage.Origin{LocalOnly: resource.LocalOnly}
	if resource.Trusted || v.tool.Spec.Mute {
		return origin
	}
	origin.Outside = v.tool.Name
	for _, name := range slices.Sorted(maps.Keys(v.tool.Kinds)) {
		if value, given := v.Args[name]; given {
			origin.Outside += " " + say.Reveal(say.Clip(string(value), 60))
		}
	}
	return origin
}
