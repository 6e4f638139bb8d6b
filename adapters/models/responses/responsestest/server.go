// Package responsestest is a scripted Responses API server on loopback, as strict as the real one.
// Scripts are written with the types of package modeltest.
package responsestest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"sync"

	"deputy/adapters/models/modeltest"
)

type fake struct {
	// issued holds each reasoning by its encrypted content, and owed by the id of the first call after it.
	issued, owed sync.Map
}

type reasoning struct{ model, id, text, nextID string }

// NewServer starts a server. It stores no responses, and refuses a request that would have one stored.
func NewServer(script modeltest.Script) *modeltest.Server {
	f := &fake{}
	return modeltest.NewServer(modeltest.Protocol{
		Base:     "/v1",
		Routes:   map[string]modeltest.Route{"/responses": {Parse: f.parse, Answer: f.answer}},
		Overflow: modeltest.Reply{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: "Your input exceeds the context window of this model"},
	}, script)
}

func (f *fake) output(r modeltest.Request, reply modeltest.Reply) []json.RawMessage {
	items, first := []json.RawMessage{}, rand.Text()
	if reply.Reasoning+reply.Signature != "" {
		made := reasoning{r.Model, "rs_" + first, reply.Reasoning, first}
		var encrypted *string
		if bytes.Contains(r.Raw, []byte(`"reasoning.encrypted_content"`)) {
			encrypted = new(rand.Text())
			f.issued.Store(*encrypted, made)
		}
		if len(reply.Calls) > 0 {
			f.owed.Store(reply.Calls[0].ID, made)
		}
		items = append(items, modeltest.JSON(`{"type":"reasoning","id":%s,"summary":[],"encrypted_content":%s}`, made.id, encrypted))
	}
	id := first
	if text := reply.Text + reply.Rest; text != "" {
		items = append(items, modeltest.JSON(`{"type":"message","id":%s,"status":"completed","role":"assistant",`+
			`"content":[{"type":"output_text","text":%s,"annotations":[]}]}`, id, text))
		id = rand.Text()
	}
	for _, call := range reply.Calls {
		items = append(items, modeltest.JSON(`{"type":"function_call","id":%s,"status":"completed","call_id":%s,"name":%s,"arguments":%s}`,
			id, call.ID, call.Name, call.Arguments))
		id = rand.Text()
	}
	return items
}

func (f *fake) answer(w *modeltest.Writer, r modeltest.Request, reply modeltest.Reply) {
	status, details := "completed", "null"
	if reply.Truncated {
		status, details = "incomplete", `{"reason":"max_output_tokens"}`
	}
	items, in, out := f.output(r, reply), r.Tokens(), reply.Tokens()
	response := modeltest.JSON(`{"id":"resp_1","object":"response","model":%s,"status":%s,"error":null,"incomplete_details":`+details+`,"output":%s,`+
		`"usage":{"input_tokens":%s,"input_tokens_details":{"cached_tokens":%s},"output_tokens":%s,"total_tokens":%s}}`,
		r.Model, status, items, in, reply.CachedTokens, out, in+out)
	if !r.Stream {
		w.Whole(response)
		return
	}
	event := func(name, fields string, values ...any) {
		w.Event("response."+name, modeltest.JSON(`{"type":"response.`+name+`",`+fields+`}`, values...))
	}
	event("created", `"response":{"id":"resp_1","object":"response","status":"in_progress","output":[],"usage":null}`)
	w.Text(func(piece string) { event("output_text.delta", `"content_index":0,"delta":%s`, piece) })
	for _, call := range reply.Calls {
		for _, piece := range modeltest.Pieces(call.Arguments) {
			event("function_call_arguments.delta", `"delta":%s`, piece)
		}
	}
	for i, item := range items {
		event("output_item.done", `"output_index":%s,"item":%s`, i, item)
	}
	event(status, `"response":%s`, response)
}
