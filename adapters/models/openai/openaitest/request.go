package openaitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"deputy/adapters/models/modeltest"
)

type message struct {
	Role       string
	Content    content
	ToolCalls  []ToolCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`
	Reasoning  *string    `json:"reasoning_content"`
}

// content is a string or a list of parts.
type content []part

type part struct {
	Type, Text string
	Image      struct{ URL string } `json:"image_url"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (f *fake) parse(r *Request) error {
	var body struct {
		Model               string
		Messages            []message
		Tools               []Tool
		Stream              bool
		StreamOptions       *struct{} `json:"stream_options"`
		MaxTokens           int       `json:"max_tokens"`
		MaxCompletionTokens int       `json:"max_completion_tokens"`
		ReasoningEffort     string    `json:"reasoning_effort"`
		CacheKey            string    `json:"prompt_cache_key"`
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	r.Model, r.Tools, r.Stream, r.CacheKey = body.Model, body.Tools, body.Stream, body.CacheKey
	r.MaxTokens, r.MaxCompletionTokens, r.ReasoningEffort = body.MaxTokens, body.MaxCompletionTokens, body.ReasoningEffort
	for i, sent := range body.Messages {
		if err := errors.Join(addMessage(r, sent), f.checkCalls(r.Model, sent)); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	switch {
	case body.StreamOptions != nil && !r.Stream:
		return errors.New("'stream_options' is only allowed when 'stream' is enabled")
	case strings.HasPrefix(r.Model, "gemini") && r.CacheKey != "":
		return errors.New(`unknown name "prompt_cache_key": cannot find field`)
	case strings.HasPrefix(r.Model, "gpt-5") && r.MaxTokens > 0:
		return errors.New("'max_tokens' is not supported with this model; use 'max_completion_tokens' instead")
	case strings.HasPrefix(r.Model, "gpt-5.6") && len(r.Tools) > 0 && r.ReasoningEffort != "none":
		return errors.New("function tools are not supported with this model unless reasoning_effort is 'none'")
	}
	return nil
}

func addMessage(r *Request, sent message) error {
	m := Message{Role: sent.Role, ToolCalls: sent.ToolCalls, ToolCallID: sent.ToolCallID}
	if sent.Reasoning != nil {
		m.ReasoningContent = *sent.Reasoning
	}
	for _, part := range sent.Content {
		if part.Type == "text" {
			m.AddText(part.Text)
		} else if err := m.AddImage(part.Image.URL); err != nil {
			return err
		}
	}
	r.Messages = append(r.Messages, m)
	if m.Role == "assistant" && m.Content == "" && m.ToolCalls == nil {
		return errors.New("an assistant message needs content or tool calls")
	}
	return nil
}

func (f *fake) checkCalls(model string, sent message) error {
	for i, call := range sent.ToolCalls {
		stored, _ := f.owed.Load([2]string{model, call.ID})
		owed, _ := stored.(Reply)
		signature := call.ExtraContent.Google.ThoughtSignature
		switch {
		case len(call.ID) > 40:
			return errors.New("a tool call's id is longer than 40 characters")
		case sent.Reasoning == nil && (owed.Reasoning != "" || strings.HasPrefix(model, "deepseek")),
			owed.Reasoning != "" && *sent.Reasoning != owed.Reasoning:
			return errors.New("the reasoning_content of a turn with tool calls must be passed back")
		case owed.Signature != "" && signature != owed.Signature, i == 0 && signature == "" && strings.HasPrefix(model, "gemini"):
			return errors.New("a tool call is missing its thought_signature")
		}
	}
	return nil
}

var audioFormats = []string{".flac", ".m4a", ".mp3", ".mp4", ".mpeg", ".mpga", ".ogg", ".wav", ".webm"}

func parseAudio(r *Request) error {
	form := &http.Request{Method: http.MethodPost, Header: r.Header, Body: io.NopCloser(bytes.NewReader(r.Raw))}
	file, header, err := form.FormFile("file")
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	r.Model, r.Audio = form.FormValue("model"), &modeltest.Audio{Name: header.Filename, Data: data}
	if len(data) == 0 || !slices.Contains(audioFormats, path.Ext(header.Filename)) {
		return fmt.Errorf("invalid file format; supported formats: %s", audioFormats)
	}
	return err
}
