package run

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"deputy/core/model"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/memory"
	"deputy/storage"
)

const (
	// toolBytes is what the tools of a first request may take on the wire, which keeps that request within 6,000 bytes.
	toolBytes = 5_100
	// toolFrame is about what an API wraps around each tool.
	toolFrame  = 75
	indexChars = 200
	// A search finds foundTools, and those that were last found or used are offered too, up to extraTools.
	foundTools, extraTools = 5, 12
)

// wireName is a tool's name in the alphabet that model APIs allow.
func wireName(name string) string { return strings.ReplaceAll(name, ".", "_") }

func named(tools []*tool.Tool, wire string) *tool.Tool {
	for _, t := range tools {
		if len(t.Name) == len(wire) && wireName(t.Name) == wire {
			return t
		}
	}
	return nil
}

// toolNamed returns the tool that a model means, or the name as it is if there is none.
func (t *turn) toolNamed(wire string) string {
	if declared := named(t.host.Setup().Tools.All(), wire); declared != nil {
		return declared.Name
	}
	return wire
}

// mayCall reports whether this run may see what an earlier one got from a tool.
func (t *turn) mayCall(wire string) bool {
	// What these give depends on the tools of whoever called them.
	return ownTools[wire] != nil && !slices.Contains([]string{findToolsName, readMoreName, "whoami"}, wire) || named(t.tools, wire) != nil
}

func (t *turn) spec(granted *tool.Tool) model.ToolSpec {
	description := granted.Spec.Description
	if limits := t.authority.Chain.Limits(granted.Tool); granted.Resource != nil && limits != "" {
		description += " " + limits
	}
	return model.ToolSpec{Name: wireName(granted.Name), Description: description, Schema: granted.SchemaJSON}
}

func cost(spec model.ToolSpec) int {
	return toolFrame + len(spec.Name) + len(spec.Description) + strings.Count(spec.Description, `"`) + len(spec.Schema)
}

// offer returns the tools that the model is told of: all that it has, if they fit in toolBytes.
// Otherwise it gets the same few every time, a search for the rest, and what it has lately found or used.
func (t *turn) offer() (specs []model.ToolSpec) {
	room := toolBytes
	add := func(spec model.ToolSpec) { specs, room = append(specs, spec), room-cost(spec) }
	for _, own := range t.ownTools() {
		add(t.spec(own.Tool))
	}
	own := len(specs)
	for _, granted := range t.tools {
		if add(t.spec(granted)); room < 0 {
			break
		}
	}
	if room >= 0 {
		return specs
	}
	search := t.spec(findTools.Tool)
	search.Description += " " + say.Clip(index(t.tools), indexChars)
	for room < cost(search) && len(specs) > own {
		room, specs = room+cost(specs[len(specs)-1]), specs[:len(specs)-1]
	}
	rest := t.tools[len(specs)-own:]
	add(search)
	var extra []*tool.Tool
	for _, wire := range t.recentTools() {
		if found := named(rest, wire); found != nil && len(extra) < extraTools && !slices.Contains(extra, found) {
			extra = append(extra, found)
		}
	}
	slices.SortFunc(extra, func(a, b *tool.Tool) int { return cmp.Compare(a.Name, b.Name) })
	for _, found := range extra {
		add(t.spec(found))
	}
	return specs
}

// index names the resources that the tools belong to.
func index(tools []*tool.Tool) string {
	var names []string
	for _, t := range tools {
		resource, _, _ := strings.Cut(t.Name, ".")
		names = append(names, resource)
	}
	return "They are for: " + strings.Join(slices.Compact(names), ", ")
}

// recentTools names the tools that this run has found or called and those that earlier ones called, latest first.
func (t *turn) recentTools() (wires []string) {
	for _, call := range slices.Backward(t.Calls) {
		var found []string
		if call.Tool == findToolsName && call.Result != nil {
			_ = json.Unmarshal(call.Result.Data, &found) // A search that failed found nothing.
		}
		wires = append(append(wires, found...), wireName(call.Tool))
	}
	for _, past := range t.History {
		for _, message := range past.Messages {
			for _, part := range message.Parts {
				if part.Call != nil {
					wires = append(wires, part.Call.Name)
				}
			}
		}
	}
	return wires
}

const findToolsName = "find_tools"

var findTools = own(findToolsName, "You have more tools than are listed. Search them by keywords, and the best become available.",
	func(t *turn, _ *storage.Tx, args struct {
		Query string `json:"query"`
	}) (tool.Result, error) {
		query, holders := memory.Terms(say.Clip(args.Query, 500)), map[string]int{}
		hits := map[*tool.Tool][]string{}
		for _, granted := range t.tools {
			for _, term := range memory.Terms(granted.Name + " " + granted.Spec.Description) {
				if _, wanted := slices.BinarySearch(query, term); wanted {
					hits[granted] = append(hits[granted], term)
					holders[term]++
				}
			}
		}
		scores := map[*tool.Tool]float64{}
		for granted, terms := range hits {
			for _, term := range terms {
				scores[granted] += math.Log(1 + float64(len(t.tools))/float64(holders[term]))
			}
		}
		best := slices.DeleteFunc(slices.Clone(t.tools), func(granted *tool.Tool) bool { return scores[granted] == 0 })
		if len(best) == 0 {
			return tool.Failure(tool.NotFound, "No tool matches. "+say.Clip(index(t.tools), 5*indexChars)), nil
		}
		slices.SortStableFunc(best, func(a, b *tool.Tool) int { return cmp.Compare(scores[b], scores[a]) })
		var wires []string
		for _, found := range best[:min(len(best), foundTools)] {
			wires = append(wires, wireName(found.Name))
		}
		return success(wires), nil
	})
