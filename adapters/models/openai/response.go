package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"deputy/adapters/models"
	"deputy/core/model"
)

// completion is a whole answer, or one chunk of a stream. A chunk's id is not read: some servers change it.
type completion struct {
	Error   *models.Problem `json:"error"`
	Choices []struct {
		Message      *delta          `json:"message"`
		Delta        *delta          `json:"delta"`
		FinishReason string          `json:"finish_reason"`
		Error        *models.Problem `json:"error"`
	} `json:"choices"`
	Usage struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
		CacheHits  int64 `json:"prompt_cache_hit_tokens"` // DeepSeek
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
}

// delta is a message, or a piece of one.
type delta struct {
	Content          content           `json:"content"`
	Refusal          string            `json:"refusal"`
	ToolCalls        []callDelta       `json:"tool_calls"`
	ReasoningContent *string           `json:"reasoning_content"`
	Reasoning        models.Scalar     `json:"reasoning"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ExtraContent     *json.RawMessage  `json:"extra_content"`
}

// content is a string, or the text among a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return err
}

// answer implements models.Answer.
type answer struct {
	origin models.Origin
	text   models.Text
	calls  calls
	// reasoningContent is nil until the server sends the field, which may stay empty.
	reasoningContent *strings.Builder
	reasoning        strings.Builder
	details          details
	extraContent     *json.RawMessage
	finish           string
	usage            model.Usage
}

func (a *answer) Whole(data []byte) *model.Error {
	var body completion
	if failed := a.read(data, &body); failed != nil {
		return failed
	} else if len(body.Choices) == 0 || body.Choices[0].Message == nil {
		return models.Broken("the answer holds no message")
	}
	a.finish = cmp.Or(a.finish, "stop")
	message := body.Choices[0].Message
	for _, call := range message.ToolCalls {
		a.calls.start(call.Index).add(call)
	}
	for _, raw := range message.ReasoningDetails {
		a.details = append(a.details, &detail{raw: raw})
	}
	a.add(message)
	return nil
}

func (a *answer) Event(data []byte) (bool, *model.Error) {
	if text := strings.TrimSpace(string(data)); text == "" || text == "[DONE]" {
		return text != "", nil
	}
	var chunk completion
	if failed := a.read(data, &chunk); failed != nil || len(chunk.Choices) == 0 || chunk.Choices[0].Delta == nil {
		return false, failed
	}
	piece := chunk.Choices[0].Delta
	for _, call := range piece.ToolCalls {
		a.calls.find(call).add(call)
	}
	for _, raw := range piece.ReasoningDetails {
		a.details.merge(raw)
	}
	a.add(piece)
	return false, nil
}

// read takes in all of a completion but its message.
func (a *answer) read(data []byte, c *completion) *model.Error {
	if failed := models.Decode(data, c); failed != nil {
		return failed
	}
	if len(c.Choices) > 0 {
		a.finish, c.Error = cmp.Or(c.Choices[0].FinishReason, a.finish), cmp.Or(c.Error, c.Choices[0].Error)
	}
	if c.Error != nil {
		return c.Error.Failure()
	}
	// Counts are cumulative where they repeat, and some servers count reasoning only in the total.
	a.usage = model.Usage{
		Input:  max(a.usage.Input, c.Usage.Prompt),
		Cached: max(a.usage.Cached, c.Usage.Details.Cached, c.Usage.CacheHits),
		Output: max(a.usage.Output, c.Usage.Completion, c.Usage.Total-max(a.usage.Input, c.Usage.Prompt)),
	}
	return nil
}

func (a *answer) add(piece *delta) {
	a.text.Add(cmp.Or(string(piece.Content), piece.Refusal))
	a.reasoning.WriteString(string(piece.Reasoning))
	a.extraContent = cmp.Or(piece.ExtraContent, a.extraContent)
	if piece.ReasoningContent != nil {
		a.reasoningContent = cmp.Or(a.reasoningContent, &strings.Builder{})
		a.reasoningContent.WriteString(*piece.ReasoningContent)
	}
}

// Response takes calls as they come, whatever the finish reason: Gemini ends them with "stop".
func (a *answer) Response() (model.Response, *model.Error) {
	switch a.finish {
	case "":
		return model.Response{}, models.Unfinished()
	case "content_filter":
		return model.Response{}, models.Filtered()
	case "error", "abort", "insufficient_system_resource":
		return model.Response{}, models.Broken("the provider broke off the answer")
	}
	return model.Response{Message: a.turn(), Truncated: a.finish == "length", Usage: a.usage}, nil
}

func (a *answer) turn() model.Message {
	turn := model.Message{Role: model.Assistant}
	if text := a.text.String(); text != "" {
		turn.Parts = append(turn.Parts, model.Part{Text: text})
	}
	kept := extras{vendorFields: vendorFields{ReasoningDetails: a.details.json(), ExtraContent: a.extraContent}}
	if a.reasoningContent != nil {
		kept.ReasoningContent = new(a.reasoningContent.String())
	} else if a.reasoning.Len() > 0 && a.details == nil && a.calls.all != nil {
		kept.Reasoning = new(a.reasoning.String())
	}
	for _, call := range a.calls.all {
		kept.Calls = append(kept.Calls, call.extra)
		turn.Parts = append(turn.Parts, model.Part{Call: &model.Call{ID: call.id, Name: call.name, Arguments: string(call.arguments)}})
	}
	models.IdentifyCalls(turn.Parts)
	// An odd id goes back unchanged only in a turn that is known to be this model's.
	if kept.vendorFields != (vendorFields{}) || slices.ContainsFunc(a.calls.all, func(c *call) bool { return c.extra != nil || !models.PlainID(c.id) }) {
		turn.Opaque = models.Keep(a.origin, kept)
	}
	return turn
}
