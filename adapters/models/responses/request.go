package responses

import (
	"encoding/json"

	"deputy/adapters/models"
	"deputy/core/model"
)

type responseRequest struct {
	Model     string   `json:"model"`
	Store     bool     `json:"store"`
	Stream    bool     `json:"stream,omitempty"`
	Include   []string `json:"include,omitempty"`
	MaxTokens int      `json:"max_output_tokens,omitempty"`
	Reasoning struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	CacheKey     string `json:"prompt_cache_key,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	Tools        []tool `json:"tools,omitempty"`
	Input        []item `json:"input"`
}

type tool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is sent as false: strict mode makes every argument required.
	Strict bool `json:"strict"`
}

// item is a message, a call, a result or reasoning, in either direction.
type item struct {
	Type   string `json:"type"`
	ID     string `json:"id,omitempty"`
	Status string `json:"status,omitempty"`

	Role    model.Role `json:"role,omitempty"`
	Phase   string     `json:"phase,omitempty"`
	Content []content  `json:"content,omitempty"`

	CallID    string  `json:"call_id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Output    *string `json:"output,omitempty"`

	Summary   json.RawMessage `json:"summary,omitempty"`
	Encrypted string          `json:"encrypted_content,omitempty"`
}

type content struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
	Refusal     string          `json:"refusal,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
}

var emptyList = json.RawMessage("[]")

// outline is what a turn keeps: its reasoning, and in order the type, id and phase of the item behind each part.
type outline []item

func (m *Model) encode(request model.Request, withReasoning bool) responseRequest {
	body := responseRequest{Model: m.endpoint.Model, Stream: request.OnText != nil, MaxTokens: m.endpoint.OutputLimit(request), Instructions: request.System}
	body.Reasoning.Effort = m.endpoint.ReasoningEffort
	if !m.noEncryption.Load() {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if !m.noCacheKey.Load() {
		body.CacheKey = models.CacheKey(request)
	}
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, tool{Type: "function", Name: spec.Name, Description: spec.Description, Parameters: models.Schema(spec)})
	}
	turns := models.History[outline](request, m.origin)
	body.Input = make([]item, 0, len(turns))
	for _, turn := range turns {
		items := encodeTurn(turn.Role, turn.Parts)
		if withReasoning && turn.Kept != nil {
			items = turn.Kept.restore(items)
		}
		body.Input = append(body.Input, items...)
	}
	return body
}

// encodeTurn makes one item of a user's turn, and one for each part of any other.
func encodeTurn(role model.Role, parts []model.Part) (items []item) {
	var said []content
	for _, part := range parts {
		switch {
		case part.Call != nil:
			items = append(items, item{Type: "function_call", CallID: part.Call.ID, Name: part.Call.Name, Arguments: part.Call.Arguments})
		case part.Result != nil:
			items = append(items, item{Type: "function_call_output", CallID: part.Result.CallID, Output: &part.Result.Content})
		case part.Image != nil:
			said = append(said, content{Type: "input_image", ImageURL: models.DataURL(part.Image), Detail: "auto"})
		case role == model.Assistant:
			items = append(items, item{Type: "message", Role: role, Content: []content{{Type: "output_text", Text: part.Text, Annotations: emptyList}}})
		default:
			said = append(said, content{Type: "input_text", Text: part.Text})
		}
	}
	if said != nil {
		items = append(items, item{Type: "message", Role: model.User, Content: said})
	}
	return items
}

// restore gives a turn's items their reasoning and ids back. The server wants reasoning and the item
// after it together or not at all, so a turn that no longer fits its outline goes without both.
func (o outline) restore(items []item) []item {
	restored, rest := make([]item, 0, len(o)), items
	for _, kept := range o {
		if kept.Type != "reasoning" {
			if len(rest) == 0 || rest[0].Type != kept.Type {
				return items
			}
			next := rest[0]
			next.ID, next.Status, next.Phase = kept.ID, kept.Status, kept.Phase
			kept, rest = next, rest[1:]
		}
		restored = append(restored, kept)
	}
	return append(restored, rest...)
}
