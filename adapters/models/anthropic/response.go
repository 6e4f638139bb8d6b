package anthropic

import (
	"cmp"

	"deputy/adapters/models"
	"deputy/core/model"
)

type reply struct {
	Content    []block         `json:"content"`
	StopReason string          `json:"stop_reason"`
	Usage      usage           `json:"usage"`
	Error      *models.Problem `json:"error"`
}

type usage struct {
	Uncached int64 `json:"input_tokens"`
	Written  int64 `json:"cache_creation_input_tokens"`
	Read     int64 `json:"cache_read_input_tokens"`
	Output   int64 `json:"output_tokens"`
}

type event struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message *reply `json:"message"`
	Block   block  `json:"content_block"`
	Delta   struct {
		Text       string `json:"text"`
		JSON       string `json:"partial_json"`
		Thinking   string `json:"thinking"`
		Signature  string `json:"signature"`
		StopReason string `json:"stop_reason"`
	} `json:"delta"`
	Usage *usage         `json:"usage"`
	Error models.Problem `json:"error"`
}

// answer implements models.Answer.
type answer struct {
	origin models.Origin
	before *prefix
	text   models.Text
	reply  reply
	// streamed holds each block's deltas: its text, its input or its thinking.
	streamed map[int][]byte
	ended    bool
}

func (a *answer) Whole(data []byte) *model.Error {
	if failed := models.Decode(data, &a.reply); failed != nil {
		return failed
	} else if a.reply.Error != nil {
		return a.reply.Error.Failure()
	}
	a.ended = true
	return nil
}

func (a *answer) Event(data []byte) (bool, *model.Error) {
	// Counts are cumulative, so those that an event holds replace the earlier ones.
	e := event{Message: &a.reply, Usage: &a.reply.Usage}
	if failed := models.Decode(data, &e); failed != nil {
		return false, failed
	}
	switch e.Type {
	case "error":
		return false, e.Error.Failure()
	case "content_block_start":
		a.reply.Content = append(a.reply.Content, e.Block)
		a.text.Break()
		a.text.Add(e.Block.Text)
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(a.reply.Content) {
			return false, models.Broken("the stream continues a block that it never started")
		}
		if a.streamed == nil {
			a.streamed = map[int][]byte{}
		}
		a.streamed[e.Index] = append(a.streamed[e.Index], cmp.Or(e.Delta.Text, e.Delta.JSON, e.Delta.Thinking)...)
		a.reply.Content[e.Index].Signature += e.Delta.Signature
		a.text.Add(e.Delta.Text)
	case "message_delta":
		a.reply.StopReason = cmp.Or(e.Delta.StopReason, a.reply.StopReason)
	case "message_stop":
		a.ended = true
	}
	return a.ended, nil
}

func (a *answer) Response() (model.Response, *model.Error) {
	switch reason := a.reply.StopReason; {
	case !a.ended || reason == "":
		return model.Response{}, models.Unfinished()
	case reason == "refusal":
		return model.Response{}, models.Filtered()
	case reason == "model_context_window_exceeded":
		return model.Response{}, &model.Error{Failure: model.Overflow, Detail: "the answer ran into the end of the context window"}
	}
	used := a.reply.Usage
	return model.Response{
		Message:   a.turn(),
		Truncated: a.reply.StopReason == "max_tokens",
		Usage:     model.Usage{Input: used.Uncached + used.Written + used.Read, Cached: used.Read, Output: used.Output},
	}, nil
}

func (a *answer) turn() model.Message {
	turn := model.Message{Role: model.Assistant}
	var kept thinking
	for i, b := range a.reply.Content {
		more := string(a.streamed[i])
		switch b.Type {
		case "text":
			if text := b.Text + more; !models.Blank(text) {
				turn.Parts = append(turn.Parts, model.Part{Text: text})
			}
		case "tool_use":
			turn.Parts = append(turn.Parts, model.Part{Call: &model.Call{ID: b.ID, Name: b.Name, Arguments: cmp.Or(more, string(b.Input))}})
		case "thinking", "redacted_thinking":
			if b.Thinking != nil {
				*b.Thinking += more
			}
			kept.Blocks = append(kept.Blocks, thought{len(turn.Parts) + len(kept.Blocks), b})
		}
	}
	models.IdentifyCalls(turn.Parts)
	// A turn that was cut off while thinking cannot be sent back with it.
	if n := len(kept.Blocks); n > 0 && kept.Blocks[n-1].At < len(turn.Parts)+n-1 {
		a.before.add(turn.Role, turn.Parts)
		kept.Digest = a.before.digest()
		turn.Opaque = models.Keep(a.origin, kept)
	}
	return turn
}
