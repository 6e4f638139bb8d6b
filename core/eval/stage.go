package eval

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/delegate"
	"deputy/core/events"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// evaluator is an admin whom every trial adds, to speak and approve where the config names nobody.
const evaluator = "evaluator"

// stage is the deployment as one case sees it.
type stage struct {
	declared storage.Declaration
	setup    *host.Setup
	channel  chat.Address
	platform chat.Platform
	speaker  string
}

// userOf is a person's id on the staged platform.
func userOf(name string) chat.User { return chat.User{ID: "eval-" + name, Name: name} }

func (e *Evaluation) stage(c *Case) (s stage, err error) {
	// Nothing that starts runs by itself, such as a schedule, is carried over.
	d := storage.Declaration{People: maps.Clone(e.Declared.People), Bots: maps.Clone(e.Declared.Bots), Channels: maps.Clone(e.Declared.Channels), DefaultBot: e.Declared.DefaultBot}
	s.channel = cmp.Or(c.Channel, chat.Connection(chat.Terminal).Address("eval"))
	connection, _ := s.channel.Split()
	s.platform = cmp.Or(e.Platforms[connection], chat.Platform(connection))
	here, declared := d.Channels[s.channel]
	if !declared {
		here = d.Channels[connection.Address("*")]
	}
	if c.Channel == "" {
		here = storage.DeclaredChannel{Bot: cmp.Or(c.Bot, d.DefaultBot), Grants: []policy.Grant{{Tool: "*"}}}
	}
	if e.Suite.Tools != nil {
		here.Grants = []policy.Grant{{Tool: "*"}}
	}
	d.Channels[s.channel] = here
	for name, bot := range d.Bots {
		if bot.LearnAfter = storage.NeverLearn; e.Suite.Tools != nil {
			bot.Grants = e.Suite.Grants
		}
		d.Bots[name] = bot
	}
	d.People[evaluator] = storage.DeclaredPerson{Admin: true}
	for name, person := range d.People {
		if person.Accounts = []chat.Account{s.platform.Account(userOf(name).ID)}; e.Suite.Tools != nil {
			person.Grants = nil
		}
		person.Accounts = append(person.Accounts, d.People[name].Accounts...)
		d.People[name] = person
	}
	s.speaker = cmp.Or(d.Bots[here.Bot].Holder, evaluator)
	if len(here.Members) > 0 && !slices.Contains(here.Members, s.speaker) && !slices.Contains(here.Members, "everyone") {
		s.speaker = here.Members[0]
	}
	s.declared, s.speaker = d, cmp.Or(c.As, s.speaker)
	if s.setup, err = e.staged(c); err == nil {
		s.setup.Connections[connection] = host.Connection{Adapter: &nowhere{s.platform}}
	}
	return s, err
}

// staged takes from the real setup only what is named here, so that whatever else may reach outside stays out.
func (e *Evaluation) staged(c *Case) (_ *host.Setup, faults error) {
	from := e.Setup
	setup := &host.Setup{
		Models: from.Models, Embedder: from.Embedder, Timezone: from.Timezone, Skills: from.Skills, Prices: from.Prices, Secrets: from.Secrets,
		Connections: map[chat.Connection]host.Connection{}, Resources: map[string]host.Resource{}, Tools: &tool.Catalog{},
	}
	for name, platform := range e.Platforms {
		setup.Connections[name] = host.Connection{Adapter: &nowhere{platform}}
	}
	catalog := cmp.Or(e.Suite.Tools, from.Tools)
	for name, resource := range catalog.Resources() {
		terms := from.Resources[name]
		if e.Suite.Tools != nil {
			terms = host.Resource{Trusted: slices.Contains(e.Suite.Trusted, name)}
		}
		terms.Credential, terms.Timeout = host.Credential{}, time.Minute
		double := understudy{name: name, results: c.Results}
		for _, t := range catalog.All() {
			if t.Name == name+"."+t.Spec.Action {
				double.specs = append(double.specs, t.Spec)
			}
		}
		switch original := resource.(type) {
		case delegate.Resource, events.Resource: // All that these do stays in the trial's workspace.
		case gate.Resolver:
			resource = resolvingUnderstudy{double, original}
		default:
			resource = double
		}
		var err error
		setup.Resources[name] = terms
		setup.Tools, err = setup.Tools.With(name, resource, double.specs)
		faults = errors.Join(faults, err)
	}
	return setup, faults
}

// understudy declares a resource's tools, and answers them from a case.
type understudy struct {
	name    string
	specs   []tool.Spec
	results []Result
}

// unscripted answers a call for which the case has no result.
const unscripted = "Nothing was found."

func (u understudy) Tools() []tool.Spec { return u.specs }

func (u understudy) Call(_ context.Context, call tool.Call) (json.RawMessage, error) {
	i := slices.IndexFunc(u.results, func(r Result) bool { return r.matches(u.name+"."+call.Action, call.Args.String()) })
	switch {
	case i < 0:
		return nil, tool.Unsentf(tool.NotFound, unscripted)
	case u.results[i].Error == nil:
		return u.results[i].Data, nil
	case u.results[i].Error.Code == tool.Unknown:
		return nil, errors.New("the case gives no answer")
	}
	return nil, u.results[i].Error
}

// resolvingUnderstudy still resolves arguments as the real resource does, since the grants judge what comes of that.
type resolvingUnderstudy struct {
	understudy
	original gate.Resolver
}

func (r resolvingUnderstudy) Resolve(tx *storage.Tx, run *storage.Run, authority *gate.Authority, action string, args policy.Args) (*tool.Error, error) {
	return r.original.Resolve(tx, run, authority, action, args)
}

// nowhere is a platform that takes every message and delivers none. A trial reads them from the outbox.
type nowhere struct{ platform chat.Platform }

func (n *nowhere) Platform() chat.Platform                             { return n.platform }
func (*nowhere) Pace() chat.Pace                                       { return chat.Pace{} }
func (*nowhere) Render(markdown string) []chat.Part                    { return []chat.Part{{Plain: markdown}} }
func (*nowhere) Send(context.Context, chat.Outgoing) (string, error)   { return rand.Text(), nil }
func (*nowhere) Edit(context.Context, string, chat.Outgoing) error     { return nil }
func (*nowhere) OpenDM(_ context.Context, user string) (string, error) { return user, nil }
func (*nowhere) CanSee(context.Context, string, string) (bool, error)  { return true, nil }
func (*nowhere) GroupMembers(context.Context, string) ([]string, error) {
	return []string{userOf(evaluator).ID}, nil
}

func (*nowhere) Listen(ctx context.Context, _ chat.Inbox) error {
	<-ctx.Done()
	return ctx.Err()
}
