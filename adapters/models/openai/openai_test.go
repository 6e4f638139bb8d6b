package openai

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"deputy/adapters/models/modeltest/conformance"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/model"
)

var subject = conformance.Subject{New: func(o Options) (model.Model, error) { return New(o) }, NewServer: openaitest.NewServer}

func TestConformance(t *testing.T) { conformance.Run(t, subject) }

func BenchmarkComplete(b *testing.B) { conformance.Benchmark(b, subject) }

func question() model.Request { return conformance.Question(func(string) {}) }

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
		{400, `{"error":{"message":"\u001b\n` + strings.Repeat(conformance.Key+" ", 99) + `"}}`, model.Rejected, "[key]"},
		{502, `<html>Bad</html>`, model.Unavailable, "Bad Gateway"},
		{200, `<html>Welcome</html>`, model.Unavailable, "base URL"},
		{200, `{"choices":[{"message":{"content":"cut`, model.Unavailable, "format"},
		{200, `{"choices":[]}`, model.Unavailable, "no message"},
		{200, `{"choices":[{}]}`, model.Unavailable, "no message"},
		{200, `{"error":{"message":"Upstream died."}}`, model.Unavailable, "Upstream died."},
		{200, `{"error":{"message":"No credit.","code":402}}`, model.Unauthorized, "No credit."},
		{200, `{"choices":[{"finish_reason":"error","message":{"content":"ha"}}]}`, model.Unavailable, "broke off"},
		{200, `{"choices":[{"finish_reason":"content_filter","message":{}}]}`, model.Rejected, "filter"},
		{200, strings.Repeat(" ", 16<<20+1), model.Unavailable, "larger than"},
		{500, strings.Repeat(" ", 16<<20+1), model.Unavailable, "500"},
	} {
		t.Run(fmt.Sprint(c.status, c.detail), func(t *testing.T) {
			conformance.Fails(t, subject.Canned(t, c.status, c.body), question(), c.want, c.detail)
		})
	}
}

// All of these ignore the request to stream.
func TestAnswersOfOtherServers(t *testing.T) {
	for message, want := range map[string]string{
		`{"content":null,"refusal":"I cannot."}`: `[{"text":"I cannot."}]`,
		`{"content":[{"type":"thinking","thinking":[]},{"type":"text","text":"a"},{"type":"text","text":"b"}]}`: `[{"text":"ab"}]`,
		`{"tool_calls":[{"id":"1","extra_content":null,"function":{"name":"f","arguments":{"a":1}}}]}`:          `[{"call":{"id":"1","name":"f","arguments":"{\"a\":1}"}}]`,
		`{"content":"","reasoning_content":null,"tool_calls":null}`:                                             `null`,
	} {
		got := conformance.Complete(t, subject.Canned(t, 200, `{"error":null,"usage":null,"choices":[{"message":`+message+`}]}`), question())
		if conformance.Parts(got) != want || got.Message.Opaque != nil || got.Usage.Input == 0 {
			t.Errorf("%s became %+v, want %s and an estimate of usage", message, got, want)
		}
	}
	got := conformance.Complete(t, subject.Canned(t, 200, `{"choices":[{"message":{"tool_calls":[
		{"function":{"name":"f"}},{"id":"1","function":{"name":"f"}},{"id":"1","function":{"name":"f"}}]}}]}`), question())
	if p := got.Message.Parts; len(p) != 3 || p[0].Call.ID == "" || p[1].Call.ID == p[2].Call.ID {
		t.Errorf("got %s", conformance.Parts(got))
	}
}

// chunks makes a stream that ends with "stop", and whose chunk id keeps changing.
func chunks(deltas ...string) (events []string) {
	for i, delta := range deltas {
		events = append(events, fmt.Sprintf(`{"id":"c%d","choices":[{"delta":%s}]}`, i, delta))
	}
	return append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")
}

