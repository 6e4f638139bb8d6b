package modeltest

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
)

// Request is what the model was sent. Whatever the API, it has the shape of Chat Completions.
type Request struct {
	Raw    []byte
	Header http.Header
	// Refused says why the server turned the request down without running the script, if it did.
	Refused string

	Model               string
	Messages            []Message
	Tools               []Tool
	MaxTokens           int
	MaxCompletionTokens int
	ReasoningEffort     string
	Stream              bool
	CacheKey            string
	// Audio is set, in place of messages, in a request for a transcript. The Reply's Text is the transcript.
	Audio *Audio
}

// Message has the Role "system", "user", "assistant" or "tool".
type Message struct {
	Role string
	// Content is the message's texts, with a blank line between them.
	Content    string
	Images     []Image
	ToolCalls  []ToolCall
	ToolCallID string
	// ReasoningContent is the reasoning that came back with the turn, in whatever form the API has for it.
	ReasoningContent string
	// Cached is set when the message ends at a cache marker.
	Cached bool
}

// Image is a picture in a user message.
type Image struct {
	MediaType string
	Data      []byte
}

// Audio is a recording.
type Audio struct {
	Name string
	Data []byte
}

// ToolCall is a call in an assistant message.
type ToolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	ExtraContent struct {
		Google struct {
			ThoughtSignature string `json:"thought_signature"`
		} `json:"google"`
	} `json:"extra_content,omitzero"`
}

// Tool is a tool on offer.
type Tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

// AddText appends a text to a message's content.
func (m *Message) AddText(text string) {
	if m.Content != "" {
		m.Content += "\n\n"
	}
	m.Content += text
}

// AddImage appends an image that is given as a data URL.
func (m *Message) AddImage(url string) error {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 || m.Role != "user" || !slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, mediaType) {
		return errors.New("an image must be a user's, and a JPEG, PNG, GIF or WebP in base64")
	}
	m.Images = append(m.Images, Image{mediaType, data})
	return nil
}

// AddCall appends a call.
func (m *Message) AddCall(id, name, arguments string) {
	call := ToolCall{ID: id, Type: "function"}
	call.Function.Name, call.Function.Arguments = name, arguments
	m.ToolCalls = append(m.ToolCalls, call)
}

// AddTool appends a tool on offer.
func (r *Request) AddTool(name, description string, schema json.RawMessage) {
	tool := Tool{Type: "function"}
	tool.Function.Name, tool.Function.Description, tool.Function.Parameters = name, description, schema
	r.Tools = append(r.Tools, tool)
}

// Images returns the images of all messages, in order.
func (r Request) Images() []Image {
	var images []Image
	for _, message := range r.Messages {
		images = append(images, message.Images...)
	}
	return images
}

// Tokens is the request's size: a token for every four bytes, but 256 for an image of any size.
func (r Request) Tokens() int {
	size := len(r.Raw)
	for _, image := range r.Images() {
		size += 4*256 - base64.StdEncoding.EncodedLen(len(image.Data))
	}
	return (size + 3) / 4
}

// System returns the system prompt, if there is one.
func (r Request) System() string {
	if len(r.Messages) == 0 || r.Messages[0].Role != "system" {
		return ""
	}
	return r.Messages[0].Content
}

// LastUser returns the text of the last user message.
func (r Request) LastUser() string {
	for i := len(r.Messages) - 1; i >= 0; i-- {
		if r.Messages[i].Role == "user" {
			return r.Messages[i].Content
		}
	}
	return ""
}

// Results returns the contents of the tool messages that end the request, in order.
func (r Request) Results() []string {
	first := len(r.Messages)
	for first > 0 && r.Messages[first-1].Role == "tool" {
		first--
	}
	var results []string
	for _, message := range r.Messages[first:] {
		results = append(results, message.Content)
	}
	return results
}

// ToolNames returns the names of the tools on offer, in order.
func (r Request) ToolNames() []string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Function.Name)
	}
	return names
}
