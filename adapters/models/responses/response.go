package responses

import (
	"slices"
	"strings"

	"deputy/adapters/models"
	"deputy/core/model"
)

type reply struct {
	Status     string          `json:"status"`
	Error      *models.Problem `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Output []item `json:"output"`
	Usage  struct {
		Input   int64 `json:"input_tokens"`
		Output  int64 `json:"output_tokens"`
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

// answer implements models.Answer. A stream's last event holds the whole reply, so deltas are only shown.
type answer struct {
	origin models.Origin
	text   models.Text
	reply  reply
}

func (a *answer) Whole(data []byte) *model.Error { return models.Decode(data, &a.reply) }

func (a *answer) Event(data []byte) (bool, *model.Error) {
	var e struct {
		Type                 string
		Delta, Code, Message models.Scalar
		Error                *models.Problem
		Response             *reply
	}
	if failed := models.Decode(data, &e); failed != nil {
		return false, failed
	}
	switch e.Type {
	case "response.output_item.added":
		a.text.Break()
	case "response.output_text.delta", "response.refusal.delta":
		a.text.Add(string(e.Delta))
	case "response.completed", "response.incomplete", "response.failed":
		if e.Response != nil {
			a.reply = *e.Response
		}
		return true, nil
	case "error":
		if e.Error == nil {
			e.Error = &models.Problem{Code: e.Code, Message: e.Message}
		}
		return false, e.Error.Failure()
	}
	return false, nil
}

func (a *answer) Response() (model.Response, *model.Error) {
	r := a.reply
	switch {
	case r.Error != nil:
		return model.Response{}, r.Error.Failure()
	case r.Status != "completed" && r.Status != "incomplete":
		return model.Response{}, models.Unfinished()
	case r.Incomplete.Reason == "content_filter":
		return model.Response{}, models.Filtered()
	}
	return model.Response{
		Message:   a.turn(),
		Truncated: r.Status == "incomplete",
		Usage:     model.Usage{Input: r.Usage.Input, Cached: r.Usage.Details.Cached, Output: r.Usage.Output},
	}, nil
}

func (a *answer) turn() model.Message {
	turn := model.Message{Role: model.Assistant}
	var kept outline
	// whole is whether the turn can go back as it came: nothing left out, and all reasoning readable.
	whole := true
	for _, made := range a.reply.Output {
		var text strings.Builder
		for _, piece := range made.Content {
			text.WriteString(piece.Text + piece.Refusal)
		}
		switch {
		case made.Type == "function_call":
			turn.Parts = append(turn.Parts, model.Part{Call: &model.Call{ID: made.CallID, Name: made.Name, Arguments: made.Arguments}})
		case made.Type == "message" && !models.Blank(text.String()):
			turn.Parts = append(turn.Parts, model.Part{Text: text.String()})
		case made.Type == "reasoning" && made.Encrypted != "":
			if made.Summary == nil {
				made.Summary = emptyList
			}
			kept = append(kept, item{Type: made.Type, ID: made.ID, Summary: made.Summary, Encrypted: made.Encrypted})
			continue
		default:
			whole = false
			continue
		}
		kept = append(kept, item{Type: made.Type, ID: made.ID, Status: made.Status, Phase: made.Phase})
	}
	models.IdentifyCalls(turn.Parts)
	matters := slices.ContainsFunc(kept, func(i item) bool { return i.Encrypted != "" || i.Phase != "" })
	if matters && whole && kept[len(kept)-1].Type != "reasoning" {
		turn.Opaque = models.Keep(a.origin, kept)
	}
	return turn
}
