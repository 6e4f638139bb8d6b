package events

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"deputy/core/errand"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/policy"
	"deputy/storage"
)

// maxDepth is how many events can follow from one another, and maxCascade how many runs
// all the events below the first can begin. Without it, loops that fan out would grow by the factorial.
const maxDepth, maxCascade = 6, 40

func deliver(tx *storage.Tx, setup *host.Setup, s host.Subscription, cause *storage.Run, event *storage.Event, cascade *storage.Cascade) error {
	d := storage.Delivery{EventID: event.ID, Subscription: s.Name, Outcome: storage.Refused, Reason: refusal(tx, setup, s, cause, event.Topic), RootID: cascade.Root}
	if d.Reason == "" {
		d.Outcome, d.Reason = storage.Stopped, loop(s, cascade)
	}
	if d.Reason == "" {
		run, err := start(tx, s, cause, event)
		if err != nil {
			return err
		}
		tx.WakeAfterwards(run.LaneID)
		if d.Outcome, d.MessageID = storage.Delivered, run.MessageID; cascade.Root != 0 {
			cascade.Size++
		}
	}
	record(tx, d, cause, event.Topic)
	return nil
}

func record(tx *storage.Tx, d storage.Delivery, cause *storage.Run, topic string) {
	note := fmt.Sprintf("event %d for the subscription %s", d.EventID, d.Subscription)
	if d.Reason != "" {
		note += ": " + d.Reason
	}
	tx.SaveDelivery(d)
	tx.Audit(cause.Audit(storage.AuditEvent, storage.Detail{Tool: subscribing.Name, Arguments: onTopic(topic).String(), Outcome: string(d.Outcome), Note: note}))
}

// loop says why a delivery would be one too many, if it would.
func loop(s host.Subscription, cascade *storage.Cascade) string {
	switch {
	case slices.Contains(cascade.Through, s.Name):
		return "a loop: this subscription's own run led to the event"
	case len(cascade.Through) >= maxDepth:
		return fmt.Sprintf("%d events have followed from one another, which is the limit", maxDepth)
	case cascade.Size >= maxCascade:
		return fmt.Sprintf("the events of run %d have led to %d further runs, which is the limit", cascade.Root, maxCascade)
	}
	return ""
}

func start(tx *storage.Tx, s host.Subscription, cause *storage.Run, event *storage.Event) (*storage.Run, error) {
	channel, err := tx.EnsureChannel(s.Channel, "")
	if err != nil {
		return nil, err
	}
	e := errand.Errand{
		Key: fmt.Sprintf("event/%d/%s", event.ID, s.Name), Line: "event/" + s.Name,
		Brief:   storage.Brief{Trigger: storage.ByEvent, Ref: event.ID, Data: string(event.Data), MaySkip: true},
		Channel: channel.ID, Account: s.Account, Title: "the event " + event.Topic, Prompt: s.Prompt,
		Origin: cause.Origin, Within: cause.ID,
		Apart: true, // In the chat's history the data would reach later runs, which the publisher does not bound.
	}
	if channel.ID == cause.ChannelID {
		e.Direct, e.Thread = cause.Direct, cause.Thread
	}
	return errand.Start(tx, e)
}

// Confirm checks a delivery again as its run begins, which may be long after it was published.
// If the event may no longer be delivered it records that, and the caller ends the run in silence.
func Confirm(tx *storage.Tx, setup *host.Setup, run *storage.Run) (bool, error) {
	d, event, err := tx.DeliveryOf(run)
	if err != nil || d == nil {
		return false, err
	}
	cause, err := tx.Run(event.RunID)
	if err != nil {
		return false, err
	}
	cause.Borrowed = false // It was not when it published.
	d.Outcome, d.Reason = storage.Refused, "the config no longer has this subscription"
	for _, s := range subscribers(setup, event.Topic) {
		channel, err := tx.ChannelAt(s.Channel)
		if err != nil {
			return false, err
		}
		if s.Name == d.Subscription && s.Account == run.Account && channel != nil && channel.ID == run.ChannelID {
			d.Reason = refusal(tx, setup, s, cause, event.Topic)
		}
	}
	if d.Reason != "" {
		record(tx, *d, cause, event.Topic)
	}
	return d.Reason == "", nil
}

// refusal says why an event may not be delivered at this moment, if it may not. A check that fails refuses.
func refusal(tx *storage.Tx, setup *host.Setup, s host.Subscription, cause *storage.Run, topic string) string {
	reason, err := check(tx, setup, s, cause, topic)
	if state, halted := errors.AsType[identity.State](err); halted {
		return state.Error()
	} else if err != nil {
		slog.Error("could not check the delivery of an event", "subscription", s.Name, "error", err)
		return "the check failed; the gateway's log has the cause"
	}
	return reason
}

func check(tx *storage.Tx, setup *host.Setup, s host.Subscription, cause *storage.Run, topic string) (reason string, err error) {
	if cause.Borrowed {
		return "the run had read another channel's notes", nil
	}
	if heard, err := hears(tx, s, cause.ChannelID); !heard {
		return "it comes from a channel that is not under from", err
	}
	channel, err := tx.EnsureChannel(s.Channel, "")
	if err != nil {
		return "", err
	}
	bot, err := tx.BotNamed(s.Bot)
	if bot == nil {
		return "its bot is no longer declared", err
	}
	if person, err := tx.Acting(s.Account, s.As); person == nil {
		return "its person no longer holds the account that this node's config gives them", err
	}
	// The subscriber's own grants decide, so a publisher need not be able to receive what it sends.
	subscriber := &storage.Run{BotID: bot.ID, ChannelID: channel.ID, Account: s.Account}
	switch mode, err := modeOf(tx, setup, subscriber, subscribing, topic); {
	case mode == "":
		return "its bot does not serve that channel, or its person is not admitted there", err
	case mode == policy.Ask:
		return "events.subscribe is granted with mode ask, and a delivery asks nobody", nil
	case mode != policy.Auto:
		return "events.subscribe is not granted for this topic", nil
	}
	switch mode, err := modeOf(tx, setup, cause, publishing, topic); {
	case mode == "":
		return "the publisher is no longer admitted", err
	case mode == policy.Deny && Fields[topic] == nil:
		return "events.publish is no longer granted for this topic", nil
	}
	return "", nil
}

// modeOf is empty for a run that has no authority. For a paused bot it is Auto: the subscriber's run
// cannot begin until the bot is resumed, and Confirm decides then.
func modeOf(tx *storage.Tx, setup *host.Setup, run *storage.Run, permission policy.Tool, topic string) (policy.Mode, error) {
	authority, err := gate.AuthorityOf(tx, setup, run)
	if errors.Is(err, identity.Paused) {
		return policy.Auto, nil
	}
	if err != nil || authority == nil {
		return "", err
	}
	return authority.Chain.Decide(permission, onTopic(topic)).Mode, nil
}
