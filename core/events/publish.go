package events

import (
	"cmp"
	"encoding/json"
	"slices"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

const maxAnswerChars = 4000

// Ended publishes that a run is done or has failed. One that was cancelled starts nothing,
// and a delegate's end is news only to its delegator.
func Ended(tx *storage.Tx, setup *host.Setup, run *storage.Run, state storage.RunState, words string) error {
	if state == storage.Cancelled || run.Delegated {
		return nil
	}
	return announce(tx, setup, run, RunEnded, func(bot string) json.RawMessage {
		return tool.Encode(struct {
			Bot     string           `json:"bot"`
			Trigger storage.Trigger  `json:"trigger"`
			State   storage.RunState `json:"state"`
			Answer  string           `json:"answer"`
		}{bot, run.Trigger, state, say.Clip(words, maxAnswerChars)})
	})
}

// Called publishes what follows from a call that has ended: its own event, or that it changed a resource.
func Called(tx *storage.Tx, setup *host.Setup, run *storage.Run, call *storage.Call) error {
	used := setup.Tools.Get(cmp.Or(call.Result.Via, call.Tool))
	if !call.Result.OK || used == nil || used.Effect == policy.Read || used.Name == policy.Delegate.Name {
		return nil
	}
	if _, ours := used.Resource.(Resource); ours {
		p := readPublication(call.Arguments)
		event := &storage.Event{RunID: run.ID, Topic: p.Topic, Data: p.Data}
		// Those that may not hear it are told apart at delivery, so that the operator learns of them.
		return publish(tx, setup, run, event, slices.DeleteFunc(subscribers(setup, p.Topic), func(s host.Subscription) bool { return !wants(s, event) }))
	}
	return announce(tx, setup, run, ResourceChanged, func(bot string) json.RawMessage {
		var args policy.Args
		_ = json.Unmarshal([]byte(call.Arguments), &args) // The gate wrote them.
		// What a grant can constrain says where the change was. Its content stays behind.
		target := policy.Args{}
		for name := range used.Kinds {
			if value := args.At(name); value != nil && len(value) <= maxAnswerChars {
				target[name] = value
			}
		}
		return tool.Encode(struct {
			Bot    string      `json:"bot"`
			Tool   string      `json:"tool"`
			Target policy.Args `json:"target"`
		}{bot, used.Name, target})
	})
}

func subscribers(setup *host.Setup, topic string) (found []host.Subscription) {
	for _, s := range setup.Subscriptions {
		if s.Topic == topic {
			found = append(found, s)
		}
	}
	return found
}

// announce publishes one of the gateway's own events, unless nobody listens for it from the run's channel.
// Finding that out takes only the directory's cache.
func announce(tx *storage.Tx, setup *host.Setup, run *storage.Run, topic string, data func(bot string) json.RawMessage) error {
	candidates := subscribers(setup, topic)
	if len(candidates) == 0 {
		return nil
	}
	bot, err := tx.Bot(run.BotID)
	if err != nil {
		return err
	}
	event := &storage.Event{RunID: run.ID, Topic: topic, Data: data(bot.Name)}
	var listening []host.Subscription
	for _, s := range candidates {
		if heard, err := hears(tx, s, run.ChannelID); err != nil {
			return err
		} else if heard && wants(s, event) {
			listening = append(listening, s)
		}
	}
	if len(listening) == 0 {
		return nil
	}
	return publish(tx, setup, run, event, listening)
}

// hears reports whether the operator has let a channel's events reach a subscription.
func hears(tx *storage.Tx, s host.Subscription, source storage.ChannelID) (bool, error) {
	for _, address := range append([]chat.Address{s.Channel}, s.From...) {
		if channel, err := tx.ChannelAt(address); err != nil || channel != nil && channel.ID == source {
			return err == nil, err
		}
	}
	return false, nil
}

func wants(s host.Subscription, event *storage.Event) bool {
	var fields policy.Args
	_ = json.Unmarshal(event.Data, &fields) // It is an object.
	for name, patterns := range s.Where {
		value := fields.At(name)
		text := string(value)
		_ = json.Unmarshal(value, &text) // Only a string loses its quotes.
		if value == nil || !slices.ContainsFunc(patterns, func(pattern string) bool { return policy.Matches(pattern, text) }) {
			return false
		}
	}
	return true
}

func publish(tx *storage.Tx, setup *host.Setup, cause *storage.Run, event *storage.Event, to []host.Subscription) error {
	if cause.Borrowed {
		event.Data = json.RawMessage(`{}`) // Nothing that it wrote may be kept.
	}
	if err := tx.AddEvent(event); err != nil {
		return err
	}
	cascade, err := tx.LockCascade(cause)
	for _, s := range to {
		if err == nil {
			err = deliver(tx, setup, s, cause, event, &cascade)
		}
	}
	return err
}
