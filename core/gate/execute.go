package gate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"deputy/core/host"
	"deputy/core/observe"
	"deputy/core/say"
	"deputy/core/secret"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
	"deputy/storage/lease"
)

// Repeatable reports whether a call may be made again when nobody knows if it took effect.
func Repeatable(t *tool.Tool) bool {
	return t != nil && (t.Effect == policy.Read || t.Spec.Idempotent)
}

// Unknown is the result of a call that may have been sent and has no definite answer.
func Unknown() tool.Result {
	return tool.Failure(tool.Unknown, "The call was interrupted and may or may not have taken effect. Do not repeat it: check, or tell the person.")
}

// Outcome is how a permitted call ended.
type Outcome struct {
	tool.Result
	// Origin labels the result.
	Origin       storage.Origin
	Destinations []string
	// Replaceable says that the resource was unavailable and nothing can have changed, so that an equivalent may be tried.
	Replaceable bool
}

// retryPauses come between the attempts at a call that may be repeated.
var retryPauses = []time.Duration{200 * time.Millisecond, 800 * time.Millisecond}

// Execute carries out a permitted call whose intent is committed. It is the one place where a resource
// gets its credential, and where what comes back is masked. It fails only when ctx has ended.
func Execute(ctx context.Context, h *host.Host, v Verdict) (o Outcome, _ error) {
	if v.Mode != policy.Auto {
		return Outcome{Result: tool.Failure(tool.NotAllowed, v.Reason)}, nil
	}
	end := observe.Call(ctx, v.tool.Name)
	defer func() { end(o.Result) }()
	resource := v.setup.ResourceOf(v.tool.Name)
	loan, err := v.borrow(ctx, h.Store, resource)
	if err != nil {
		return Outcome{Result: v.unsent(err), Replaceable: true}, ctx.Err()
	}
	release, err := v.hold(ctx, h.Store, resource.Timeout)
	defer release()
	if errors.Is(err, errBusy) {
		return Outcome{Result: tool.Failure(tool.Unavailable, "Another change to the same file or host is still under way, so this one was not sent.")}, ctx.Err()
	} else if err != nil {
		return Outcome{Result: v.unsent(err)}, ctx.Err()
	}
	limited, cancel := context.WithTimeout(ctx, resource.Timeout)
	defer cancel()
	// doubt says that some attempt at a change has had no answer.
	for attempt, doubt := 0, false; ; attempt++ {
		var result tool.Result
		err := loan.Use(limited, func() (err error) {
			result, err = v.try(limited, h, loan)
			return err
		})
		if err == nil {
			return Outcome{Result: result, Origin: v.Origin(), Destinations: v.Destinations()}, nil
		}
		definite, answered := errors.AsType[*tool.Error](err)
		doubt = doubt || !answered && v.tool.Effect != policy.Read
		transient := !answered || definite.Code == tool.Unavailable
		if !transient || !Repeatable(v.tool) || attempt == len(retryPauses) || !storage.Pause(limited, retryPauses[attempt]) {
			return v.failed(err, loan.Mask, doubt), ctx.Err()
		}
	}
}

func (v Verdict) try(ctx context.Context, h *host.Host, loan secret.Loan) (result tool.Result, err error) {
	call := tool.Call{
		Action: v.tool.Spec.Action, Args: v.Args, Scope: v.scope, Credential: loan.Credential, Mask: loan.Mask, Reach: v.reach(),
		Attach: func(file tool.File) { result.Files = append(result.Files, file) },
		Post:   func(post tool.Post) { result.Posts = append(result.Posts, post) },
	}
	if err := lease.Check(ctx); err != nil { // Connections look again as they write, but files and programs cannot.
		return result, err
	}
	var data []byte
	if resident, ok := v.tool.Resource.(Resident); ok {
		data, err = resident.CallIn(ctx, h, v.run, call)
	} else {
		data, err = v.tool.Resource.Call(ctx, call)
	}
	if err == nil {
		result.OK, result.Data = true, []byte(storage.Clean(string(loan.Mask.JSON(data))))
	}
	return result, err
}

// failed reports the last attempt's error.
func (v Verdict) failed(err error, mask tool.Mask, doubt bool) Outcome {
	o := Outcome{Origin: v.Origin(), Destinations: v.Destinations()}
	definite, answered := errors.AsType[*tool.Error](err)
	if !answered {
		slog.Warn("a call got no definite answer", "tool", v.tool.Name, "timeout", errors.Is(err, context.DeadlineExceeded), "error", observe.Content(mask.Text(err.Error())))
	}
	switch {
	case !answered && !Repeatable(v.tool):
		o.Result = Unknown()
	case !answered:
		o.Result = tool.Failure(tool.Unavailable, "The call got no answer ("+say.Clip(mask.Text(err.Error()), 300)+"). It is safe to repeat.")
	default:
		o.Result = tool.Failure(definite.Code, mask.Text(definite.Message))
		// With a second destination, as after a redirect, the first may have chosen what the error names.
		if definite.Unsent && len(o.Destinations) <= 1 {
			o.Origin.Outside = ""
		}
	}
	if doubt && Repeatable(v.tool) {
		o.Error.Message += " An attempt may or may not have taken effect."
	}
	o.Replaceable = o.Error.Code == tool.Unavailable && !doubt
	return o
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
