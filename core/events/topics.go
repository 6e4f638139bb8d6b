// Package events lets one run start the next. An event is stored, checked and handed to its subscribers in
// the transaction of its cause, so it is delivered once if that commits and never if it does not.
// A subscriber's run works within the publisher's authority.
package events

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/gate"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Name is that of the resource, which a workspace has once it declares topics or subscriptions.
const Name = "events"

// The topics that only the gateway publishes.
const (
	RunEnded        = "run.ended"
	ResourceChanged = "resource.changed"
)

// Fields names what the data of each of those holds.
var Fields = map[string][]string{
	RunEnded:        {"bot", "trigger", "state", "answer"},
	ResourceChanged: {"bot", "tool", "target"},
}

const maxDataBytes = 16 << 10

var (
	publishing  = policy.Tool{Name: Name + ".publish", Effect: policy.Write, Kinds: map[string]policy.Kind{"topic": policy.Text}}
	subscribing = policy.Tool{Name: Name + ".subscribe", Effect: policy.Read, Kinds: publishing.Kinds}
)

func onTopic(topic string) policy.Args { return policy.Args{"topic": tool.Encode(topic)} }

// Receives reports whether one layer of grants lets a topic's events be delivered.
func Receives(grants []policy.Grant, topic string) bool {
	return policy.Chain{storage.Narrowing{Name: policy.BotLayer, Grants: grants}.Layer()}.Decide(subscribing, onTopic(topic)).Mode == policy.Auto
}

// Topic is one that an operator has declared.
type Topic struct {
	Description string
	Schema      *jsonschema.Resolved
}

// Resource declares the two permissions. A call of publish only checks: Called stores the event with the call's result.
type Resource struct {
	Topics map[string]Topic
	// Heard says that one of Topics has a subscriber. Until then no model is offered publish.
	Heard bool
}

// Tools declares publish and subscribe.
func (r Resource) Tools() []tool.Spec {
	topic := func() *jsonschema.Schema { return &jsonschema.Schema{Type: "string", MaxLength: new(100)} }
	return []tool.Spec{{
		Action: "publish", Effect: publishing.Effect, Kinds: publishing.Kinds, Idempotent: true, Mute: true, Passive: !r.Heard,
		Description: "Publish an event, which may start other work. A wrong topic or wrong data is answered with the topics and their schemas.",
		Schema:      &jsonschema.Schema{Type: "object", Required: []string{"topic"}, Properties: map[string]*jsonschema.Schema{"topic": topic(), "data": {Type: "object"}}},
	}, {
		Action: "subscribe", Effect: subscribing.Effect, Kinds: subscribing.Kinds, Passive: true,
		Description: "Receive the events that the config subscribes this channel to.",
		Schema:      &jsonschema.Schema{Type: "object", Required: []string{"topic"}, Properties: map[string]*jsonschema.Schema{"topic": topic()}},
	}}
}

// Call has nothing to do.
func (Resource) Call(context.Context, tool.Call) (json.RawMessage, error) {
	return tool.Encode("Published."), nil
}

// publication is the arguments of publish.
type publication struct {
	Topic string          `json:"topic"`
	Data  json.RawMessage `json:"data"`
}

func readPublication(arguments string) publication {
	p := publication{Data: json.RawMessage(`{}`)}
	_ = json.Unmarshal([]byte(arguments), &p) // They have passed the tool's schema.
	return p
}

// Resolve refuses what could not be published, before anyone is asked to approve it.
func (r Resource) Resolve(_ *storage.Tx, run *storage.Run, authority *gate.Authority, action string, args policy.Args) (*tool.Error, error) {
	p := readPublication(args.String())
	topic, declared := r.Topics[p.Topic]
	switch {
	case action != "publish":
		return tool.Errorf(tool.UnknownTool, "There is no such tool."), nil
	case run.Borrowed:
		return tool.Errorf(tool.NotAllowed, "This request has read another channel's notes, so it may publish nothing."), nil
	case len(p.Data) > maxDataBytes:
		return tool.Errorf(tool.TooLarge, "An event's data is at most %d KB.", maxDataBytes>>10), nil
	case !declared:
		return r.list(authority), nil
	}
	var data any
	err := json.Unmarshal(p.Data, &data)
	if err == nil {
		err = topic.Schema.Validate(data)
	}
	if err != nil {
		return tool.Errorf(tool.InvalidArguments, "The data does not fit (%s). %s", say.Clip(err.Error(), 300), r.describe(p.Topic)), nil
	}
	return nil, nil
}

// list names only the topics that the run may publish.
func (r Resource) list(authority *gate.Authority) *tool.Error {
	if authority == nil {
		return nil
	}
	lines := []string{"You cannot publish that topic."}
	for _, name := range slices.Sorted(maps.Keys(r.Topics)) {
		if authority.Chain.Decide(publishing, onTopic(name)).Mode != policy.Deny {
			lines = append(lines, r.describe(name))
		}
	}
	return &tool.Error{Code: tool.NotFound, Message: strings.Join(lines, "\n")}
}

func (r Resource) describe(name string) string {
	topic := r.Topics[name]
	return strings.TrimSpace(fmt.Sprintf("The topic %s takes data of the schema %s. %s", name, tool.Encode(topic.Schema.Schema()), topic.Description))
}
