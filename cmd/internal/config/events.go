package config

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/chat"
	"deputy/core/events"
	"deputy/core/host"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

var eventName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,59}$`)

func (l *loader) checkEventName(n *node) {
	if !eventName.MatchString(n.key) {
		l.fault(n.line, `%s cannot be a name here; use at most 60 letters (A to Z), digits, ".", "-" and "_"`, n.label())
	}
}

// addEvents reads the topics, and adds the resource through which they are granted, if the file speaks of events.
func (l *loader) addEvents(opened map[string]tool.Resource) {
	section := cmp.Or(l.root.get("topics"), l.root.get("subscriptions"))
	if section == nil {
		return
	}
	if _, taken := l.config.Resources[events.Name]; taken {
		l.fault(section.line, "%s needs the name %s for its own tools; rename that resource", section.key, events.Name)
	}
	resource := events.Resource{Topics: map[string]events.Topic{}}
	for _, n := range l.named(l.root.get("topics")) {
		if l.checkEventName(n); events.Fields[n.key] != nil {
			l.fault(n.line, "%s is the gateway's own topic, and needs no declaring", n.label())
		}
		resource.Topics[n.key] = l.topic(n)
	}
	for _, n := range l.named(l.root.get("subscriptions")) {
		if topic := n.get("topic"); topic != nil && events.Fields[topic.text] == nil {
			resource.Heard = true
		}
	}
	l.topics, opened[events.Name] = resource.Topics, resource
	l.config.Resources[events.Name] = Resource{Type: events.Name, Timeout: defaultResourceTimeout, Trusted: true}
}

func (l *loader) topic(n *node) (topic events.Topic) {
	l.fields(n, keys{
		"description": value(l, &topic.Description, filled),
		"schema": func(n *node) {
			before := len(l.faults)
			schema := manifestReader{l}.schema(n, "object", keys{"additionalProperties": func(*node) {}})
			open := false
			if given := n.get("additionalProperties"); given != nil {
				value(l, &open, boolean)(given)
			}
			if !open {
				schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
			}
			var err error
			if topic.Schema, err = schema.Resolve(nil); len(l.faults) == before && (err != nil || schema.Type != "object") {
				l.fault(n.line, "schema: %v", cmp.Or(err, errors.New("an event's data is an object; put this under properties")))
			}
		},
	}, "schema")
	return topic
}

func (l *loader) subscriptions(section *node) {
	for _, n := range l.named(section) {
		l.checkEventName(n)
		l.config.Subscriptions = append(l.config.Subscriptions, l.subscription(n))
	}
}

func (l *loader) subscription(n *node) host.Subscription {
	// fields is nil for a topic whose data may hold anything.
	fields := maps.Clone(events.Fields)
	for name, topic := range l.topics {
		if fields[name] = nil; topic.Schema != nil && topic.Schema.Schema().AdditionalProperties != nil {
			fields[name] = slices.AppendSeq([]string{}, maps.Keys(topic.Schema.Schema().Properties))
		}
	}
	s, before := host.Subscription{Name: n.key}, l.doubts()
	l.fields(n, keys{
		"topic":   value(l, &s.Topic, nameIn(l, "topics", fields)),
		"channel": value(l, &s.Channel, l.lender),
		"bot":     value(l, &s.Bot, nameIn(l, "bots", l.config.Bots)),
		"as":      value(l, &s.As, nameIn(l, "people", l.config.People)),
		"prompt":  value(l, &s.Prompt, filled),
		"where":   func(n *node) { s.Where = l.constraints(n) },
		"from": func(n *node) {
			values(l, n, l.lender, func(item *node, from chat.Address) {
				// Only a note, since a DM is served with no entry, and a command can have a channel served.
				if s.From = append(s.From, from); l.declaring(from.Split()) == "" {
					l.note("Line %d: the subscription %s hears %s, which is not under channels; check its id.", item.line, s.Name, from)
				}
			})
		},
	}, "topic", "channel", "prompt")
	if l.doubts() > before {
		return s
	}
	for _, field := range l.named(n.get("where")) {
		if head, _, _ := strings.Cut(field.key, "."); fields[s.Topic] != nil && !slices.Contains(fields[s.Topic], head) {
			l.fault(field.line, "the data of %s has no field %s; %s", s.Topic, quote(head), l.suggest(head, slices.Values(fields[s.Topic])))
		}
		if field.key == "bot" && events.Fields[s.Topic] != nil {
			l.checkPatterns(field, s.Where[field.key], l.botNames())
		}
		for _, state := range s.Where[field.key] {
			if s.Topic == events.RunEnded && field.key == "state" && !policy.Matches(state, string(storage.Done)) && !policy.Matches(state, string(storage.Failed)) {
				l.fault(field.line, "the state of %s is done or failed, and never %s", s.Topic, quote(state))
			}
		}
	}
	connection, id := s.Channel.Split()
	channel := l.config.Channels[l.declaring(connection, id)]
	if _, named := l.config.Channels[s.Channel]; named && s.Bot != "" && s.Bot != channel.Bot {
		l.fault(n.get("bot").line, "%s is served by %s; name a channel of this bot's, or remove the key", quote(string(s.Channel)), channel.Bot)
	}
	s.Bot = cmp.Or(s.Bot, l.botIn(s.Channel))
	if !events.Receives(l.config.Bots[s.Bot].Grants, s.Topic) || !events.Receives(channel.Grants, s.Topic) {
		l.note("The subscription %s receives nothing until both the bot %s and the channel %s are granted events.subscribe for %s.", s.Name, s.Bot, s.Channel, s.Topic)
	}
	s.As = cmp.Or(s.As, l.config.Bots[s.Bot].Holder)
	if s.Account = l.accountIn(s.Channel, l.config.People[s.As]); s.Account == "" {
		l.fault(n.line, "%s needs a person whose authority applies; add as, or give its bot a holder", n.label())
	}
	return s
}
