package openai

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"deputy/core/model"
)

type completion struct {
	Error   *problem `json:"error"`
	Choices []struct {
		Message      *answer `json:"message"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
		Details    struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
}

type answer struct {
	Content   content `json:"content"`
	Refusal   string  `json:"refusal"`
	ToolCalls []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments scalar `json:"arguments"`
		} `json:"function"`
		ExtraContent *json.RawMessage `json:"extra_content"`
	} `json:"tool_calls"`
	vendorFields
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

// scalar is a string, or the JSON of whatever a server wrote in its place.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}

func (m *Model) decode(response *http.Response) (model.Response, *model.Error) {
	data, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return model.Response{}, refusal(response, readProblem(data))
	} else if err != nil {
		return model.Response{}, unreachable(err)
	}
	var body completion
	switch err := json.Unmarshal(data, &body); {
	case err != nil:
		return model.Response{}, broken("the answer is not a chat completion; is the base URL right? " + err.Error())
	case body.Error != nil:
		return model.Response{}, refusal(response, *body.Error)
	case len(body.Choices) == 0 || body.Choices[0].Message == nil:
		return model.Response{}, broken("the answer holds no message")
	}
	choice, usage := body.Choices[0], body.Usage
	switch choice.FinishReason {
	case "content_filter":
		return model.Response{}, &model.Error{Failure: model.Rejected, Detail: "the provider's content filter stopped the answer"}
	case "error", "insufficient_system_resource":
		return model.Response{}, broken("the provider broke off the answer")
	}
	return model.Response{
		Message:   m.turn(choice.Message),
		Truncated: choice.FinishReason == "length",
		// Some servers count reasoning only in the total.
		Usage: model.Usage{Input: usage.Prompt, Cached: usage.Details.Cached, Output: max(usage.Completion, usage.Total-usage.Prompt)},
	}, nil
}

func (m *Model) turn(answer *answer) model.Message {
	turn := model.Message{Role: model.Assistant}
	if text := cmp.Or(string(answer.Content), answer.Refusal); text != "" {
		turn.Parts = append(turn.Parts, model.Part{Text: text})
	}
	kept := opaque{API: api, Model: m.options.Model, vendorFields: answer.vendorFields, Calls: map[string]*json.RawMessage{}}
	taken := map[string]bool{"": true}
	for _, call := range answer.ToolCalls {
		for taken[call.ID] {
			call.ID = rand.Text()[:9] // Mistral takes nine letters and digits, and nothing else.
		}
		taken[call.ID] = true
		if call.ExtraContent != nil {
			kept.Calls[call.ID] = call.ExtraContent
		}
		turn.Parts = append(turn.Parts, model.Part{Call: &model.Call{ID: call.ID, Name: call.Function.Name, Arguments: string(call.Function.Arguments)}})
	}
	if len(kept.Calls) > 0 || kept.vendorFields != (vendorFields{}) {
		turn.Opaque, _ = json.Marshal(kept) // All of it was just read from JSON.
	}
	return turn
}
