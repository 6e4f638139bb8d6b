package openai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/model"
)

const key = "sk-very-secret-key"

var readTool = model.ToolSpec{
	Name: "files_read", Description: "Read a file.",
	Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
}

func connect(t testing.TB, options Options) *Model {
	t.Helper()
	m, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// scripted answers a user with reply, and results with their contents.
func scripted(t testing.TB, reply openaitest.Reply) *openaitest.Server {
	server := openaitest.NewServer(func(_ context.Context, r openaitest.Request) openaitest.Reply {
		if results := r.Results(); results != nil {
			return openaitest.Reply{Text: strings.Join(results, "+")}
		}
		return reply
	})
	t.Cleanup(server.Close)
	return server
}

func served(t *testing.T, handler http.HandlerFunc) *Model {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, Options{BaseURL: server.URL, Model: "m", APIKey: key})
}

func canned(t *testing.T, status int, body string) *Model {
	return served(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func question() model.Request {
	return model.Request{
		System: "Be brief.", Tools: []model.ToolSpec{readTool},
		Messages: []model.Message{{Role: model.User, Parts: []model.Part{{Text: "Read a"}, {Text: "and b"}}}},
	}
}

// answered continues question with a turn, which has been through storage, and its results.
func answered(t *testing.T, turn model.Message) model.Request {
	stored, _ := json.Marshal(turn)
	var loaded model.Message
	if err := json.Unmarshal(stored, &loaded); err != nil {
		t.Fatal(err)
	}
	results := model.Message{Role: model.Tool}
	for _, part := range loaded.Parts {
		if part.Call != nil {
			results.Parts = append(results.Parts, model.Part{Result: &model.Result{CallID: part.Call.ID, Content: fmt.Sprint("r", len(results.Parts))}})
		}
	}
	request := question()
	request.Messages = append(request.Messages, loaded, results)
	return request
}

func complete(t testing.TB, m *Model, request model.Request) model.Response {
	t.Helper()
	response, err := m.Complete(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func fails(t *testing.T, m *Model, request model.Request, want model.Failure, detail string) model.Error {
	t.Helper()
	_, err := m.Complete(t.Context(), request)
	failed, ok := errors.AsType[*model.Error](err)
	if !ok || failed.Failure != want || !strings.Contains(failed.Detail, detail) {
		t.Fatalf("got %v, want %s with %q", err, want, detail)
	}
	if len(failed.Detail) > maxDetail+3 || strings.Contains(failed.Detail, key[:8]) || strings.ContainsAny(failed.Detail, "\n\x1b") {
		t.Errorf("the detail is not one short line without the key: %q", failed.Detail)
	}
	return *failed
}

func TestSeveralCallsAndTheirReasoningGoRoundTrip(t *testing.T) {
	server := scripted(t, openaitest.Reply{Text: "Reading.", Reasoning: "hm", Signature: "c2ln", Calls: []openaitest.Call{
		{Name: "files_read", Arguments: `{"path":"a"}`, ID: "same"},
		{Name: "files.read", Arguments: `{"path":`, ID: "same"},
	}})
	m := connect(t, Options{BaseURL: server.URL(), Model: "m", MaxTokens: 99, ReasoningEffort: "low"})
	turn := complete(t, m, question()).Message
	if len(turn.Parts) != 3 || turn.Parts[0].Text != "Reading." || turn.Parts[2].Call.Name != "files.read" || turn.Parts[2].Call.Arguments != `{"path":` {
		t.Fatalf("got %+v, want the text and both calls as they were written", turn)
	}
	if got := complete(t, m, answered(t, turn)).Message; got.Parts[0].Text != "r0+r1" || got.Opaque != nil {
		t.Errorf("got %+v", got)
	}
	r := server.Requests()[1]
	if r.System() != "Be brief." || r.LastUser() != "Read a\n\nand b" || !slices.Equal(r.ToolNames(), []string{"files_read"}) ||
		r.MaxTokens != 99 || r.ReasoningEffort != "low" || r.Messages[2].ToolCalls[0].Function.Arguments != `{"path":"a"}` {
		t.Errorf("sent %s", r.Raw)
	}

	// The reasoning stays with its own API and model, which this server then misses.
	fails(t, connect(t, Options{BaseURL: server.URL(), Model: "other"}), answered(t, turn), model.Rejected, "reasoning_content")
	turn.Opaque = json.RawMessage(strings.Replace(string(turn.Opaque), api, "anthropic", 1))
	fails(t, m, answered(t, turn), model.Rejected, "reasoning_content")
}

func TestAnswersOfOtherServers(t *testing.T) {
	for message, want := range map[string]string{
		`{"content":null,"refusal":"I cannot."}`: `[{"text":"I cannot."}]`,
		`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"a"},{"type":"text","text":"b"}]}`: `[{"text":"ab"}]`,
		`{"tool_calls":[{"id":"1","extra_content":null,"function":{"name":"f","arguments":{"a":1}}}]}`:          `[{"call":{"id":"1","name":"f","arguments":"{\"a\":1}"}}]`,
		`{"content":"","reasoning_content":null,"tool_calls":null}`:                                             `null`,
	} {
		got := complete(t, canned(t, 200, `{"error":null,"usage":null,"choices":[{"message":`+message+`}]}`), question()).Message
		if parts, _ := json.Marshal(got.Parts); string(parts) != want || got.Opaque != nil {
			t.Errorf("%s became %s with %s, want %s", message, parts, got.Opaque, want)
		}
	}

	m := canned(t, 200, `{"choices":[{"finish_reason":"length","message":{"reasoning_content":"","reasoning_details":[{"data":"x"}],
		"tool_calls":[{"function":{"name":"f"}},{"id":"","function":{"name":"f"}}]}}],
		"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":17,"prompt_tokens_details":{"cached_tokens":4}}}`)
	got := complete(t, m, question())
	if a, b := got.Message.Parts[0].Call.ID, got.Message.Parts[1].Call.ID; a == "" || b == "" || a == b {
		t.Errorf("call ids %q and %q", a, b)
	}
	if !got.Truncated || got.Usage != (model.Usage{Input: 10, Cached: 4, Output: 7}) {
		t.Errorf("got %+v", got)
	}
	if again, _ := json.Marshal(m.encode(answered(t, got.Message))); !strings.Contains(string(again), `"reasoning_content":"","reasoning_details":[{"data":"x"}]`) {
		t.Errorf("sent back %s", again)
	}
}

func TestOpenAIsOwnRulesAreLearnedOnce(t *testing.T) {
	server := scripted(t, openaitest.Reply{Text: "ok"})
	m := connect(t, Options{BaseURL: server.URL(), Model: "gpt-5.6", MaxTokens: 99})
	complete(t, m, question())
	complete(t, m, question())
	complete(t, m, model.Request{Messages: question().Messages})
	r := server.Requests()
	if len(r) != 5 || r[3].ReasoningEffort != "none" || r[3].MaxCompletionTokens != 99 || r[4].ReasoningEffort != "" {
		t.Errorf("sent %d requests, the last %s", len(r), r[len(r)-1].Raw)
	}
	// An effort that the operator chose is not dropped in silence.
	fails(t, connect(t, Options{BaseURL: server.URL(), Model: "gpt-5.6", ReasoningEffort: "high"}), question(), model.Rejected, "reasoning_effort")

	never := scripted(t, openaitest.Reply{Status: 400, Text: "reasoning_effort max_completion_tokens"})
	fails(t, connect(t, Options{BaseURL: never.URL(), Model: "m", MaxTokens: 1}), question(), model.Rejected, "HTTP 400")
}

func TestFailuresAreClassified(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   model.Failure
		detail string
	}{
		{401, `{"error":{"message":"Incorrect API key: sk-very-***key"}}`, model.Unauthorized, "key is missing or wrong"},
		{402, `{"error":{"message":"Insufficient Balance"}}`, model.Unauthorized, "Balance"},
		{429, `{"error":{"message":"Pay.","code":"insufficient_quota"}}`, model.Unauthorized, "Pay."},
		{400, `[{"error":{"code":400,"message":"API key not valid."}}]`, model.Unauthorized, "not valid"},
		{429, `{"error":{"message":"Slow down.","code":null}}`, model.Unavailable, "Slow down."},
		{400, `{"error":{"message":"Long.","code":"context_length_exceeded"}}`, model.Overflow, "Long."},
		{400, `{"error":{"code":400,"type":"exceed_context_size_error"}}`, model.Overflow, "400"},
		{400, `{"object":"error","message":"This model's maximum context length is 8"}`, model.Overflow, "is 8"},
		{413, ``, model.Overflow, "Too Large"},
		{404, `{"error":"model \"m\" not found"}`, model.Rejected, `"m" not found`},
		{404, `404 page not found`, model.Rejected, "Not Found"},
		{400, `{"error":{"message":"\u001b\n` + strings.Repeat(key+" ", 99) + `"}}`, model.Rejected, "[key]"},
		{502, `<html>Bad</html>`, model.Unavailable, "Bad Gateway"},
		{200, `<html>Welcome</html>`, model.Unavailable, "base URL"},
		{200, `{"choices":[{"message":{"content":"cut`, model.Unavailable, "not a chat completion"},
		{200, `{"choices":[]}`, model.Unavailable, "no message"},
		{200, `{"choices":[{}]}`, model.Unavailable, "no message"},
		{200, `{"error":{"message":"Upstream died."}}`, model.Unavailable, "Upstream died."},
		{200, `{"error":{"message":"No credit.","code":402}}`, model.Unauthorized, "No credit."},
		{200, `{"choices":[{"finish_reason":"error","message":{"content":"ha"}}]}`, model.Unavailable, "broke off"},
		{200, `{"choices":[{"finish_reason":"content_filter","message":{}}]}`, model.Rejected, "filter"},
		{200, strings.Repeat(" ", maxAnswerBytes+1), model.Unavailable, "larger than"},
		{500, strings.Repeat(" ", maxAnswerBytes+1), model.Unavailable, "500"},
	} {
		t.Run(fmt.Sprint(c.status, c.detail), func(t *testing.T) { fails(t, canned(t, c.status, c.body), question(), c.want, c.detail) })
	}
}

func TestARateLimitIsReportedAndNotRetried(t *testing.T) {
	server := scripted(t, openaitest.Reply{Status: 429, RetryAfter: 1500 * time.Millisecond})
	failed := fails(t, connect(t, Options{BaseURL: server.URL(), Model: "m"}), question(), model.Unavailable, "429")
	if failed.RetryAfter != 1500*time.Millisecond || len(server.Requests()) != 1 {
		t.Errorf("RetryAfter %s after %d requests", failed.RetryAfter, len(server.Requests()))
	}
	for value, want := range map[string]time.Duration{"7": 7 * time.Second, "": 0, "soon": 0, "-1": 0, "Fri, 01 Jan 2100 00:00:00 GMT": maxRetryAfter} {
		if got := retryAfter(http.Header{"Retry-After": {value}}); got != want {
			t.Errorf("Retry-After %q is %s, want %s", value, got, want)
		}
	}
}

func TestTimeOutCancellationAndOutage(t *testing.T) {
	server := openaitest.NewServer(func(ctx context.Context, _ openaitest.Request) openaitest.Reply {
		<-ctx.Done()
		return openaitest.Reply{}
	})
	fails(t, connect(t, Options{BaseURL: server.URL(), Model: "m", Timeout: 20 * time.Millisecond}), question(), model.Unavailable, "within 20ms")
	m := connect(t, Options{BaseURL: server.URL(), Model: "m"})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := m.Complete(ctx, question()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
	server.Close()
	fails(t, m, question(), model.Unavailable, "")
}

func TestOnlyTheGivenKeyIsSent(t *testing.T) {
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL"} {
		t.Setenv("OPENAI_"+name, "inherited")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: inherited")
	for given, want := range map[string][]string{"": nil, key + "\n": {"Bearer " + key}} {
		server := scripted(t, openaitest.Reply{Text: "ok"})
		complete(t, connect(t, Options{BaseURL: server.URL(), Model: "m", APIKey: given}), question())
		header := server.Requests()[0].Header
		if !slices.Equal(header["Authorization"], want) || strings.Contains(fmt.Sprint(header), "inherited") {
			t.Errorf("with the key %q it sent %v", given, header)
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := scripted(t, openaitest.Reply{Text: "ok"})
	m := served(t, http.RedirectHandler(elsewhere.URL()+"/chat/completions", http.StatusTemporaryRedirect).ServeHTTP)
	fails(t, m, question(), model.Rejected, "redirects")
	if len(elsewhere.Requests()) > 0 {
		t.Error("the request reached the other server")
	}
}

func TestProxy(t *testing.T) {
	target, proxy := scripted(t, openaitest.Reply{Text: "direct"}), scripted(t, openaitest.Reply{Text: "proxied"})
	m := connect(t, Options{BaseURL: target.URL(), Model: "m", Proxy: strings.TrimSuffix(proxy.URL(), "/v1")})
	if got := complete(t, m, question()).Message.Parts[0].Text; got != "proxied" {
		t.Errorf("the answer is %q", got)
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []Options{
		{},
		{Model: "m", BaseURL: "localhost:11434"},
		{Model: "m", BaseURL: "http://me:" + key + "@localhost/v1"},
		{Model: "m", BaseURL: "http://localhost/v1?key=" + key},
		{Model: "m", BaseURL: "http://localhost/v1/chat/completions"},
		{Model: "m", APIKey: key + "\nx"},
		{Model: "m", MaxTokens: -1},
		{Model: "m", Proxy: key},
	} {
		if _, err := New(options); err == nil || strings.Contains(err.Error(), key) {
			t.Errorf("New(%+v) = %v", options, err)
		}
	}
}

func history() model.Request {
	request := model.Request{System: strings.Repeat("Be brief. ", 150)}
	for i := range 10 {
		spec := readTool
		spec.Name += fmt.Sprint(i)
		request.Tools = append(request.Tools, spec)
	}
	for i := range 40 {
		role := []model.Role{model.Assistant, model.User}[i%2]
		request.Messages = append(request.Messages, model.Message{Role: role, Parts: []model.Part{{Text: strings.Repeat("Some words. ", 20)}}})
	}
	return request
}

// BenchmarkComplete includes the fake server's work.
func BenchmarkComplete(b *testing.B) {
	server := scripted(b, openaitest.Reply{Text: "ok"})
	server.DiscardRequests()
	m, request := connect(b, Options{BaseURL: server.URL(), Model: "m"}), history()
	b.ReportAllocs()
	for b.Loop() {
		complete(b, m, request)
	}
}
