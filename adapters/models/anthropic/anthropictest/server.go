// Package anthropictest is a scripted Messages API server on loopback, as strict as the real one.
// Scripts are written with the types of package modeltest.
package anthropictest

import (
	"encoding/json"
	"net/http"
	"sync"

	"deputy/adapters/models/modeltest"
)

type fake struct {
	// owed holds, by call id, a turn's prefix and text. While those are unchanged, its thinking must come back.
	owed sync.Map
}

// NewServer starts a server. A Reply's Reasoning is a thinking block that is bound to all that precedes it,
// and with only a Signature the block's text is empty. Unless a Reply is streamed, its Arguments must be JSON.
func NewServer(script modeltest.Script) *modeltest.Server {
	f := &fake{}
	return modeltest.NewServer(modeltest.Protocol{
		Routes: map[string]modeltest.Route{"/v1/messages": {
			Parse:  func(r *modeltest.Request) error { _, err := f.parse(r); return err },
			Answer: f.answer,
		}},
		Overflow: modeltest.Reply{Status: http.StatusBadRequest, Text: "prompt is too long"},
	}, script)
}

func (f *fake) answer(w *modeltest.Writer, r modeltest.Request, reply modeltest.Reply) {
	var signature string
	if reply.Reasoning+reply.Signature != "" {
		prefix, _ := f.parse(&modeltest.Request{Raw: r.Raw, Header: r.Header})
		signature = chain(prefix, reply.Reasoning)
		if len(reply.Calls) > 0 {
			f.owed.Store(reply.Calls[0].ID, prefix+reply.Text+reply.Rest)
		}
	}
	stop := "end_turn"
	if reply.Truncated {
		stop = "max_tokens"
	} else if len(reply.Calls) > 0 {
		stop = "tool_use"
	}
	uncached := r.Tokens() - reply.CachedTokens
	message := func(content []json.RawMessage, stop *string, output int) json.RawMessage {
		return modeltest.JSON(`{"id":"msg_1","type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%s,"usage":`+
			`{"input_tokens":%s,"cache_creation_input_tokens":%s,"cache_read_input_tokens":%s,"output_tokens":%s}}`,
			r.Model, content, stop, uncached-uncached/2, uncached/2, reply.CachedTokens, output)
	}
	if !r.Stream {
		w.Whole(message(blocks(reply, signature), &stop, reply.Tokens()))
		return
	}
	s := stream{Writer: w}
	s.event("message_start", `,"message":%s`, message([]json.RawMessage{}, nil, 1))
	s.event("ping", "")
	s.blocks(reply, signature)
	s.event("message_delta", `,"delta":{"stop_reason":%s},"usage":{"input_tokens":null,"output_tokens":%s}`, stop, reply.Tokens())
	s.event("message_stop", "")
}

const (
	thinkingBlock = `{"type":"thinking","thinking":%s,"signature":%s}`
	textBlock     = `{"type":"text","text":%s}`
	callBlock     = `{"type":"tool_use","id":%s,"name":%s,"input":%s,"caller":{"type":"direct"}}`
)

func blocks(reply modeltest.Reply, signature string) []json.RawMessage {
	content := []json.RawMessage{}
	if signature != "" {
		content = append(content, modeltest.JSON(thinkingBlock, reply.Reasoning, signature))
	}
	if text := reply.Text + reply.Rest; text != "" {
		content = append(content, modeltest.JSON(textBlock, text))
	}
	for _, call := range reply.Calls {
		content = append(content, modeltest.JSON(callBlock, call.ID, call.Name, json.RawMessage(call.Arguments)))
	}
	return content
}

type stream struct {
	*modeltest.Writer
	index int
}

func (s *stream) event(name, fields string, values ...any) {
	s.Event(name, modeltest.JSON(`{"type":"`+name+`"`+fields+`}`, values...))
}

func (s *stream) start(block json.RawMessage) {
	s.event("content_block_start", `,"index":%s,"content_block":%s`, s.index, block)
}

func (s *stream) delta(kind, field string, pieces ...string) {
	for _, piece := range pieces {
		s.event("content_block_delta", `,"index":%s,"delta":{"type":%s,%s:%s}`, s.index, kind, field, piece)
	}
}

func (s *stream) stop() {
	s.event("content_block_stop", `,"index":%s`, s.index)
	s.index++
}

func (s *stream) blocks(reply modeltest.Reply, signature string) {
	if signature != "" {
		s.start(modeltest.JSON(thinkingBlock, "", ""))
		s.delta("thinking_delta", "thinking", modeltest.Pieces(reply.Reasoning)...)
		s.delta("signature_delta", "signature", signature)
		s.stop()
	}
	speaks := reply.Text+reply.Rest != ""
	if speaks {
		s.start(modeltest.JSON(textBlock, ""))
	}
	s.Text(func(piece string) { s.delta("text_delta", "text", piece) })
	if speaks {
		s.stop()
	}
	for _, call := range reply.Calls {
		s.start(modeltest.JSON(callBlock, call.ID, call.Name, struct{}{}))
		s.delta("input_json_delta", "partial_json", "")
		if call.Arguments != "{}" {
			s.delta("input_json_delta", "partial_json", modeltest.Pieces(call.Arguments)...)
		}
		s.stop()
	}
}
