// Package modeltest is what the fake model servers share: scripts, requests, and the checks of every API.
// The servers themselves come from openaitest, anthropictest and responsestest.
package modeltest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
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

// Script answers a valid request. It runs concurrently, once for each request;
// its context ends when the client leaves or the server closes.
type Script = func(ctx context.Context, r Request) Reply

// Reply is the model's turn, or with Status a failure.
type Reply struct {
	Text  string
	Calls []Call
	// Truncated ends the turn as the output limit does.
	Truncated bool
	// Reasoning is sent in the API's own form, and on Chat Completions Signature as Gemini's thought
	// signature on the first call. A later request that repeats the calls without them is refused.
	Reasoning, Signature string
	// CachedTokens is how many of the request's tokens are reported as read from the cache.
	CachedTokens int

	// Hold, if set, keeps the answer open after Text until it is closed. Rest is the text that follows.
	Hold <-chan struct{}
	Rest string
	// Cut ends the answer after Text and Hold, cleanly but unfinished.
	Cut bool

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

// Tokens is the size of the turn, at four bytes each.
func (r Reply) Tokens() int {
	size := len(r.Text) + len(r.Rest) + len(r.Reasoning)
	for _, call := range r.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	return (size + 3) / 4
}

// Protocol is one API's wire format.
type Protocol struct {
	// Base ends the base URL, and Routes are by the path after it.
	Base   string
	Routes map[string]Route
	// Overflow is the refusal of a request that is larger than the window.
	Overflow Reply
}

// Route serves one path.
type Route struct {
	// Parse fills in a request from its Raw and Header, and refuses what is wrong in this API alone.
	Parse  func(*Request) error
	Answer func(*Writer, Request, Reply)
}

// Server answers each valid request with its script, and refuses the others.
type Server struct {
	http     *httptest.Server
	stop     context.CancelFunc
	protocol Protocol
	script   Script
	window   atomic.Int64
	discard  atomic.Bool

	mu       sync.Mutex
	requests []Request
}

// NewServer starts a server on loopback.
func NewServer(protocol Protocol, script Script) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{protocol: protocol, script: script, stop: stop}
	mux := http.NewServeMux()
	for path, route := range protocol.Routes {
		mux.HandleFunc("POST "+protocol.Base+path, func(w http.ResponseWriter, r *http.Request) { s.serve(route, w, r) })
	}
	s.http = httptest.NewUnstartedServer(mux)
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
	return s
}

// URL is the base URL.
func (s *Server) URL() string { return s.http.URL + s.protocol.Base }

// SetWindow has larger requests refused as the real service does; see Request.Tokens. Zero means no limit.
func (s *Server) SetWindow(tokens int) { s.window.Store(int64(tokens)) }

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

func (s *Server) serve(route Route, w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, 1<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return
	}
	request := Request{Raw: body.Bytes(), Header: r.Header}
	var reply Reply
	if err := route.Parse(&request); err != nil {
		reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
	} else if err := check(request); err != nil {
		reply = Reply{Status: http.StatusBadRequest, Text: err.Error()}
	} else if window := int(s.window.Load()); window > 0 && request.Audio == nil && request.Tokens() > window {
		reply = s.protocol.Overflow
		reply.Text += fmt.Sprintf(": %d tokens > %d maximum", request.Tokens(), window)
	}
	request.Refused = reply.Text
	if !s.discard.Load() {
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()
	}
	if reply.Status == 0 {
		reply = s.script(r.Context(), request)
	}
	w.Header().Set("Content-Type", "application/json")
	if reply.Status != 0 {
		fail(w, reply)
		return
	}
	reply.Calls = slices.Clone(reply.Calls)
	for i, call := range reply.Calls {
		reply.Calls[i] = Call{call.Name, cmp.Or(call.Arguments, "{}"), cmp.Or(call.ID, "call_"+rand.Text())}
	}
	route.Answer(&Writer{http: w, gone: r.Context().Done(), reply: reply}, request, reply)
}

func fail(w http.ResponseWriter, reply Reply) {
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(reply.RetryAfter.Seconds()))))
		w.Header().Set("Retry-After-Ms", strconv.FormatInt(reply.RetryAfter.Milliseconds(), 10))
	}
	w.WriteHeader(reply.Status)
	_, _ = w.Write(JSON(`{"type":"error","error":{"message":%s,"code":%s}}`, cmp.Or(reply.Text, http.StatusText(reply.Status)), reply.Code))
}
