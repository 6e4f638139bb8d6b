package gate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"deputy/core/host"
	"deputy/core/say"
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

// Execute carries out a permitted call whose intent is committed. It fails only when ctx has ended.
func Execute(ctx context.Context, _ *host.Host, v Verdict) (tool.Result, error) {
	if v.Mode != policy.Auto {
		return tool.Failure(tool.NotAllowed, v.Reason), nil
	}
	limited, cancel := context.WithTimeout(ctx, v.setup.ResourceOf(v.tool.Name).Timeout)
	defer cancel()
	data, err := v.tool.Resource.Call(limited, tool.Call{Action: v.tool.Spec.Action, Args: v.Args, Scope: v.scope})
	var definite *tool.Error
	switch {
	case err == nil:
		return tool.Result{OK: true, Data: []byte(storage.Clean(string(data)))}, nil
	case ctx.Err() != nil:
		return tool.Result{}, ctx.Err()
	case errors.As(err, &definite):
		return tool.Result{Error: definite}, nil
	}
	slog.Warn("a call got no definite answer", "tool", v.tool.Name, "error", err)
	if Repeatable(v.tool) {
		return tool.Failure(tool.Unavailable, "The call got no answer. It is safe to repeat."), nil
	}
	return Unknown(), nil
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
