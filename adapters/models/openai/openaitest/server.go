// Package openaitest is a scripted Chat Completions and transcription server on loopback, as strict as the real ones.
//
// A model's name selects a vendor's rules: gpt-5… has OpenAI's on max_tokens, and gpt-5.6… those on
// reasoning too; deepseek… wants reasoning with every turn of calls; gemini… wants a signature on
// every turn of calls, and takes no prompt_cache_key.
package openaitest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"

	"deputy/adapters/models/modeltest"
)

// The script's types, which all the fakes share.
type (
	// Server is a running fake. Its URL ends in /v1.
	Server = modeltest.Server
	// Request is what the model was sent.
	Request = modeltest.Request
	// Message is a message in a Request.
	Message = modeltest.Message
	// ToolCall is a call in a Message.
	ToolCall = modeltest.ToolCall
	// Tool is a tool on offer.
	Tool = modeltest.Tool
	// Reply is the model's turn, or a failure.
	Reply = modeltest.Reply
	// Call is a tool call in a Reply.
	Call = modeltest.Call
)

type fake struct {
	// owed holds, by model and call id, the Reply whose reasoning must come back with that call.
	owed sync.Map
}

// NewServer starts a server. The script also answers requests for transcripts, which have Audio set.
func NewServer(script modeltest.Script) *Server {
	f := &fake{}
	return modeltest.NewServer(modeltest.Protocol{
		Base: "/v1",
		Routes: map[string]modeltest.Route{
			"/chat/completions":     {Parse: f.parse, Answer: f.answer},
			"/audio/transcriptions": {Parse: parseAudio, Answer: transcript},
		},
		Overflow: Reply{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: "This model's maximum context length was exceeded"},
	}, script)
}

func transcript(w *modeltest.Writer, _ Request, reply Reply) {
	w.Whole(modeltest.JSON(`{"text":%s}`, reply.Text+reply.Rest))
}

type turn struct {
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	Calls     []ToolCall `json:"tool_calls,omitempty"`
}

func (f *fake) answer(w *modeltest.Writer, r Request, reply Reply) {
	var made Message
	finish := "stop"
	for _, call := range reply.Calls {
		made.AddCall(call.ID, call.Name, call.Arguments)
		finish = "tool_calls"
	}
	if made.ToolCalls != nil && reply.Reasoning+reply.Signature != "" {
		made.ToolCalls[0].ExtraContent.Google.ThoughtSignature = reply.Signature
		f.owed.Store([2]string{r.Model, made.ToolCalls[0].ID}, reply)
	}
	if reply.Truncated {
		finish = "length"
	}
	in, out := r.Tokens(), reply.Tokens()
	usage := modeltest.JSON(`{"prompt_tokens":%s,"completion_tokens":%s,"total_tokens":%s,"prompt_tokens_details":{"cached_tokens":%s}}`, in, out, in+out, reply.CachedTokens)
	if !r.Stream {
		w.Whole(modeltest.JSON(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":%s,"choices":[{"index":0,"message":%s,"finish_reason":%s}],"usage":%s}`,
			r.Model, turn{"assistant", reply.Text + reply.Rest, reply.Reasoning, made.ToolCalls}, finish, usage))
		return
	}

	chunk := func(choices, usage json.RawMessage) {
		w.Event("", modeltest.JSON(`{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":%s,"choices":%s,"usage":%s}`, r.Model, choices, usage))
	}
	delta := func(format string, values ...any) {
		chunk(modeltest.JSON(`[{"index":0,"delta":`+format+`,"finish_reason":null}]`, values...), nil)
	}
	delta(`{"role":"assistant","content":""}`)
	for _, piece := range modeltest.Pieces(reply.Reasoning) {
		delta(`{"reasoning_content":%s}`, piece)
	}
	w.Text(func(piece string) { delta(`{"content":%s}`, piece) })
	for i, call := range made.ToolCalls {
		arguments := call.Function.Arguments
		call.Function.Arguments = ""
		delta(`{"tool_calls":[%s]}`, struct {
			Index int `json:"index"`
			ToolCall
		}{i, call})
		for _, piece := range modeltest.Pieces(arguments) {
			delta(`{"tool_calls":[{"index":%s,"function":{"arguments":%s}}]}`, i, piece)
		}
	}
	chunk(modeltest.JSON(`[{"index":0,"delta":{},"finish_reason":%s}]`, finish), nil)
	if bytes.Contains(r.Raw, []byte(`"include_usage":true`)) {
		chunk(json.RawMessage("[]"), usage)
	}
	w.Event("", []byte("[DONE]"))
}
