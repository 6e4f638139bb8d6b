package openaitest

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func TestTheOfficialTypesGoRoundTrip(t *testing.T) {
	server := NewServer(func(_ context.Context, r Request) Reply {
		if results := r.Results(); results != nil {
			return Reply{Text: r.LastUser() + results[0], Truncated: true}
		}
		return Reply{Calls: []Call{{Name: "f"}}}
	})
	defer server.Close()
	server.DiscardRequests()
	completions := sdk.NewChatCompletionService(option.WithBaseURL(server.URL()))
	params := sdk.ChatCompletionNewParams{Model: "m", Messages: []sdk.ChatCompletionMessageParamUnion{sdk.UserMessage("a")}}
	first, err := completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	turn := first.Choices[0].Message
	params.Messages = append(params.Messages, turn.ToParam(), sdk.ToolMessage("b", turn.ToolCalls[0].ID))
	second, err := completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	if got := second.Choices[0]; got.Message.Content != "ab" || got.FinishReason != "length" || second.Usage.PromptTokens == 0 || len(server.Requests()) > 0 {
		t.Errorf("got %s and kept %d requests", second.RawJSON(), len(server.Requests()))
	}
}

func TestInvalidRequestsAreRefused(t *testing.T) {
	server := NewServer(func(context.Context, Request) Reply {
		return Reply{Reasoning: "hm", Signature: "s", Calls: []Call{{ID: "owing", Name: "f"}}}
	})
	defer server.Close()
	post := func(messages, tools string) (int, string) {
		body := `{"model":"m","messages":[{"role":"user","content":"a"}` + messages + `],"tools":` + tools + `}`
		response, err := http.Post(server.URL()+"/chat/completions", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(answer)
	}
	const (
		call   = `,{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]}`
		result = `,{"role":"tool","tool_call_id":"1","content":"r"}`
		tools  = `[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}]`
	)
	if status, answer := post(call+result, tools); status != http.StatusOK {
		t.Fatalf("a valid request got %s", answer)
	}
	with := func(text, old, replacement string) string { return strings.ReplaceAll(text, old, replacement) }
	owing := with(call+result, `"1"`, `"owing"`)
	for _, c := range []struct{ messages, tools, want string }{
		{call, tools, "no results"},
		{call + `,{"role":"user"}` + result, tools, "no results"},
		{result, tools, "no open tool call"},
		{call + result + result, tools, "no open tool call"},
		{`,{"role":"system"}`, tools, "not allowed here"},
		{with(call, `"f"`, `"a.b"`) + result, tools, "matches"},
		{with(call, `"{}"`, `"{"`) + result, tools, "not JSON"},
		{owing, tools, "reasoning_content"},
		{with(owing, `"tool_calls"`, `"reasoning_content":"hm","tool_calls"`), tools, "thought_signature"},
		{"", with(tools, `"f"`, `"a.b"`), "unique name"},
		{"", with(tools, "object", "string"), "schema"},
		{"", "[]", "between 1 and"},
	} {
		if status, answer := post(c.messages, c.tools); status != http.StatusBadRequest || !strings.Contains(answer, c.want) {
			t.Errorf("%s with %s got %d %s, want a refusal with %q", c.messages, c.tools, status, answer, c.want)
		}
	}
}
