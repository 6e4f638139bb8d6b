package anthropictest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"deputy/adapters/models/modeltest"
)

type body struct {
	Model        string
	MaxTokens    int `json:"max_tokens"`
	Stream       bool
	Thinking     struct{ Type string }
	ToolChoice   struct{ Type string }   `json:"tool_choice"`
	OutputConfig struct{ Effort string } `json:"output_config"`
	System       []block
	Tools        []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
		Cache             marker          `json:"cache_control"`
	}
	Messages []message
}

type message struct {
	Role    string
	Content []block
}

type block struct {
	Type, Text, ID, Name, Signature string
	Thinking                        *string
	Input                           json.RawMessage
	ToolUseID                       string `json:"tool_use_id"`
	IsError                         bool   `json:"is_error"`
	Content                         []block
	Source                          struct {
		Type, Data string
		MediaType  string `json:"media_type"`
	}
	Caller struct{ Type string }
	Cache  marker `json:"cache_control"`
}

// marker is a cache marker. It leaves no trace in a prefix.
type marker struct{ Type string }

func (marker) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// chain extends the digest of a prefix.
func chain(prefix string, values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(modeltest.JSON("%s%s", prefix, values)))
}

var callID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// parse returns the digest of all that the request shows the model.
func (f *fake) parse(r *modeltest.Request) (prefix string, err error) {
	var b body
	decoder := json.NewDecoder(bytes.NewReader(r.Raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&b); err != nil {
		return "", err
	}
	r.Model, r.MaxTokens, r.Stream, r.ReasoningEffort = b.Model, b.MaxTokens, b.Stream, b.OutputConfig.Effort
	for _, tool := range b.Tools {
		if r.AddTool(tool.Name, tool.Description, tool.Schema); tool.Schema == nil {
			return "", errors.New("tools: input_schema is required")
		}
	}
	switch last := len(b.Messages) - 1; {
	case r.Header.Get("Anthropic-Version") == "" || b.MaxTokens < 1:
		return "", errors.New("anthropic-version and max_tokens are required")
	case last < 0 || b.Messages[0].Role != "user" || b.Messages[last].Role != "user":
		return "", errors.New("messages must start and end with the user's")
	case !slices.Contains([]string{"", "low", "medium", "high", "xhigh", "max"}, r.ReasoningEffort):
		return "", errors.New("output_config.effort is not valid")
	case bytes.Count(r.Raw, []byte(`"cache_control":{`)) > 4:
		return "", errors.New("at most 4 blocks may have cache_control")
	}
	if b.System != nil {
		if err := addMessage(r, message{"system", b.System}); err != nil {
			return "", fmt.Errorf("system: %w", err)
		}
	}
	prefix = chain("", b.Model, b.System, b.Tools)
	used := map[string]bool{}
	for i, m := range b.Messages {
		if err := errors.Join(addMessage(r, m), f.checkThinking(prefix, m)); err != nil {
			return "", fmt.Errorf("messages.%d: %w", i, err)
		}
		for _, call := range m.Content {
			if call.Type != "tool_use" {
				continue
			} else if used[call.ID] || !callID.MatchString(call.ID) || !bytes.HasPrefix(call.Input, []byte("{")) || b.Tools == nil {
				return "", fmt.Errorf("messages.%d: tool_use needs a unique id that matches %s, an object as input, and tools", i, callID)
			}
			used[call.ID] = true
		}
		prefix = chain(prefix, m)
	}
	return prefix, nil
}

// addMessage adds a message for each result, and one for the rest.
func addMessage(r *modeltest.Request, sent message) error {
	if len(sent.Content) == 0 {
		return errors.New("content must not be empty")
	}
	for i, b := range sent.Content {
		if b.Type == "tool_result" {
			if sent.Role != "user" || i > 0 && sent.Content[i-1].Type != b.Type {
				return errors.New("results must lead a user message")
			}
			r.Messages = append(r.Messages, modeltest.Message{Role: "tool", ToolCallID: b.ToolUseID})
		} else if i == 0 || sent.Content[i-1].Type == "tool_result" {
			r.Messages = append(r.Messages, modeltest.Message{Role: sent.Role})
		}
		m := &r.Messages[len(r.Messages)-1]
		if err := addBlock(m, b); err != nil {
			return err
		}
		m.Cached = b.Cache.Type == "ephemeral"
	}
	return nil
}

func addBlock(m *modeltest.Message, b block) error {
	switch {
	case b.Type == "text" && strings.TrimSpace(b.Text) != "":
		m.AddText(b.Text)
	case b.Type == "image":
		return m.AddImage("data:" + b.Source.MediaType + ";" + b.Source.Type + "," + b.Source.Data)
	case b.Type == "tool_use":
		m.AddCall(b.ID, b.Name, string(b.Input))
	case b.Type == "tool_result" && (len(b.Content) > 0 || !b.IsError):
		for _, inner := range b.Content {
			if err := addBlock(m, inner); err != nil {
				return err
			}
		}
	case b.Type == "thinking" && b.Thinking != nil && b.Cache == marker{}:
		m.ReasoningContent += *b.Thinking
	default:
		return fmt.Errorf("a block of type %q is empty or malformed", b.Type)
	}
	return nil
}

func (f *fake) checkThinking(prefix string, m message) error {
	thought, text := false, ""
	for i, b := range m.Content {
		text += b.Text
		if b.Thinking != nil {
			if thought = true; b.Signature != chain(prefix, *b.Thinking) {
				return errors.New("invalid `signature` in `thinking` block: the block is bound to a different conversation")
			} else if i == len(m.Content)-1 {
				return errors.New("the final block of a message cannot be `thinking`")
			}
		} else if owed, _ := f.owed.Load(b.ID); owed == prefix+text && !thought {
			return errors.New("the `thinking` block before a tool_use must be passed back")
		}
	}
	return nil
}