func TestStreamedCallsAreToldApart(t *testing.T) {
	piece := func(head, name, arguments string) string {
		return fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, head, name, arguments)
	}
	const first, second, a, b = `"index":0,`, `"index":1,`, `"id":"a",`, `"id":"b",`
	for name, deltas := range map[string][]string{
		"interleaved":        {piece(first+a, "f", `{"x":`), piece(second+b, "f", `{`), piece(first, "", `{}}`), piece(second, "", `}`)},
		"no index":           {piece(a, "f", `{"x":`), piece("", "", `{}}`), piece(b, "f", `{}`)},
		"no index and no id": {piece("", "f", `{"x":{}}`), piece("", "f", ""), piece("", "", `{}`)},
		"one index":          {piece(first+a, "f", `{"x":{}}`), piece(first+b, "f", `{}`)},
		"one index, no id":   {piece(first, "f", `{"x":{}}`), piece(first, "f", `{}`)},
		"repeated name":      {piece(first+a, "f", `{"x":`), piece(first+a, "f", `{}}`), piece(first+a, "f", ""), piece(second+b, "f", `{}`)},
		"changing id":        {piece(first+a, "f", `{"x":`), piece(first+`"id":"c",`, "", `{}}`), piece(second+b, "f", `{}`)},
	} {
		m, _ := subject.Streamed(t, chunks(deltas...)...)
		got := conformance.Complete(t, m, question())
		if p := got.Message.Parts; len(p) != 2 || p[0].Call.Name+p[0].Call.Arguments != `f{"x":{}}` || p[1].Call.Name+p[1].Call.Arguments != "f{}" || p[0].Call.ID == p[1].Call.ID {
			t.Errorf("%s: got %s", name, conformance.Parts(got))
		}
	}
}

func TestVendorFieldsGoBack(t *testing.T) {
	const call = `{"tool_calls":[{"index":0,"id":"functions.f:0","function":{"name":"f"}}]}`
	for want, deltas := range map[string][]string{
		`"tool_call_id":"functions.f:0"`: {call},
		`"reasoning_content":""`:         {`{"reasoning_content":""}`, call},
		`"reasoning":"ab"`:               {`{"reasoning":"a"}`, `{"reasoning":"b"}`, call},
		`"extra_content":{"google":1}`:   {call, `{"tool_calls":[{"extra_content":{"google":1}}]}`},
		`}],"reasoning_details":[{"format":"c","index":0,"signature":"s","text":"ab","type":"reasoning.text"},` +
			`{"index":1,"summary":"cd","type":"reasoning.summary"},{"type":"reasoning.encrypted","data":"x"},{"type":"reasoning.encrypted","data":"y"}]`: {
			`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","format":"c","signature":"","index":0}]}`,
			`{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","format":null,"index":0}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0},{"type":"reasoning.summary","summary":"c","index":1}]}`,
			`{"reasoning_details":[{"type":"reasoning.summary","summary":"d","index":1}]}`,
			`{"reasoning_details":[{"type":"reasoning.encrypted","data":"x"},{"type":"reasoning.encrypted","data":"y"}]}`, call,
		},
	} {
		m, sent := subject.Streamed(t, chunks(deltas...)...)
		conformance.Complete(t, m, conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message))
		if body := sent(); !strings.Contains(body, want) {
			t.Errorf("sent %s, want %s in it", body, want)
		}
	}
}

