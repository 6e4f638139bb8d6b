package responses

import (
	"context"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/option"
	sdk "github.com/openai/openai-go/v3/responses"

	"deputy/adapters/models/modeltest"
	"deputy/adapters/models/modeltest/conformance"
	"deputy/adapters/models/responses/responsestest"
	"deputy/core/model"
)

var subject = conformance.Subject{New: func(o Options) (model.Model, error) { return New(o) }, NewServer: responsestest.NewServer}

func TestConformance(t *testing.T) { conformance.Run(t, subject) }

func BenchmarkComplete(b *testing.B) { conformance.Benchmark(b, subject) }

func question() model.Request { return conformance.Question(func(string) {}) }

func TestItemsGoBackInOrder(t *testing.T) {
	const (
		reasoning = `{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"e"}`
		message   = `{"type":"message","id":"msg","status":"completed","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"a","annotations":[]}]}`
		call      = `{"type":"function_call","id":"fc","call_id":"1","name":"f","arguments":"{}"}`
	)
	for output, want := range map[string]string{
		message + "," + reasoning + "," + call: message + "," + reasoning + "," + call,
		// Reasoning that nothing follows, or that cannot be read, would be refused.
		call + "," + reasoning:                   `]},{"type":"function_call","call_id":"1","name":"f","arguments":"{}"},{"type":"function_call_output"`,
		`{"type":"reasoning","id":"rs"},` + call: `]},{"type":"function_call","call_id":"1"`,
	} {
		m, sent := subject.Streamed(t, `{"type":"response.completed","response":{"status":"completed","output":[`+output+`]}}`)
		conformance.Complete(t, m, conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message))
		if body := sent(); !strings.Contains(body, want) {
			t.Errorf("sent %s, want %s in it", body, want)
		}
	}
}

func TestReasoningThatTheServerCannotReadIsLeftOut(t *testing.T) {
	_, m := subject.Serve(t, modeltest.Reply{Reasoning: "hm", Calls: []modeltest.Call{{Name: "f"}}})
	request := conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message)
	request.CacheKey = "chat-1"
	server, m := subject.Serve(t, modeltest.Reply{})
	if conformance.Complete(t, m, request); len(server.Requests()) != 2 || conformance.Last(server).CacheKey != "chat-1" {
		t.Errorf("%d requests, the last %s", len(server.Requests()), conformance.Last(server).Raw)
	}
}

func TestAServersRulesAreLearnedOnce(t *testing.T) {
	server := responsestest.NewServer(func(_ context.Context, r modeltest.Request) modeltest.Reply {
		if r.CacheKey != "" {
			return modeltest.Reply{Status: 400, Text: "Unknown parameter: 'prompt_cache_key'."}
		} else if strings.Contains(string(r.Raw), "encrypted_content") {
			return modeltest.Reply{Status: 400, Text: "Encrypted content is not supported with this model."}
		}
		return modeltest.Reply{Text: "ok"}
	})
	defer server.Close()
	m, request := subject.Connect(t, Options{BaseURL: server.URL()}), question()
	request.CacheKey = "chat-1"
	conformance.Complete(t, m, request)
	if conformance.Complete(t, m, request); len(server.Requests()) != 4 {
		t.Errorf("%d requests", len(server.Requests()))
	}
}

func TestFailuresInAStream(t *testing.T) {
	for event, want := range map[string]model.Failure{
		`{"type":"error","code":"server_error","message":"Oops."}`:                                                           model.Unavailable,
		`{"type":"error","error":{"code":"insufficient_quota"}}`:                                                             model.Unauthorized,
		`{"type":"response.failed","response":{"status":"failed","error":{"code":"context_length_exceeded"}}}`:               model.Overflow,
		`{"type":"response.incomplete","response":{"status":"incomplete","incomplete_details":{"reason":"content_filter"}}}`: model.Rejected,
	} {
		m, _ := subject.Streamed(t, event)
		conformance.Fails(t, m, question(), want, "")
	}
}

func TestTheFakeSpeaksTheOfficialFormat(t *testing.T) {
	server, _ := subject.Serve(t, modeltest.Reply{Text: "Reading.", Calls: []modeltest.Call{{Name: "f", ID: "1"}}})
	service := sdk.NewResponseService(option.WithBaseURL(server.URL()))
	stream := service.NewStreaming(t.Context(), sdk.ResponseNewParams{Model: "m"}, option.WithJSONSet("store", false),
		option.WithJSONSet("input", modeltest.JSON(`[{"type":"message","role":"user","content":[{"type":"input_text","text":"a"}]}]`)))
	var text string
	var got sdk.Response
	for stream.Next() {
		switch event := stream.Current().AsAny().(type) {
		case sdk.ResponseTextDeltaEvent:
			text += event.Delta
		case sdk.ResponseCompletedEvent:
			got = event.Response
		}
	}
	if text != "Reading." || got.OutputText() != text || got.Output[1].AsFunctionCall().CallID != "1" || got.Usage.InputTokens == 0 {
		t.Errorf("got %q and %s, %v", text, got.RawJSON(), stream.Err())
	}
}
