package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"deputy/core/model"
	"deputy/core/route"
	"deputy/core/tool"
	"deputy/storage"
)

// Context is a workbench, not a warehouse. Whatever is longer than pastBytes is stored whole
// under a handle, so that a request can show less of it and the model can read on.
const (
	pastBytes = 2_000
	// The most that the run which got it sees at first of a result, and of a message or attachment.
	resultBytes, textBytes = 12_000, 60_000
	leastBytes             = 100
)

// keepResult stores long data, and leaves only its start in the result.
func (t *turn) keepResult(tx *storage.Tx, call *storage.Call, result tool.Result) (tool.Result, error) {
	if len(result.Data) <= pastBytes || t.Trigger == storage.ByCommand {
		return result, nil
	}
	if run, err := tx.Run(t.ID); err != nil || run.FinishedAt != nil {
		return cutResult(result, 0), err // Nothing will read it, and its message may have been deleted.
	}
	blob := &storage.Blob{RunID: t.ID, Tool: cmp.Or(result.Via, call.Tool), MediaType: "application/json", Data: result.Data, Labels: storage.Labels{
		AuthorID: t.RequesterID, ChannelID: t.ChannelID, Outside: call.Outside, LocalOnly: call.LocalOnly,
	}}
	err := tx.AddBlob(blob)
	result.Handle, result.Bytes = blob.ID, len(result.Data)
	return cutResult(result, resultBytes), err
}

// keepText is keepResult for a part of a message.
func (t *turn) keepText(tx *storage.Tx, text string) (model.Part, error) {
	if len(text) <= pastBytes {
		return model.Part{Text: text}, nil
	}
	blob := &storage.Blob{RunID: t.ID, MediaType: "text/plain", Data: []byte(text), Labels: t.Labels()}
	err := tx.AddBlob(blob)
	part := model.Part{Text: text, Handle: blob.ID}
	part.Text = cutText(part, textBytes)
	return part, err
}

func cutResult(result tool.Result, limit int) tool.Result {
	if result.Error != nil {
		result.Error = &tool.Error{Code: result.Error.Code, Message: tool.Fit(result.Error.Message, max(limit, 500))}
	}
	if len(result.Data) <= limit {
		return result
	}
	text := string(result.Data)
	if result.Cut {
		_ = json.Unmarshal(result.Data, &text) // Cut data is a string that this function wrote.
	}
	result.Data, result.Cut = tool.Encode(tool.Fit(text, limit)), true
	return result
}

// cutText keeps the start and the end of a long text, since a question often follows what it is about.
// It starts no new line, so quoted text stays quoted.
func cutText(part model.Part, limit int) string {
	if len(part.Text) <= limit {
		return part.Text
	}
	gap := " […] "
	if part.Handle != 0 {
		gap = fmt.Sprintf(" [… cut here; read_more has all of it, under handle %d …] ", part.Handle)
	}
	return slice(part.Text, 0, limit*3/4) + gap + slice(part.Text, len(part.Text)-limit/4, len(part.Text))
}

// slice is text[from:to] with both ends moved into the text and back to the start of a character.
func slice(text string, from, to int) string { return text[boundary(text, from):boundary(text, to)] }

func boundary(text string, at int) int {
	at = min(max(at, 0), len(text))
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// cut returns a message with each result and each of a user's texts within limit bytes, and those texts joined.
// Images are given their data, and are left out if it is not in pictures.
func cut(message model.Message, limit int, pictures map[int64][]byte) model.Message {
	if message.Role == model.Assistant {
		return message
	}
	var texts []string
	var rest []model.Part
	for _, part := range message.Parts {
		switch {
		case part.Image != nil && pictures[part.Image.Handle] != nil:
			rest = append(rest, model.Part{Image: &model.Image{MediaType: part.Image.MediaType, Data: pictures[part.Image.Handle]}})
		case part.Image != nil:
			texts = append(texts, "(The image is no longer shown.)")
		case part.Result != nil:
			shown := *part.Result
			if result := (tool.Result{}); len(shown.Content) > limit+leastBytes && json.Unmarshal([]byte(shown.Content), &result) == nil {
				shown.Content = encode(cutResult(result, limit))
			}
			rest = append(rest, model.Part{Result: &shown})
		default:
			texts = append(texts, cutText(part, limit))
		}
	}
	if len(texts) > 0 {
		rest = slices.Insert(rest, 0, model.Part{Text: strings.Join(texts, "\n")})
	}
	return model.Message{Role: message.Role, Parts: rest}
}

// transcript returns the run's own turns within room bytes, as far as that can be done, and how it cut them.
// Older results give way first, then all that is long, and last the oldest turns of calls, each with its results.
func (t *turn) transcript(room int) ([]model.Message, storage.Fit) {
	for fit := (storage.Fit{Limit: textBytes, Older: textBytes}); ; {
		messages := fitted(t.Steps, fit, t.pictures)
		fit.Bytes = weigh(messages)
		oldest := slices.IndexFunc(messages, func(m model.Message) bool { return m.Role == model.Tool })
		switch {
		case route.SizeOf(messages...) <= room:
			return messages, fit
		case fit.Older > fit.Limit/8 && fit.Older > leastBytes:
			fit.Older = max(fit.Older/4, leastBytes)
		case fit.Limit > pastBytes/4:
			fit.Limit = fit.Limit * 2 / 3
		case oldest > 0 && oldest < len(messages)-1:
			fit.Dropped++
		default:
			return messages, fit
		}
	}
}

// fitted turns steps into messages.
func fitted(steps []storage.Step, fit storage.Fit, pictures map[int64][]byte) []model.Message {
	messages := make([]model.Message, 0, len(steps))
	for i, step := range steps {
		switch {
		case step.Message.Role == model.Tool && fit.Dropped > 0 && len(messages) > 0:
			messages, fit.Dropped = messages[:len(messages)-1], fit.Dropped-1
		case step.Briefing != "":
			message := cut(step.Message, fit.Limit, pictures)
			message.Parts[0].Text = "<context>\n" + cutText(model.Part{Text: contextOf(step)}, fit.Limit) + "\n</context>\n" + message.Parts[0].Text
			messages = append(messages, message)
		case i < len(steps)-1:
			messages = append(messages, cut(step.Message, fit.Older, pictures))
		default:
			messages = append(messages, cut(step.Message, fit.Limit, pictures))
		}
	}
	return messages
}
