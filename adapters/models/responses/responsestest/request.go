package responsestest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"deputy/adapters/models/modeltest"
)

type body struct {
	Model, Instructions string
	Store               *bool
	Stream              bool
	Include             []string
	MaxTokens           int    `json:"max_output_tokens"`
	CacheKey            string `json:"prompt_cache_key"`
	Reasoning           struct{ Effort string }
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
	Input []item
}

type item struct {
	Type, ID, Status, Role, Phase, Name, Arguments string
	CallID                                         string `json:"call_id"`
	Encrypted                                      string `json:"encrypted_content"`
	Output                                         *string
	Summary                                        []json.RawMessage
	Content                                        []struct {
		Type, Text, Detail string
		Annotations        []json.RawMessage
		ImageURL           string `json:"image_url"`
	}
}

func (f *fake) parse(r *modeltest.Request) error {
	var b body
	decoder := json.NewDecoder(bytes.NewReader(r.Raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&b); err != nil {
		return err
	}
	r.Model, r.MaxTokens, r.Stream, r.ReasoningEffort, r.CacheKey = b.Model, b.MaxTokens, b.Stream, b.Reasoning.Effort, b.CacheKey
	if b.Store == nil || *b.Store {
		return errors.New("'store' must be false")
	}
	for _, tool := range b.Tools {
		if r.AddTool(tool.Name, tool.Description, tool.Parameters); tool.Type != "function" || tool.Strict == nil {
			return errors.New("a tool must be a function, and say whether it is strict")
		}
	}
	if b.Instructions != "" {
		r.Messages = append(r.Messages, modeltest.Message{Role: "system", Content: b.Instructions})
	}
	var thought reasoning
	for i, sent := range b.Input {
		var err error
		if sent.Type == "reasoning" {
			thought, err = f.decrypt(r.Model, sent, b.Input[i+1:])
		} else if stored, ok := f.owed.Load(sent.CallID); ok && sent.Type == "function_call" {
			if owed := stored.(reasoning); owed.model == r.Model && owed != thought {
				err = errors.New("a function_call was provided without its required reasoning item")
			}
		}
		if err := errors.Join(err, addItem(r, sent, thought)); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (f *fake) decrypt(model string, sent item, following []item) (reasoning, error) {
	stored, _ := f.issued.Load(sent.Encrypted)
	thought, _ := stored.(reasoning)
	switch {
	case thought.model != model || thought.id != sent.ID || sent.Summary == nil:
		return thought, errors.New("the encrypted content of a reasoning item could not be verified")
	case len(following) == 0 || following[0].ID != thought.nextID:
		return thought, errors.New("a reasoning item was provided without its required following item")
	}
	return thought, nil
}

// addItem makes one message of the assistant's consecutive items.
func addItem(r *modeltest.Request, sent item, thought reasoning) error {
	role, textType := sent.Role, "input_text"
	if sent.Type == "function_call_output" {
		role = "tool"
	} else if sent.Type != "message" || role == "assistant" {
		role, textType = "assistant", "output_text"
	}
	if n := len(r.Messages); n == 0 || role != "assistant" || r.Messages[n-1].Role != role {
		r.Messages = append(r.Messages, modeltest.Message{Role: role})
	}
	m := &r.Messages[len(r.Messages)-1]
	switch {
	case sent.Type == "reasoning":
		m.ReasoningContent = thought.text
	case sent.Type == "function_call" && len(sent.CallID) <= 64:
		m.AddCall(sent.CallID, sent.Name, sent.Arguments)
	case sent.Type == "function_call_output" && sent.Output != nil:
		m.ToolCallID, m.Content = sent.CallID, *sent.Output
	case sent.Type != "message" || len(sent.Content) == 0:
		return fmt.Errorf("an item of type %q is empty or malformed", sent.Type)
	}
	for _, part := range sent.Content {
		if part.Type == textType && part.Text != "" {
			m.AddText(part.Text)
		} else if part.Type != "input_image" {
			return fmt.Errorf("content of type %q is empty or not allowed for the role %q", part.Type, role)
		} else if err := m.AddImage(part.ImageURL); err != nil {
			return err
		}
	}
	return nil
}
