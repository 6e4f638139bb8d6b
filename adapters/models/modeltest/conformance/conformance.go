// Package conformance is the suite that every model adapter passes against its fake,
// and the helpers for an adapter's own tests.
package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"deputy/adapters/models"
	"deputy/adapters/models/modeltest"
	"deputy/core/model"
)

// Key is the API key in tests.
const Key = "sk-very-secret-key"

// Subject is an adapter and its fake.
type Subject struct {
	New       func(models.Options) (model.Model, error)
	NewServer func(modeltest.Script) *modeltest.Server
}

// Run runs the suite, with and without streaming.
func Run(t *testing.T, s Subject) {
	for name, test := range map[string]func(*testing.T, Subject, func(string)){
		"a turn":                   turn,
		"calls and reasoning":      callsAndReasoning,
		"a changed past":           changedPast,
		"foreign history":          foreignHistory,
		"images":                   images,
		"what the service refuses": refusals,
		"failures":                 failures,
		"a cut answer":             cutAnswer,
		"time-out and cancel":      timeOutAndCancel,
	} {
		t.Run(name+"/whole", func(t *testing.T) { test(t, s, nil) })
		t.Run(name+"/streamed", func(t *testing.T) { test(t, s, func(string) {}) })
	}
	for name, test := range map[string]func(*testing.T, Subject){
		"text shows early":       textShowsEarly,
		"only the given key":     onlyTheGivenKey,
		"no redirects":           noRedirects,
		"proxy":                  proxy,
		"connections are reused": connectionsAreReused,
		"bad options":            badOptions,
	} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// Connect makes a model, named "m" unless the options say otherwise.
func (s Subject) Connect(t testing.TB, options models.Options) model.Model {
	t.Helper()
	if options.Model == "" {
		options.Model = "m"
	}
	m, err := s.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Serve starts the fake and connects to it. It answers a user with reply, and results with their contents.
func (s Subject) Serve(t testing.TB, reply modeltest.Reply) (*modeltest.Server, model.Model) {
	server := s.NewServer(func(_ context.Context, r modeltest.Request) modeltest.Reply {
		if results := r.Results(); results != nil {
			return modeltest.Reply{Text: strings.Join(results, "+"), Reasoning: reply.Reasoning}
		}
		return reply
	})
	t.Cleanup(server.Close)
	return server, s.Connect(t, models.Options{BaseURL: server.URL(), APIKey: Key})
}

// Handle connects to a server that is not the fake.
func (s Subject) Handle(t testing.TB, handler http.HandlerFunc) model.Model {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return s.Connect(t, models.Options{BaseURL: server.URL, APIKey: Key})
}

// Canned connects to a server with one answer.
func (s Subject) Canned(t testing.TB, status int, body string) model.Model {
	return s.Handle(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// Streamed connects to a server with one stream, and returns the body of the latest request too.
func (s Subject) Streamed(t testing.TB, events ...string) (model.Model, func() string) {
	bodies := make(chan string, 100)
	m := s.Handle(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			fmt.Fprintf(w, ": keep-alive\r\n\r\ndata: %s\r\n\r\n", event)
		}
	})
	return m, func() (body string) {
		for len(bodies) > 0 {
			body = <-bodies
		}
		return body
	}
}

// Question is a first request, with one tool. It streams if onText is set.
func Question(onText func(string)) model.Request {
	schema := json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)
	return model.Request{
		System: "Be brief.", Tools: []model.ToolSpec{{Name: "files_read", Description: "Read a file.", Schema: schema}},
		Messages: []model.Message{{Role: model.User, Parts: []model.Part{{Text: "Read a"}, {Text: "and b"}}}},
		OnText:   onText,
	}
}

// Continue adds a turn, which has been through storage, and then its results r0, r1… or a user's message.
func Continue(t testing.TB, request model.Request, turn model.Message) model.Request {
	stored, _ := json.Marshal(turn)
	var loaded model.Message
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	next := model.Message{Role: model.Tool}
	for _, part := range loaded.Parts {
		if part.Call != nil {
			next.Parts = append(next.Parts, model.Part{Result: &model.Result{CallID: part.Call.ID, Content: fmt.Sprint("r", len(next.Parts))}})
		}
	}
	if next.Parts == nil {
		next = model.Text(model.User, "Go on.")
	}
	request.Messages = append(request.Messages[:len(request.Messages):len(request.Messages)], loaded, next)
	return request
}

// Complete expects an answer.
func Complete(t testing.TB, m model.Model, request model.Request) model.Response {
	t.Helper()
	response, err := m.Complete(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

// Fails expects a failure with a short, safe detail that holds the given text.
func Fails(t testing.TB, m model.Model, request model.Request, want model.Failure, detail string) model.Error {
	t.Helper()
	_, err := m.Complete(t.Context(), request)
	failed, ok := errors.AsType[*model.Error](err)
	if !ok || failed.Failure != want || !strings.Contains(failed.Detail, detail) {
		t.Fatalf("got %v, want %s with %q", err, want, detail)
	}
	if len(failed.Detail) > 310 || strings.Contains(failed.Detail, Key[:8]) || strings.ContainsAny(failed.Detail, "\n\x1b") {
		t.Errorf("the detail is not one short line without the key: %q", failed.Detail)
	}
	return *failed
}

// Parts writes a turn's parts as JSON, for comparing.
func Parts(response model.Response) string {
	data, _ := json.Marshal(response.Message.Parts)
	return string(data)
}

// Last returns the latest request.
func Last(server *modeltest.Server) modeltest.Request {
	requests := server.Requests()
	return requests[len(requests)-1]
}

// Benchmark measures a streamed answer to 40 messages and 10 tools, the fake's work included.
func Benchmark(b *testing.B, s Subject) {
	server, m := s.Serve(b, modeltest.Reply{Text: "Some words."})
	server.DiscardRequests()
	request := Question(func(string) {})
	request.System = strings.Repeat("Be brief. ", 150)
	for i := range 9 {
		request.Tools = append(request.Tools, request.Tools[0])
		request.Tools[i+1].Name += fmt.Sprint(i)
	}
	for i := range 40 {
		request.Messages = append(request.Messages, model.Text([]model.Role{model.Assistant, model.User}[i%2], strings.Repeat("Some words. ", 20)))
	}
	b.ReportAllocs()
	for b.Loop() {
		Complete(b, m, request)
	}
}
