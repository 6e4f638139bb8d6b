package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"deputy/core/model"
)

type completionRequest struct {
	Model               string    `json:"model"`
	Messages            []message `json:"messages"`
	Tools               []tool    `json:"tools,omitempty"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string    `json:"reasoning_effort,omitempty"`
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	vendorFields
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
	ReasoningContent *string          `json:"reasoning_content,omitempty"` // DeepSeek
	ReasoningDetails *json.RawMessage `json:"reasoning_details,omitempty"` // OpenRouter
	ExtraContent     *json.RawMessage `json:"extra_content,omitempty"`     // Gemini
}

const api = "openai"

// opaque is a model.Message's Opaque. It goes back only to the API and the model that wrote it.
type opaque struct {
	API   string `json:"api"`
	Model string `json:"model"`
	vendorFields
	// Calls holds each call's extra_content by the call's id.
	Calls map[string]*json.RawMessage `json:"calls,omitempty"`
}

func (m *Model) encode(request model.Request) completionRequest {
	body := completionRequest{
		Model:           m.options.Model,
		Messages:        make([]message, 0, len(request.Messages)+1),
		ReasoningEffort: m.options.ReasoningEffort,
	}
	if len(request.Tools) > 0 && m.toolsWithoutReasoning.Load() {
		body.ReasoningEffort = "none"
	}
	if m.maxCompletionTokens.Load() {
		body.MaxCompletionTokens = m.options.MaxTokens
	} else {
		body.MaxTokens = m.options.MaxTokens
	}
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, tool{"function", function{spec.Name, spec.Description, spec.Schema}})
	}
	if request.System != "" {
		body.Messages = append(body.Messages, message{Role: "system", Content: request.System})
	}
	for _, turn := range request.Messages {
		body.Messages = m.appendTurn(body.Messages, turn)
	}
	return body
}

// appendTurn adds a message for each of a turn's results, and one for the rest of it.
func (m *Model) appendTurn(messages []message, turn model.Message) []message {
	kept := m.kept(turn.Opaque)
	own := message{Role: string(turn.Role), vendorFields: kept.vendorFields}
	var texts []string
	for _, part := range turn.Parts {
		switch {
		case part.Result != nil:
			messages = append(messages, message{Role: "tool", ToolCallID: part.Result.CallID, Content: part.Result.Content})
		case part.Call != nil:
			own.ToolCalls = append(own.ToolCalls, replay(part.Call, kept.Calls[part.Call.ID]))
		default:
			texts = append(texts, part.Text)
		}
	}
	if turn.Role == model.Tool {
		return messages
	}
	own.Content = strings.Join(texts, "\n\n")
	return append(messages, own)
}

func (m *Model) kept(stored json.RawMessage) opaque {
	if len(stored) > 0 {
		var kept opaque
		if json.Unmarshal(stored, &kept) == nil && kept.API == api && kept.Model == m.options.Model {
			return kept
		}
	}
	return opaque{}
}

// replay writes an earlier call. Servers refuse a history that holds a malformed name or arguments,
// even their own model's, which would keep it from ever reading the result and correcting itself.
func replay(call *model.Call, extra *json.RawMessage) toolCall {
	written := toolCall{ID: call.ID, Type: "function", ExtraContent: extra}
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, cmp.Or(call.Name, "_"))
	written.Function.Name = name[:min(len(name), 64)]
	written.Function.Arguments = "{}"
	if strings.HasPrefix(strings.TrimSpace(call.Arguments), "{") && json.Valid([]byte(call.Arguments)) {
		written.Function.Arguments = call.Arguments
	}
	return written
}
