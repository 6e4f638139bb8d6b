package view

import (
	"cmp"
	"strings"

	"deputy/core/chat"
	"deputy/core/command"
	"deputy/core/explain"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

// Trial is a call to ask about. Arguments is JSON or key=value words, and Account may be empty.
type Trial struct {
	Tool, Arguments string
	Account         chat.Account
	Tainted         bool
}

// Grants is the layers that apply in a channel, for an admin.
type Grants struct {
	Column
	Layers []Layer
	Tools  []string
	People []storage.Person
	// Verdict is the answer to a Trial, and Problem why there is none.
	Verdict *explain.Explanation
	Problem string
}

// Layer is a bot's own grants, or those in one channel.
type Layer struct {
	OfBot   bool
	Channel storage.ChannelID
	Grants  []storage.Grant
}

// Grants also explains a trial, if that names a tool.
func (v View) Grants(channel storage.ChannelID, trial Trial) (g Grants, err error) {
	seat, err := v.Seat(channel)
	if err = cmp.Or(v.AdminOnly(), err); err != nil {
		return g, err
	}
	g.Column = Column{v.placeOf(seat.Channel), seat.Bot.Name}
	for _, ofBot := range []bool{false, true} {
		grants, err := v.Ops.Grants(layerOf(seat, ofBot))
		if g.Layers = append(g.Layers, Layer{ofBot, channel, grants}); err != nil {
			return g, err
		}
	}
	for _, t := range v.Host.Setup().Tools.All() {
		g.Tools = append(g.Tools, t.Name)
	}
	if g.People, err = v.Tx.People(); err != nil || trial.Tool == "" {
		return g, err
	}
	g.Verdict, err = v.try(seat, trial)
	g.Problem, err = refusalIn(err)
	return g, err
}

func layerOf(seat *storage.Seat, ofBot bool) ops.Layer {
	if ofBot {
		return ops.Layer{Subject: storage.Subject{BotID: seat.Bot.ID}}
	}
	return ops.LayerOf(seat)
}

func (v View) try(seat *storage.Seat, trial Trial) (*explain.Explanation, error) {
	arguments, err := command.TypedArguments(trial.Arguments)
	if err != nil {
		return nil, err
	}
	if v.Host.Setup().Tools.Get(trial.Tool) == nil {
		return nil, say.Errorf("No resource has a tool %s.", say.Code(say.Clip(trial.Tool, 100)))
	}
	origins, err := explain.Stored(v.Tx)
	if err != nil {
		return nil, err
	}
	authority, err := explain.AuthorityIn(v.Tx, v.Host.Setup(), seat, trial.Account)
	if err != nil {
		return nil, err
	}
	call := explain.Call{Tool: trial.Tool, Arguments: arguments}
	if trial.Tainted {
		call.Outside = explain.Supposed
	}
	e := explain.Explainer{Setup: v.Host.Setup(), Origins: origins}.Explain(authority, call)
	return &e, e.FindStanding(v.Tx, authority)
}

// Edit adds a grant, written as for /grant, or revokes one by its number or its tool.
func (v View) Edit(channel storage.ChannelID, ofBot bool, grant, revoke string) (string, error) {
	seat, err := v.Seat(channel)
	if err = cmp.Or(v.AdminOnly(), err); err != nil {
		return "", err
	}
	if revoke != "" {
		revoked, err := v.Revoke(layerOf(seat, ofBot), revoke)
		return "Revoked " + say.Code(strings.Join(revoked, ", ")) + ".", err
	}
	words, err := command.Words(grant)
	if err != nil {
		return "", err
	}
	added, err := v.Grant(layerOf(seat, ofBot), words)
	return "Granted " + say.Code(added.String()) + ".", err
}
