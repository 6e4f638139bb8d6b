// Package openaitest is a scripted Chat Completions server on loopback, as strict as the real ones.
package openaitest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Reply is the model's turn, or with Status a failure.
type Reply struct {
	Text  string
	Calls []Call
	// Truncated ends the turn as the output limit does.
	Truncated bool
	// Reasoning is sent as DeepSeek's reasoning_content, and Signature as Gemini's thought signature
	// on the first call. A later request that repeats the calls without them is refused.
	Reasoning, Signature string

	// Status is an HTTP status of 400 or more. Code is the error's code, and Text its message.
	Status     int
	Code       string
	RetryAfter time.Duration
}

// Call is a tool call. In a Reply, an empty ID is filled in, and empty Arguments are "{}".
type Call struct {
	Name      string
	Arguments string
	ID        string
}

// Server answers each valid request with its script, and refuses the others.
type Server struct {
	http   *httptest.Server
	stop   context.CancelFunc
	script func(context.Context, Request) Reply
	// owed holds, by call id, the Reply whose reasoning must come back with that call.
	owed    sync.Map
	discard atomic.Bool

	mu       sync.Mutex
	requests []Request
}

// NewServer starts a server. The script runs concurrently, once for each request;
// its context ends when the client leaves or the server closes.
func NewServer(script func(ctx context.Context, r Request) Reply) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{script: script, stop: stop}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	s.http = httptest.NewUnstartedServer(mux)
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
	return s
}

// URL is the base URL, which ends in /v1.
func (s *Server) URL() string { return s.http.URL + "/v1" }

// Requests returns every request so far, oldest first, the refused ones too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// DiscardRequests keeps later requests out of Requests, so that a long run needs no more memory.
func (s *Server) DiscardRequests() { s.discard.Store(true) }

// Close ends the scripts that are running and waits for them.
func (s *Server) Close() {
	s.stop()
	s.http.Close()
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, 1<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	request := Request{Raw: body.Bytes(), Header: r.Header}
	err := json.Unmarshal(request.Raw, &request)
	if err == nil {
		err = s.check(request)
	}
	if err != nil {
		request.Refused = err.Error()
	}
	if !s.discard.Load() {
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
	}
	reply := Reply{Status: http.StatusBadRequest, Text: request.Refused}
	if err == nil {
		reply = s.script(r.Context(), request)
	}
	w.Header().Set("Content-Type", "application/json")
	if reply.Status != 0 {
		fail(w, reply)
		return
	}
	_ = json.NewEncoder(w).Encode(s.completion(request, reply)) // The client may have left.
}

func fail(w http.ResponseWriter, reply Reply) {
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(reply.RetryAfter.Seconds()))))
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(reply.RetryAfter.Milliseconds(), 10))
	}
	w.WriteHeader(reply.Status)
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"error": {
		"message": cmp.Or(reply.Text, http.StatusText(reply.Status)),
		"code":    reply.Code,
	}})
}

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   usage    `json:"usage"`
}

type choice struct {
	Index        int     `json:"index"`
	Message      Message `json:"message"`
	FinishReason string  `json:"finish_reason"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// completion counts a token for every four bytes.
func (s *Server) completion(request Request, reply Reply) completion {
	turn := choice{Message: Message{Role: "assistant", Content: reply.Text, ReasoningContent: reply.Reasoning}, FinishReason: "stop"}
	written := len(reply.Text) + len(reply.Reasoning)
	for i, call := range reply.Calls {
		made := ToolCall{ID: cmp.Or(call.ID, "call_"+rand.Text()), Type: "function"}
		made.Function.Name, made.Function.Arguments = call.Name, cmp.Or(call.Arguments, "{}")
		if i == 0 && reply.Reasoning+reply.Signature != "" {
			made.ExtraContent.Google.ThoughtSignature = reply.Signature
			s.owed.Store(made.ID, reply)
		}
		turn.Message.ToolCalls, turn.FinishReason = append(turn.Message.ToolCalls, made), "tool_calls"
		written += len(call.Name) + len(call.Arguments)
	}
	if reply.Truncated {
		turn.FinishReason = "length"
	}
	in, out := (len(request.Raw)+3)/4, (written+3)/4
	return completion{"chatcmpl-" + rand.Text(), "chat.completion", time.Now().Unix(), request.Model, []choice{turn}, usage{in, out, in + out}}
}
