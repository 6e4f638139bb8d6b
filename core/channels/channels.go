// Package channels is the chat resource: it reads the calling channel's history, and posts to other channels.
package channels

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

const maxPostChars = 8000

// Resource is a gate.Resident.
type Resource struct{}

// Tools declares history and post.
func (Resource) Tools() []tool.Spec {
	type properties = map[string]*jsonschema.Schema
	object := func(p properties, required ...string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "object", Properties: p, Required: required, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	}
	return []tool.Spec{{
		Action: "history", Effect: policy.Read, Private: true,
		Description: "Read this chat channel's recent messages, as for a summary.",
		Schema: object(properties{
			"minutes": {Type: "integer", Minimum: new(1.0), Maximum: new(float64(maxMinutes)), Description: "How far back; default a day"},
			"thread":  {Type: "boolean", Description: "This thread instead of the channel"},
		}),
	}, {
		// Nothing is sent but by the commit of the result, so an interrupted call can be made again.
		Action: "post", Effect: policy.Risky, Idempotent: true, Mute: true, Kinds: map[string]policy.Kind{"channel": policy.Text},
		Description: "Post a message to another chat channel.",
		Schema: object(properties{
			"channel": {Type: "string", MaxLength: new(200), Description: "Its name or address"},
			"name":    {Type: "string", Description: "Omit; the gateway fills it in"},
			"text":    {Type: "string", Pattern: `\S`, MaxLength: new(maxPostChars), Description: "Markdown"},
		}, "channel", "text"),
	}}
}

// Call refuses, since the gate uses CallIn.
func (Resource) Call(context.Context, tool.Call) (json.RawMessage, error) {
	return nil, tool.Unsentf(tool.NotAllowed, "This tool works only in a run.")
}

// Resolve replaces the channel of a post with its address, and adds its name for approvers to read.
func (Resource) Resolve(tx *storage.Tx, run *storage.Run, _ *gate.Authority, action string, args policy.Args) (*tool.Error, error) {
	if action != "post" {
		return nil, nil
	}
	var typed string
	_ = json.Unmarshal(args["channel"], &typed) // The schema has made it a string.
	delete(args, "name")
	here, err := tx.SeatIn(run.ChannelID)
	if err != nil {
		return nil, err
	}
	found, err := served(tx, typed)
	if len(found) == 1 {
		args["channel"], args["name"] = tool.Encode(found[0].Address), tool.Encode(say.Clip(say.Line(found[0].Title()), 100))
	}
	switch {
	case run.LocalOnly || here != nil && here.LocalOnly:
		return tool.Errorf(tool.NotAllowed, "This conversation is local-only, so nothing from it may be posted elsewhere."), err
	case len(found) == 0:
		return tool.Errorf(tool.NotFound, "No channel that is served has that name or address."), err
	case len(found) > 1:
		return tool.Errorf(tool.InvalidArguments, "Several channels have that name. Give the address, such as slack:C0123."), err
	case found[0].ID == run.ChannelID:
		return tool.Errorf(tool.InvalidArguments, "That is this channel. Just answer."), err
	}
	return nil, err
}

// served returns the served channel with an address, or else those with that name.
func served(tx *storage.Tx, typed string) (found []*storage.Channel, err error) {
	all, err := tx.Channels()
	for _, c := range all {
		_, id := c.Address.Split()
		exact := string(c.Address) == typed
		// Anyone can name a group, so a name never passes for an address.
		named := c.Name != "" && !strings.Contains(typed, ":") && strings.EqualFold(strings.TrimPrefix(c.Name, "#"), strings.TrimPrefix(typed, "#"))
		if id == "*" || !exact && !named {
			continue
		}
		if seat, err := tx.Seat(&c); err != nil {
			return nil, err
		} else if seat != nil {
			found = append(found, &c)
		}
	}
	return found, err
}

// CallIn carries out a call of a run.
func (Resource) CallIn(ctx context.Context, h *host.Host, run *storage.Run, call tool.Call) (json.RawMessage, error) {
	if call.Action == "history" {
		return history(ctx, h, run, call)
	}
	var post tool.Post
	if err := call.Decode(&post); err != nil {
		return nil, err
	}
	connection, _ := chat.Address(post.Channel).Split()
	if _, connected := h.Setup().Connections[connection]; !connected {
		return nil, tool.Unsentf(tool.Failed, "The gateway has no connection to that channel's platform.")
	}
	call.Post(post)
	return tool.Encode("Queued for delivery."), nil
}
