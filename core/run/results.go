package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"deputy/core/model"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

func encode[T any](value T) string { return string(tool.Encode(value)) }

// addResults tells the model how its calls ended.
func (t *turn) addResults(calls []*storage.Call, notes []storage.StepNote) {
	if calls[0].Step == storage.NoStep {
		briefing := "The approval for this request had expired and was asked for again."
		for _, call := range calls {
			briefing += fmt.Sprintf(" The call %s %s has now ended with: %s\n", wireName(call.Tool), say.Clip(call.Arguments, pastBytes), encode(call.Result))
		}
		t.add(model.Text(model.User, t.speaker(t.Message)), strings.Join(append(t.lenderLines(), briefing+"Go on from there."), "\n"), notes...)
		return
	}
	message := model.Message{Role: model.Tool}
	for _, call := range calls {
		message.Parts = append(message.Parts, model.Part{Result: &model.Result{CallID: call.ProviderID, Content: encode(call.Result), Failed: !call.Result.OK}})
	}
	t.add(message, "")
}

// report words the result of a call that a person typed.
func (t *turn) report(call *storage.Call) string {
	name := say.Code(call.Tool)
	if call.Result.OK {
		var data bytes.Buffer
		if json.Indent(&data, call.Result.Data, "", "  ") != nil {
			return t.lang.F("%s is done.", name)
		}
		return t.lang.F("%s is done.", name) + "\n" + say.Block(data.String())
	}
	switch failure := call.Result.Error; failure.Code {
	case tool.UnknownTool:
		var known []string
		for _, visible := range t.tools {
			known = append(known, visible.Name)
		}
		if near := policy.Suggest(call.Tool, known); near != "" {
			return t.lang.F("There is no tool %s here. Did you mean %s?", name, say.Code(near))
		}
		return t.lang.F("There is no tool %s here.", name)
	case tool.Denied:
		return t.lang.F("%s was not approved, and did not run.", name)
	case tool.Expired:
		return t.lang.F("%s was not approved in time, and did not run.", name)
	case tool.Unknown:
		return "" // Recording the result has said so.
	default:
		return t.lang.F("%s did not succeed: %s", name, say.Text(failure.Message))
	}
}
