package run

import (
	"context"
	"encoding/json"
	"slices"

	"deputy/core/gate"
	"deputy/core/model"
	"deputy/core/task"
	"deputy/core/tool"
	"deputy/core/toolbox"
	"deputy/policy"
	"deputy/storage"
)

func wireName(name string) string { return toolbox.WireName(name) }

// toolNamed returns the tool that a model means, or the name as it is if there is none.
func (t *turn) toolNamed(wire string) string {
	if declared := toolbox.Named(t.host.Setup().Tools.All(), wire); declared != nil {
		return declared.Name
	}
	return wire
}

// callable returns the tools that a model may be offered under a chain.
func callable(catalog *tool.Catalog, chain policy.Chain) []*tool.Tool {
	return slices.DeleteFunc(gate.Visible(catalog, chain), func(t *tool.Tool) bool { return t.Spec.Passive })
}

// mayCall reports whether this run may see what an earlier one got from a tool.
func (t *turn) mayCall(wire string) bool {
	// What these give depends on the tools of whoever called them, or makes sense only in their task.
	return ownTools[wire] != nil && !slices.Contains([]string{findToolsName, readMoreName, setPlanName, stepName, askName, "whoami"}, wire) || toolbox.Named(t.tools, wire) != nil
}

// loadHabits reads, before a turn's first request, what the channel had used when the run's
// history began, so that the tools on offer change only when the rest of the prompt's prefix does.
func (t *turn) loadHabits(ctx context.Context) (err error) {
	loaded := t.habitsLoaded
	// A few tools are offered alike whatever was used, and a plain reply is spared the round trip.
	if t.habitsLoaded = true; loaded || !t.box().Choosy() {
		return nil
	}
	t.shelf.Warm(t.host.Setup())
	first := t.ID
	for _, past := range t.History {
		first = min(first, past.RunID)
	}
	t.habits, err = storage.Get(ctx, t.host.Store, func(tx *storage.Tx) ([]string, error) { return tx.Habits(t.Scope(), first, t.LocalOnly) })
	return err
}

func (t *turn) offer() []model.ToolSpec { return t.box().Offer(t.recentTools()) }

// recentTools names the tool of a task's next step, those that this run has found or called and those that earlier ones called, latest first.
func (t *turn) recentTools() (wires []string) {
	if t.task != nil {
		if next := task.Plan(t.task.Plan).Next(); next != nil {
			wires = append(wires, next.Tool)
		}
	}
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

var findTools = own(findToolsName, "Find more tools by keywords.",
	func(t *turn, tx *storage.Tx, args struct {
		Query string `json:"query"`
	}) (result tool.Result, err error) {
		box := t.box()
		if box.Habits, err = tx.Habits(t.Scope(), t.ID, t.LocalOnly); err != nil {
			return result, err
		}
		var wires []string
		for _, found := range t.shelf.Search(t.host.Setup(), box, args.Query, t.meaning) {
			wires = append(wires, wireName(found.Name))
		}
		if len(wires) == 0 {
			return tool.Failure(tool.NotFound, "No tool matches. "+box.Subjects()), nil
		}
		return success(wires), nil
	})
