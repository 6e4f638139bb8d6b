// Package model is the contract between the gateway and a language model's API.
package model

import (
	"context"
	"encoding/json"
	"time"
)

// Model answers requests. It is safe for concurrent use and tries once: the run retries.
type Model interface {
	// Complete returns an *Error, or the context's error when ctx ended.
	Complete(ctx context.Context, request Request) (Response, error)
}

// Transcriber turns speech into text. It fails as a Model does.
type Transcriber interface {
	Transcribe(ctx context.Context, name string, audio []byte) (string, error)
}

// Role says whose turn a message is.
type Role string

// A Tool message holds one Result for each Call of the Assistant message before it.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one turn. Its JSON form is stored.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
	// Opaque is what the provider wants back with this turn, such as reasoning and signatures.
	// Only the adapter that wrote it reads it.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Part is a piece of a message. It is one of Text, Call, Result and Image.
type Part struct {
	Text   string  `json:"text,omitempty"`
	Call   *Call   `json:"call,omitempty"`
	Result *Result `json:"result,omitempty"`
	Image  *Image  `json:"image,omitempty"`
	// Handle is where the gateway keeps the whole of a long Text. Adapters ignore it.
	Handle int64 `json:"handle,omitempty"`
}

// Image is a JPEG, PNG, GIF or WebP picture in a User message.
type Image struct {
	MediaType string `json:"media_type"`
	// Handle is where the gateway keeps Data, which is set in every request and not stored with the message.
	Handle int64  `json:"handle"`
	Data   []byte `json:"-"`
}

// Call is the model's wish to use a tool.
type Call struct {
	// ID is never empty, and unique within its message.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is as the model wrote it, and need not be valid JSON.
	Arguments string `json:"arguments"`
}

// Result answers a Call.
type Result struct {
	CallID  string `json:"call_id"`
	Content string `json:"content"`
	Failed  bool   `json:"failed,omitempty"`
}

// ToolSpec offers a tool. Name holds at most 64 letters, digits, "_" and "-".
type ToolSpec struct {
	Name        string
	Description string
	Schema      json.RawMessage
}

// Request is all that the model is told.
type Request struct {
	System   string
	Tools    []ToolSpec
	Messages []Message
	// Stable counts the first messages, which the conversation's next request will start with too.
	Stable int
	// CacheKey is the same for requests that share a prefix. It may be empty.
	CacheKey string
	// MaxOutput bounds the turn's tokens in place of the model's own setting, unless it is zero.
	MaxOutput int64
	// OnText, if set, is given all of the turn's text so far as it streams in. It does not block.
	OnText func(soFar string)
}

// Usage counts tokens. Input includes Cached.
type Usage struct {
	Input  int64
	Cached int64
	Output int64
}

// Response is the model's turn.
type Response struct {
	Message Message
	Usage   Usage
	// Truncated is set when the output limit cut the turn short.
	Truncated bool
}

// Failure is a kind of Error.
type Failure string

// Only Unavailable is worth another try as it is.
const (
	// Unavailable covers time-outs, lost connections, rate limits, server errors and broken answers.
	Unavailable Failure = "unavailable"
	// Unauthorized covers a wrong key and an exhausted account.
	Unauthorized Failure = "unauthorized"
	// Overflow means that the request is larger than the model's context.
	Overflow Failure = "overflow"
	// Rejected covers any other refusal, such as an unknown model.
	Rejected Failure = "rejected"
)

// Error is a failed request. Detail is short and never holds the key.
type Error struct {
	Failure    Failure
	Detail     string
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "model " + string(e.Failure) + ": " + e.Detail }

// Text returns a message that holds only text.
func Text(role Role, text string) Message { return Message{Role: role, Parts: []Part{{Text: text}}} }
