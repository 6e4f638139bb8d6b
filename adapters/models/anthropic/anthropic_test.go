package anthropic

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"deputy/adapters/models/anthropic/anthropictest"
	"deputy/adapters/models/modeltest"
	"deputy/adapters/models/modeltest/conformance"
	"deputy/core/model"
)

var subject = conformance.Subject{New: func(o Options) (model.Model, error) { return New(o) }, NewServer: anthropictest.NewServer}

func TestConformance(t *testing.T) { conformance.Run(t, subject) }

func BenchmarkComplete(b *testing.B) { conformance.Benchmark(b, subject) }

func question() model.Request { return conformance.Question(func(string) {}) }

func TestCacheMarkers(t *testing.T) {
	server, m := subject.Serve(t, modeltest.Reply{Text: "ok", Reasoning: "hm"})
	request := question()
	for range 2 {
		request = conformance.Continue(t, request, conformance.Complete(t, m, request).Message)
	}
	request.Stable = 2
	conformance.Complete(t, m, request)
	var marked []bool
	for _, message := range conformance.Last(server).Messages {
		marked = append(marked, message.Cached)
	}
	if !slices.Equal(marked, []bool{true, false, true, false, false, true}) {
		t.Errorf("sent %s", conformance.Last(server).Raw)
	}
	request.System = ""
	if conformance.Complete(t, m, request); !strings.Contains(string(conformance.Last(server).Raw), `"cache_control":{"type":"ephemeral"}}],"messages"`) {
		t.Errorf("the tools have no marker: %s", conformance.Last(server).Raw)
	}
}

func TestThinkingKeepsItsPlace(t *testing.T) {
	m, sent := subject.Streamed(t,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"\n"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"a"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"redacted_thinking","data":"d"}}`,
		`{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"1","name":"f","input":{}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`)
	conformance.Complete(t, m, conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message))
	const want = `[{"type":"thinking","thinking":"","signature":"s"},{"type":"text","text":"a"},{"type":"redacted_thinking","data":"d"},{"type":"tool_use",`
	if body := sent(); !strings.Contains(body, want) {
		t.Errorf("sent %s", body)
	}
}

func TestTurnsThatWereCutShortCanGoBack(t *testing.T) {
	for _, reply := range []modeltest.Reply{
		{Reasoning: "hm", Truncated: true},
		{Text: "Reading.", Truncated: true, Calls: []modeltest.Call{{Name: "f", Arguments: `{"path":`}}},
	} {
		server, m := subject.Serve(t, reply)
		if conformance.Complete(t, m, conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message)); len(server.Requests()) != 2 {
			t.Errorf("refused: %s", server.Requests()[1].Refused)
		}
	}
}

func TestThinkingThatIsRefusedAllTheSameIsLeftOut(t *testing.T) {
	server := anthropictest.NewServer(func(_ context.Context, r modeltest.Request) modeltest.Reply {
		if len(r.Messages) > 2 && r.Messages[2].ReasoningContent != "" {
			return modeltest.Reply{Status: 400, Text: "Invalid `signature` in `thinking` block"}
		}
		return modeltest.Reply{Text: "ok", Reasoning: "hm"}
	})
	defer server.Close()
	m := subject.Connect(t, Options{BaseURL: server.URL()})
	if conformance.Complete(t, m, conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message)); len(server.Requests()) != 3 {
		t.Errorf("%d requests", len(server.Requests()))
	}
}

func TestFailuresAreClassified(t *testing.T) {
	for event, want := range map[string]model.Failure{
		`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`:      model.Unavailable,
		`{"type":"content_block_delta","index":3,"delta":{"text":"a"}}`:                    model.Unavailable,
		`{"type":"message_delta","delta":{"stop_reason":"refusal"}}`:                       model.Rejected,
		`{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}`: model.Overflow,
	} {
		m, _ := subject.Streamed(t, event, `{"type":"message_stop"}`)
		conformance.Fails(t, m, question(), want, "")
	}
	m, _ := subject.Streamed(t, `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)
	conformance.Fails(t, m, question(), model.Unavailable, "before it was complete")
	m = subject.Canned(t, 429, `{"error":{"type":"rate_limit_error","message":"Spent.","details":{"error_code":"enforced_spend_limit_reached"}}}`)
	conformance.Fails(t, m, question(), model.Unauthorized, "Spent.")
	if _, err := New(Options{Model: "m", BaseURL: "http://localhost/v1/"}); err == nil {
		t.Error("a base URL with /v1 was taken")
	}
}

// The SDK's own types and accumulator check the fake, and the fake refuses rebound thinking.
func TestTheFakeSpeaksTheOfficialFormat(t *testing.T) {
	server, _ := subject.Serve(t, modeltest.Reply{Text: "Reading.", Reasoning: "hm", Calls: []modeltest.Call{{Name: "f", ID: "1", Arguments: `{"a":1}`}}})
	messages := sdk.NewMessageService(option.WithBaseURL(server.URL()))
	var params sdk.MessageNewParams
	if err := json.Unmarshal([]byte(`{"model":"m","max_tokens":9,"tools":[{"name":"f","input_schema":{"type":"object"}}]}`), &params); err != nil {
		t.Fatal(err)
	}
	params.Messages = []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock("a"))}
	var turn sdk.Message
	stream := messages.NewStreaming(t.Context(), params)
	for stream.Next() {
		if err := turn.Accumulate(stream.Current()); err != nil {
			t.Fatal(err)
		}
	}
	if len(turn.Content) != 3 || turn.Content[0].Thinking != "hm" || turn.Content[1].Text != "Reading." || string(turn.Content[2].Input) != `{"a":1}` {
		t.Fatalf("got %s, %v", turn.RawJSON(), stream.Err())
	}
	params.Messages = append(params.Messages, turn.ToParam(), sdk.NewUserMessage(sdk.NewToolResultBlock("1", "r", false)))
	if _, err := messages.New(t.Context(), params); err != nil {
		t.Fatal(err)
	}
	params.System = []sdk.TextBlockParam{{Text: "New."}}
	if _, err := messages.New(t.Context(), params); err == nil || !strings.Contains(conformance.Last(server).Refused, "bound to a different") {
		t.Errorf("rebound thinking got %v", err)
	}
}
