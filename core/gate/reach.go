package gate

import (
	"maps"
	"slices"
	"sync"

	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
)

// maxDestinations bounds an audit row: one page in a browser can call on hundreds of hosts.
const maxDestinations = 100

// trail gathers where a call has connected.
type trail struct {
	mu           sync.Mutex
	destinations []string
}

func (t *trail) add(destination string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.destinations) == maxDestinations {
		t.destinations = append(t.destinations, "and more")
	}
	if destination = say.Clip(destination, 400); len(t.destinations) < maxDestinations && !slices.Contains(t.destinations, destination) {
		t.destinations = append(t.destinations, destination)
	}
}

// Destinations returns what the egress gate has reported since the verdict was executed.
func (v Verdict) Destinations() []string {
	v.trail.mu.Lock()
	defer v.trail.mu.Unlock()
	return slices.Clone(v.trail.destinations)
}

// granted is what the grants say of the verdict's call with these arguments, in a run that has read outside.
func (v Verdict) granted(outside string, args policy.Args) policy.Decision {
	declared := v.tool.Tool
	if v.given {
		declared.Destination = "" // The model had no choice to make.
	}
	return v.chain.DecideAfter(outside, declared, args)
}

func (v Verdict) reach() tool.Reach {
	outside := v.run.Outside
	return tool.Reach{Named: v.chain.Named(v.tool.Tool, v.Args), Record: v.trail.add, Check: func(url string) bool {
		args := maps.Clone(v.Args)
		for name, kind := range v.tool.Kinds {
			if kind == policy.URL {
				args[name] = tool.Encode(url)
			}
		}
		// An approval carries over only to a URL that asks for the very same reason.
		was, now := v.granted(outside, v.Args), v.granted(outside, args)
		return now.Mode == policy.Auto || now.Outcome() == was.Outcome() && now.Layer == was.Layer && now.Rule == was.Rule && now.Tainted == was.Tainted
	}}
}
