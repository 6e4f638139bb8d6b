package run

import (
	"slices"

	"deputy/core/model"
	"deputy/core/say"
	"deputy/storage"
)

// How much of the past a run sees.
const (
	historyRuns  = 20
	historyBytes = 48 << 10
	// A past result or overheard message is cut to pastCharacters, and a past question or answer to four times that.
	pastCharacters = 2000
)

// history turns finished runs, newest first, into messages that any model accepts, oldest first.
func history(past []storage.Exchange, offered []model.ToolSpec) []model.Message {
	var kept [][]model.Message
	room := historyBytes
	for _, exchange := range past {
		if exchange.Trigger == storage.ByReset {
			break
		}
		messages := retell(exchange, offered)
		if size(messages) > room {
			messages = retell(exchange, nil)
		}
		if room -= size(messages); room < 0 {
			break
		}
		kept = append(kept, messages)
	}
	slices.Reverse(kept)
	return slices.Concat(kept...)
}

// retell keeps a turn of calls only together with its results, and only if all its tools are offered now.
func retell(exchange storage.Exchange, offered []model.ToolSpec) (messages []model.Message) {
	all := exchange.Messages
	if len(all) == 0 {
		return nil
	}
	hidden := func(p model.Part) bool {
		return p.Call != nil && !slices.ContainsFunc(offered, func(t model.ToolSpec) bool { return t.Name == p.Call.Name })
	}
	messages = append(messages, model.Text(model.User, say.Clip(textOf(all[0]), 4*pastCharacters)))
	for i, message := range all[1:] {
		if message.Role != model.Tool || slices.ContainsFunc(all[i].Parts, hidden) {
			continue
		}
		results := model.Message{Role: model.Tool}
		for _, part := range message.Parts {
			result := *part.Result
			result.Content = say.Clip(result.Content, pastCharacters)
			results.Parts = append(results.Parts, model.Part{Result: &result})
		}
		messages = append(messages, all[i], results)
	}
	answer := "(This request was stopped or replaced before it was finished.)"
	switch exchange.State {
	case storage.Done:
		answer = say.Clip(textOf(all[len(all)-1]), 4*pastCharacters)
	case storage.Failed:
		answer = "(This request failed before it was finished.)"
	}
	return append(messages, model.Text(model.Assistant, answer))
}

func size(messages []model.Message) (bytes int) {
	for _, message := range messages {
		bytes += len(message.Opaque)
		for _, part := range message.Parts {
			if bytes += len(part.Text); part.Call != nil {
				bytes += len(part.Call.Arguments)
			} else if part.Result != nil {
				bytes += len(part.Result.Content)
			}
		}
	}
	return bytes
}
