package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"

	"deputy/adapters/models"
	"deputy/core/model"
)

type messagesRequest struct {
	Model        string `json:"model"`
	MaxTokens    int    `json:"max_tokens"`
	Stream       bool   `json:"stream,omitempty"`
	Thinking     kind   `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
	ToolChoice kind      `json:"tool_choice,omitzero"`
	Tools      []tool    `json:"tools,omitempty"`
	System     []block   `json:"system,omitempty"`
	Messages   []message `json:"messages"`
}

type kind struct {
	Type string `json:"type"`
}

var cached = kind{"ephemeral"}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
	Cache       kind            `json:"cache_control,omitzero"`
}

type message struct {
	Role    model.Role `json:"role"`
	Content []block    `json:"content"`
}

// block is a piece of content, in either direction.
type block struct {
	Type   string  `json:"type"`
	Text   string  `json:"text,omitempty"`
	Source *source `json:"source,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   []block `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`

	// Thinking is a pointer because it goes back even when it is empty.
	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	Cache kind `json:"cache_control,omitzero"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// encode also returns the prefix that the answer's thinking will be bound to.
func (m *Model) encode(request model.Request, withThinking bool) (messagesRequest, *prefix) {
	body := messagesRequest{Model: m.endpoint.Model, MaxTokens: cmp.Or(m.endpoint.OutputLimit(request), defaultMaxTokens), Stream: request.OnText != nil}
	switch effort := m.endpoint.ReasoningEffort; effort {
	case "none":
		body.Thinking = kind{"disabled"}
	case "minimal":
		body.OutputConfig.Effort = "low"
	default:
		body.OutputConfig.Effort = effort
	}
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, tool{Name: spec.Name, Description: spec.Description, Schema: models.Schema(spec)})
	}
	if body.Tools == nil && slices.ContainsFunc(request.Messages, func(m model.Message) bool { return m.Role == model.Tool }) {
		// Some servers take a history with calls only from a request that defines a tool.
		body.Tools, body.ToolChoice = []tool{{Name: "none", Schema: models.Schema(model.ToolSpec{})}}, kind{"none"}
	}
	if !models.Blank(request.System) {
		body.System = []block{{Type: "text", Text: request.System, Cache: cached}}
	} else if body.Tools != nil {
		body.Tools[len(body.Tools)-1].Cache = cached
	}

	before := newPrefix(request.System, body.Tools)
	turns := models.History[thinking](request, m.origin)
	body.Messages = make([]message, len(turns))
	for i, turn := range turns {
		content := make([]block, len(turn.Parts))
		for j, part := range turn.Parts {
			content[j] = encodePart(part)
		}
		if turn.Stable || i == len(turns)-1 {
			content[len(content)-1].Cache = cached
		}
		before.add(turn.Role, turn.Parts)
		if withThinking && turn.Kept != nil {
			content = before.restore(*turn.Kept, content)
		}
		if turn.Role == model.Tool {
			turn.Role = model.User
		}
		body.Messages[i] = message{turn.Role, content}
	}
	return body, before
}

func encodePart(part model.Part) block {
	switch {
	case part.Call != nil:
		return block{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: json.RawMessage(part.Call.Arguments)}
	case part.Result != nil:
		text := part.Result.Content
		if models.Blank(text) {
			text = models.Nothing
		}
		return block{Type: "tool_result", ToolUseID: part.Result.CallID, IsError: part.Result.Failed, Content: []block{{Type: "text", Text: text}}}
	case part.Image != nil:
		return block{Type: "image", Source: &source{"base64", part.Image.MediaType, part.Image.Data}}
	}
	return block{Type: "text", Text: part.Text}
}