func TestStreamEndings(t *testing.T) {
	m, _ := subject.Streamed(t,
		`{"choices":[],"prompt_filter_results":[]}`,
		`{"choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":10,"completion_tokens":1,"total_tokens":11}}`,
		`{"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":2,"total_tokens":17,"prompt_cache_hit_tokens":4}}`,
		`{"choices":[{"delta":{},"finish_reason":null}],"usage":null}`)
	if got := conformance.Complete(t, m, question()); got.Usage != (model.Usage{Input: 10, Cached: 4, Output: 7}) || got.Message.Parts[0].Text != "ab" {
		t.Errorf("got %+v", got)
	}
	for last, detail := range map[string]string{"[DONE]": "before it was complete", `{"error":{"message":"Gone.","code":502}}`: "Gone.", `{"choi`: "format"} {
		m, _ := subject.Streamed(t, `{"choices":[{"delta":{"content":"a"}}]}`, last)
		conformance.Fails(t, m, question(), model.Unavailable, detail)
	}
	neverCloses := subject.Handle(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", strings.Join(chunks(`{"content":"a"}`), "\n\ndata: "))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	conformance.Complete(t, neverCloses, question())
}

func TestAServersRulesAreLearnedOnce(t *testing.T) {
	request := conformance.Continue(t, question(), model.Message{Role: model.Assistant, Parts: []model.Part{{Call: &model.Call{ID: "foreign", Name: "f"}}}})
	request.CacheKey = "chat-1"
	for name, refusals := range map[string]int{"m": 0, "gpt-5.6": 2, "deepseek": 1, "gemini": 2, "old": 1} {
		server := openaitest.NewServer(func(_ context.Context, r openaitest.Request) openaitest.Reply {
			if r.Model == "old" && strings.Contains(string(r.Raw), "stream_options") {
				return openaitest.Reply{Status: 422, Text: "Extra inputs are not permitted: stream_options"}
			}
			return openaitest.Reply{Text: "ok"}
		})
		t.Cleanup(server.Close)
		m := subject.Connect(t, Options{BaseURL: server.URL(), Model: name, MaxTokens: 99})
		conformance.Complete(t, m, request)
		got, r := conformance.Complete(t, m, request), conformance.Last(server)
		if len(server.Requests()) != 2+refusals || !r.Stream || r.MaxTokens+r.MaxCompletionTokens != 99 || (r.CacheKey == "chat-1") == (name == "gemini") || got.Usage.Output == 0 {
			t.Errorf("%s: %+v after %d requests, the last %s", name, got.Usage, len(server.Requests()), r.Raw)
		}
		// An effort that the operator chose is not dropped in silence.
		conformance.Fails(t, subject.Connect(t, Options{BaseURL: server.URL(), Model: "gpt-5.6", ReasoningEffort: "high"}), request, model.Rejected, "reasoning_effort")
	}
}

func TestStaleReasoningIsLeftOut(t *testing.T) {
	server := openaitest.NewServer(func(_ context.Context, r openaitest.Request) openaitest.Reply {
		if len(r.Messages) > 2 && r.Messages[2].ReasoningContent != "" {
			return openaitest.Reply{Status: 400, Text: "Invalid `signature` in `thinking` block"}
		}
		return openaitest.Reply{Text: "ok", Reasoning: "hm"}
	})
	defer server.Close()
	m := subject.Connect(t, Options{BaseURL: server.URL()})
	if conformance.Complete(t, m, conformance.Continue(t, question(), conformance.Complete(t, m, question()).Message)); len(server.Requests()) != 3 {
		t.Errorf("%d requests", len(server.Requests()))
	}
}

func TestTranscriber(t *testing.T) {
	server := openaitest.NewServer(func(_ context.Context, r openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Text: fmt.Sprintf(" %s %s %s %s\n", r.Header.Get("Authorization"), r.Model, r.Audio.Name, r.Audio.Data)}
	})
	defer server.Close()
	transcriber, err := NewTranscriber(Options{BaseURL: server.URL(), Model: "whisper-1", APIKey: "k"})
	if err != nil {
		t.Fatal(err)
	}
	for name, sent := range map[string]string{"voice.oga": "audio.ogg", "": "audio.ogg", "Memo \"1\".MP3": "audio.mp3", "a.\r\nb": "audio.ogg"} {
		if got, err := transcriber.Transcribe(t.Context(), name, []byte("Ogg")); got != "Bearer k whisper-1 "+sent+" Ogg" || err != nil {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
	_, err = transcriber.Transcribe(t.Context(), "a.txt", []byte("x"))
	if failed, ok := errors.AsType[*model.Error](err); !ok || failed.Failure != model.Rejected {
		t.Errorf("got %v", err)
	}
}

func TestABaseURLWithThePathIsRefused(t *testing.T) {
	if _, err := New(Options{Model: "m", BaseURL: "http://localhost/v1/chat/completions"}); err == nil {
		t.Error("it was taken")
	}
}
