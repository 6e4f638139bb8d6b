package transfer

import (
	"slices"
	"strings"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/ops"
	"deputy/policy"
	"deputy/storage"
)

// Terms is what a bot may do on one gateway, from the config and from commands.
type Terms struct {
	// Line holds the bot's ancestors, eldest first, and then the bot.
	Line     []bot     `json:"line"`
	Channels []channel `json:"channels"`
	// Tools are those that the line's grants let through, and Resources those that they belong to.
	Tools     []string            `json:"tools"`
	Resources map[string]resource `json:"resources"`
	// Restricted holds the people who have grants of their own.
	Restricted []restricted   `json:"restricted"`
	Blocked    []chat.Account `json:"blocked"`
	// Disabled have only an address and grants, whose revocations hold if one is enabled again.
	Disabled []channel `json:"disabled"`
}

// Name is the bot's.
func (t Terms) Name() string { return t.own().Name }

func (t Terms) own() bot { return t.Line[len(t.Line)-1] }

type bot struct {
	Name     string        `json:"name"`
	Holder   *person       `json:"holder,omitempty"`
	Persona  string        `json:"persona,omitempty"`
	MaxSteps int           `json:"max_steps"`
	Budget   policy.Budget `json:"budget,omitzero"`
	Grants   []grant       `json:"grants"`
}

// channel is one that the bot serves. Unless it is Declared or Enabled, its connection's "*" entry serves it.
type channel struct {
	Address   chat.Address  `json:"address"`
	Name      string        `json:"name,omitempty"`
	Declared  bool          `json:"declared,omitempty"`
	Enabled   bool          `json:"enabled,omitempty"`
	Members   *circle       `json:"members,omitempty"`
	Approvers *circle       `json:"approvers,omitempty"`
	AnswerAll bool          `json:"answer_all,omitempty"`
	LocalOnly bool          `json:"local_only,omitempty"`
	Language  string        `json:"language,omitempty"`
	Budget    policy.Budget `json:"budget,omitzero"`
	Grants    []grant       `json:"grants,omitempty"`
	// Inherited are those of the "*" entry.
	Inherited []grant `json:"inherited,omitempty"`
}

type grant struct {
	Spec     policy.Grant `json:"spec"`
	Declared bool         `json:"declared,omitempty"`
	Revoked  bool         `json:"revoked,omitempty"`
	// Owner is set for a DM's first grant, which lasts only while that account owns the bot.
	Owner chat.Account `json:"owner,omitempty"`
}

type resource struct {
	Secret    string `json:"secret,omitempty"`
	Trusted   bool   `json:"trusted,omitempty"`
	LocalOnly bool   `json:"local_only,omitempty"`
}

type person struct {
	Name     string         `json:"name"`
	Accounts []chat.Account `json:"accounts"`
}

type restricted struct {
	Person person  `json:"person"`
	Grants []grant `json:"grants"`
}

type circle struct {
	Everyone bool           `json:"everyone,omitempty"`
	People   []person       `json:"people,omitempty"`
	Groups   []chat.Account `json:"groups,omitempty"`
}

// survey is a bot's Terms, with the portable names of the gateway's ids.
type survey struct {
	Terms
	people    map[storage.PersonID]*person
	addresses map[storage.ChannelID]chat.Address
	layers    map[storage.Subject][]grant
}

func surveyOf(o ops.Ops, subject *storage.Bot) (*survey, error) {
	s := &survey{people: map[storage.PersonID]*person{}, addresses: map[storage.ChannelID]chat.Address{}, layers: map[storage.Subject][]grant{}}
	rows, err := o.Tx.GrantHistory()
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		s.layers[row.Subject] = append(s.layers[row.Subject], grant{row.Spec, row.Declared, row.Revoked, row.Owner})
	}
	for _, add := range []func(ops.Ops, *storage.Bot) error{s.addPeople, s.addLine, s.addChannels} {
		if err := add(o, subject); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *survey) addPeople(o ops.Ops, _ *storage.Bot) error {
	holdings, err := o.Tx.Holdings()
	var limited []storage.PersonID
	for _, h := range holdings {
		if s.people[h.ID] == nil {
			if s.people[h.ID] = (&person{Name: h.Name}); h.Restricted {
				limited = append(limited, h.ID)
			}
		}
		s.people[h.ID].Accounts = append(s.people[h.ID].Accounts, h.Account)
		if h.Standing == storage.Blocked {
			s.Blocked = append(s.Blocked, h.Account)
		}
	}
	for _, id := range limited {
		s.Restricted = append(s.Restricted, restricted{*s.people[id], s.layers[storage.Subject{PersonID: id}]})
	}
	return err
}

func (s *survey) addLine(o ops.Ops, subject *storage.Bot) error {
	line, err := o.Tx.Lineage(subject)
	if err != nil {
		return err
	}
	var chain policy.Chain
	for _, b := range line {
		own := storage.Subject{BotID: b.ID}
		layer, err := o.Tx.Layer(own, 0)
		if err != nil {
			return err
		}
		chain = append(chain, layer)
		s.Line = append(s.Line, bot{b.Name, s.people[b.HolderID], b.Persona, b.MaxSteps, b.Budget, s.layers[own]})
	}
	setup := o.Host.Setup()
	s.Resources = map[string]resource{}
	for _, t := range gate.Visible(setup.Tools, chain) {
		name, _, _ := strings.Cut(t.Name, ".")
		s.Tools = append(s.Tools, t.Name)
		if r, declared := setup.Resources[name]; declared {
			s.Resources[name] = resource{r.Credential.Secret, r.Trusted, r.LocalOnly}
		}
	}
	slices.Sort(s.Tools)
	return nil
}

func (s *survey) addChannels(o ops.Ops, subject *storage.Bot) error {
	channels, err := o.Tx.Channels()
	if err != nil {
		return err
	}
	for _, c := range channels {
		grants := s.layers[storage.Subject{BotID: subject.ID, ChannelID: c.ID}]
		if s.addresses[c.ID] = c.Address; c.Disabled {
			s.Disabled = append(s.Disabled, channel{Address: c.Address, Grants: grants})
		}
		seat, err := o.Tx.Seat(&c)
		if err != nil {
			return err
		}
		if seat == nil || seat.Bot.ID != subject.ID {
			continue
		}
		served := channel{
			Address: c.Address, Name: c.Name, Declared: c.Declared != nil, Enabled: c.Declared == nil && c.Enabled != nil,
			Members: s.circle(seat.Members), Approvers: s.circle(seat.Approvers), AnswerAll: seat.AnswerAll, LocalOnly: seat.LocalOnly,
			Language: seat.Language, Budget: seat.Budget, Grants: grants,
		}
		if seat.Template != 0 {
			served.Inherited = s.layers[storage.Subject{BotID: subject.ID, ChannelID: seat.Template}]
		}
		s.Channels = append(s.Channels, served)
	}
	return nil
}

func (s *survey) circle(stored *storage.Circle) *circle {
	if stored == nil {
		return nil
	}
	c := &circle{Everyone: stored.Everyone, Groups: stored.Groups}
	for _, id := range stored.People {
		if p := s.people[id]; p != nil {
			c.People = append(c.People, *p)
		}
	}
	return c
}
