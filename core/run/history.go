package run

import (
	"cmp"
	"encoding/json"
	"slices"

	"deputy/core/model"
	"deputy/core/route"
	"deputy/policy"
	"deputy/storage"
)

// A history is summarised once it passes summariseRuns or half of its room, so that
// the hard limits, which shift the prompt's prefix with every message, seldom apply.
const (
	summariseRuns, keptRuns = 24, 6
	historyBytes            = 48 << 10
	// Images are shown again for this many exchanges.
	pictureRuns = 3
)

// sinceReset drops what came before the conversation was last started afresh.
func (t *turn) sinceReset() {
	i := slices.IndexFunc(t.History, func(e storage.Exchange) bool { return e.Trigger == storage.ByReset })
	t.fresh = t.Summary.Text == ""
	for _, past := range t.History {
		// A run with no steps, as when its message was deleted, has told the model nothing.
		if len(past.Messages) > 0 || past.Trigger == storage.ByReset {
			t.fresh, t.heardUntil = false, max(t.heardUntil, past.MessageID)
		}
	}
	if i >= 0 {
		t.History, t.Summary = t.History[:i], storage.Summary{}
	}
}

// history returns the summary and the newest exchanges that fit in room bytes, oldest first, and how it told them.
// It notes whether they have grown enough to be summarised.
func (t *turn) history(room int) (_ []model.Message, layout storage.Layout) {
	var kept [][]model.Message
	var summary []model.Message
	if t.Summary.Text != "" && room > pastBytes/4 {
		layout.Summary, layout.SummaryLimit = storage.SummaryDigest(t.Summary.Text), room/3
		summary = summed(t.Summary.Text, layout.SummaryLimit)
	}
	left := room - route.SizeOf(summary...)
	for i, exchange := range t.History {
		told := retelling(exchange, t.mayCall)
		messages := retell(exchange, told, t.pictures)
		if route.SizeOf(messages...) > left {
			told = storage.Retelling{Run: exchange.RunID, Gist: max(left/3, pastBytes/4)}
			messages = retell(exchange, told, nil)
		}
		if left -= route.SizeOf(messages...); left < 0 {
			layout.LeftOut = len(t.History) - i
			break
		}
		if told.Bytes = weigh(messages); messages != nil {
			kept, layout.History = append(kept, messages), append(layout.History, told)
		}
	}
	t.overgrown = t.overgrown || len(t.History) >= summariseRuns || len(t.History) > 1 && left < (room-route.SizeOf(summary...))/2
	slices.Reverse(kept)
	slices.Reverse(layout.History)
	return append(summary, slices.Concat(kept...)...), layout
}

// summed tells a summary within limit bytes.
func summed(text string, limit int) []model.Message {
	return []model.Message{
		model.Text(model.User, quoted("A summary of this conversation so far:", cutText(model.Part{Text: text}, limit))),
		model.Text(model.Assistant, "Noted."),
	}
}

// gist is what was asked and what was answered: all that the conversation saw of an exchange.
func gist(exchange storage.Exchange, limit int) []model.Message {
	all := exchange.Messages
	if len(all) == 0 {
		return nil
	}
	answer := "(This request was stopped or replaced before it was finished.)"
	switch last := all[len(all)-1]; {
	case exchange.Borrowed:
		answer = "(This was answered from another channel's memory, and that loan has ended.)"
	case exchange.State == storage.Done && last.Role == model.Assistant:
		answer = cutText(model.Part{Text: textOf(last)}, limit)
	case exchange.State == storage.Failed:
		answer = "(This request failed before it was finished.)"
	}
	return []model.Message{cut(all[0], limit, nil), model.Text(model.Assistant, answer)}
}

// retelling chooses an exchange's turns of calls. It keeps one only together
// with its results, and only if the run that is listening may call all of its tools.
func retelling(exchange storage.Exchange, mayCall func(wire string) bool) storage.Retelling {
	told, all := storage.Retelling{Run: exchange.RunID}, exchange.Messages
	for i := 1; i < len(all); i++ {
		if all[i].Role == model.Tool && !slices.ContainsFunc(all[i-1].Parts, func(p model.Part) bool { return !retold(p, mayCall) }) &&
			!slices.ContainsFunc(all[i].Parts, func(p model.Part) bool { return fromUngranted(p, mayCall) }) {
			told.Results = append(told.Results, i)
		}
	}
	return told
}

// retell is the gist with the chosen calls in between.
func retell(exchange storage.Exchange, told storage.Retelling, pictures map[int64][]byte) []model.Message {
	ends, all := gist(exchange, cmp.Or(told.Gist, 4*pastBytes)), exchange.Messages
	if ends == nil || told.Gist != 0 {
		return ends
	}
	if len(pictures) > 0 {
		ends[0] = cut(all[0], 4*pastBytes, pictures)
	}
	messages := ends[:1:1]
	for _, i := range told.Results {
		if i < len(all) { // A replay may find fewer steps than were told.
			messages = append(messages, all[i-1], cut(all[i], pastBytes, nil))
		}
	}
	return append(messages, ends[1])
}

// retold reports whether a later run may be shown a part of an earlier one's turn.
func retold(part model.Part, mayCall func(wire string) bool) bool {
	return part.Call == nil || mayCall(part.Call.Name) && !fleeting(part.Call.Name, part.Call.Arguments)
}

// fleeting reports whether a call is for its own run alone. Working notes end with it,
// what it recalled may since have been forgotten or have left the audience, and a delegate's result may come from any tool.
func fleeting(name, arguments string) bool {
	var args rememberArgs
	return name == recallName || name == wireName(policy.Delegate.Name) || name == rememberName && (json.Unmarshal([]byte(arguments), &args) != nil || args.Where == "task" || args.Replaces != 0)
}

// loadPictures fetches the images of this run and of the last few.
func (t *turn) loadPictures(tx *storage.Tx) error {
	var firsts []model.Message
	if len(t.Steps) > 0 {
		firsts = append(firsts, t.Steps[0].Message)
	}
	for _, past := range t.History[:min(len(t.History), pictureRuns)] {
		firsts = append(firsts, past.Messages[:min(len(past.Messages), 1)]...)
	}
	t.pictures = nil
	for _, message := range firsts {
		for _, part := range message.Parts {
			if part.Image == nil || len(t.pictures) == maxPictures {
				continue
			}
			blob, err := tx.Blob(t.ConversationID, part.Image.Handle)
			if blob == nil {
				return err
			}
			if t.pictures == nil {
				t.pictures = map[int64][]byte{}
			}
			t.pictures[blob.ID] = blob.Data
		}
	}
	return nil
}
