package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"deputy/adapters/models"
	"deputy/core/model"
)

type completionRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream,omitempty"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string    `json:"reasoning_effort,omitempty"`
	CacheKey            string    `json:"prompt_cache_key,omitempty"`
	Tools               []tool    `json:"tools,omitempty"`
	Messages            []message `json:"messages"`

	hasReasoning bool
}

type message struct {
	Role string `json:"role"`
	// Content is a string, which every server takes, or with images a []contentPart.
	Content    any        `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	vendorFields
}

type contentPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent *json.RawMessage `json:"extra_content,omitempty"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

// vendorFields are the additions to an assistant message that their vendor wants back.
// They are pointers so that a null is left out and an empty string is not.
type vendorFields struct {
	ReasoningContent *string          `json:"reasoning_content,omitempty"` // DeepSeek, llama.cpp
	Reasoning        *string          `json:"reasoning,omitempty"`         // Ollama, vLLM
	ReasoningDetails *json.RawMessage `json:"reasoning_details,omitempty"` // OpenRouter
	ExtraContent     *json.RawMessage `json:"extra_content,omitempty"`     // Gemini
}

// extras is what a turn keeps.
type extras struct {
	vendorFields
	// Calls holds each call's extra_content, in order.
	Calls []*json.RawMessage `json:"calls,omitempty"`
}

// unsigned is Gemini's stand-in for the signature of a call that it did not make.
var unsigned = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)

func (m *Model) encode(request model.Request, known quirks, withReasoning bool) completionRequest {
	body := completionRequest{
		Model:           m.endpoint.Model,
		Stream:          request.OnText != nil,
		ReasoningEffort: m.endpoint.ReasoningEffort,
		MaxTokens:       m.endpoint.OutputLimit(request),
		Messages:        make([]message, 0, len(request.Messages)+1),
	}
	body.StreamOptions.IncludeUsage = body.Stream && known&noStreamOptions == 0
	if known&noCacheKey == 0 {
		body.CacheKey = models.CacheKey(request)
	}
	if known&toolsWithoutReasoning != 0 && len(request.Tools) > 0 {
		body.ReasoningEffort = "none"
	}
	if known&maxCompletionTokens != 0 {
		body.MaxTokens, body.MaxCompletionTokens = 0, body.MaxTokens
	}
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, tool{"function", function{spec.Name, spec.Description, spec.Schema}})
	}
	if request.System != "" {
		body.Messages = append(body.Messages, message{Role: "system", Content: request.System})
	}
	for _, turn := range models.History[extras](request, m.origin) {
		if turn.Role == model.Tool {
			for _, part := range turn.Parts {
				if result := part.Result; result != nil {
					body.Messages = append(body.Messages, message{Role: "tool", ToolCallID: result.CallID, Content: result.Content})
				}
			}
			continue
		}
		var kept extras
		if withReasoning && turn.Kept != nil {
			kept, body.hasReasoning = *turn.Kept, true
		}
		body.Messages = append(body.Messages, encodeTurn(turn.Role, turn.Parts, kept, known))
	}
	return body
}

func encodeTurn(role model.Role, parts []model.Part, kept extras, known quirks) message {
	turn := message{Role: string(role), Content: encodeContent(parts), vendorFields: kept.vendorFields}
	for _, part := range parts {
		if part.Call == nil {
			continue
		}
		call := toolCall{ID: part.Call.ID, Type: "function"}
		call.Function.Name, call.Function.Arguments = part.Call.Name, part.Call.Arguments
		if i := len(turn.ToolCalls); i < len(kept.Calls) {
			call.ExtraContent = kept.Calls[i]
		}
		turn.ToolCalls = append(turn.ToolCalls, call)
	}
	if turn.ToolCalls != nil && known&callsNeedReasoning != 0 && turn.ReasoningContent == nil {
		turn.ReasoningContent = new("")
	}
	if turn.ToolCalls != nil && known&callsNeedSignature != 0 && turn.ToolCalls[0].ExtraContent == nil {
		turn.ToolCalls[0].ExtraContent = &unsigned
	}
	return turn
}

func encodeContent(parts []model.Part) any {
	if !slices.ContainsFunc(parts, func(part model.Part) bool { return part.Image != nil }) {
		var texts []string
		for _, part := range parts {
			if part.Text != "" {
				texts = append(texts, part.Text)
			}
		}
		return strings.Join(texts, "\n\n")
	}
	list := make([]contentPart, len(parts))
	for i, part := range parts {
		list[i] = contentPart{Type: "text", Text: part.Text}
		if part.Image != nil {
			list[i].Type, list[i].Image.URL = "image_url", models.DataURL(part.Image)
		}
	}
	return list
}
