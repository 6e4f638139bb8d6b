package ops

import (
	"slices"
	"strconv"
	"strings"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

// Layer is the layer that an operation changes: a bot's own, or a bot's in one channel.
type Layer struct {
	storage.Subject
	template storage.ChannelID
}

// LayerOf returns a channel's layer.
func LayerOf(seat *storage.Seat) Layer {
	return Layer{storage.Subject{BotID: seat.Bot.ID, ChannelID: seat.Channel.ID}, seat.Template}
}

// Grants lists the grants in force in a layer, those that it takes from a wildcard entry included.
func (o Ops) Grants(layer Layer) ([]storage.Grant, error) {
	grants, err := o.Tx.Grants(layer.Subject)
	if err != nil || layer.template == 0 {
		return grants, err
	}
	inherited, err := o.Tx.Grants(storage.Subject{BotID: layer.BotID, ChannelID: layer.template})
	return append(grants, inherited...), err
}

// Grant adds the grant that the words describe, and lifts what an earlier Revoke denied of its tools.
// It refuses a grant that would decide nothing, such as one of a tool that the bot does not have.
func (o Ops) Grant(layer Layer, words []string) (policy.Grant, error) {
	if err := o.requireAdmin(); err != nil {
		return policy.Grant{}, err
	}
	grant, err := policy.ParseGrant(words)
	if err != nil {
		return grant, say.Errorf("That is not a grant: %s", say.Literal(err.Error()))
	}
	existing, err := o.Grants(layer)
	if err != nil {
		return grant, err
	}
	var kept []policy.Grant
	for _, row := range existing {
		spec := row.Spec
		if grant.Mode == "" && len(grant.Where) > 0 && len(grant.AutoWhen) == 0 && spec.Mode != policy.Deny && len(spec.Where) == 0 && policy.Covers(spec.Tool, grant.Tool) {
			return grant, say.Errorf("That would limit nothing, because grant #%d, %s, allows every value. Revoke that one first.", row.ID, say.Code(spec.String()))
		}
		lifted := grant.Mode != policy.Deny && !row.Declared && spec.Mode == policy.Deny && len(spec.Where) == 0 && policy.Covers(grant.Tool, spec.Tool)
		if !lifted {
			kept = append(kept, spec)
		} else if err := o.revokeGrant(row); err != nil {
			return grant, err
		}
	}
	var above *policy.Layer
	name := policy.BotLayer
	if layer.ChannelID != 0 {
		name = policy.ChannelLayer
		if above, err = o.Tx.Layer(storage.Subject{BotID: layer.BotID}, 0); err != nil {
			return grant, err
		}
	}
	for _, fault := range policy.Lint(name, append(kept, grant), o.Host.Setup().Tools.Declared(), above) {
		if fault.Index == len(kept) {
			return grant, say.Errorf("Not granted: %s", say.Literal(fault.Message))
		}
	}
	return grant, o.addGrant(layer.Subject, grant, "")
}

// Revoke takes the tools that match a pattern away from a layer, and returns their names. Where a wider
// grant still covers one, it adds a deny. Given a grant's number instead, it ends that grant alone.
func (o Ops) Revoke(layer Layer, typed string) (revoked []string, err error) {
	if err := o.requireAdmin(); err != nil {
		return nil, err
	}
	own, err := o.Tx.Grants(layer.Subject)
	if err != nil {
		return nil, err
	}
	if id, err := strconv.ParseInt(strings.TrimPrefix(typed, "#"), 10, 64); err == nil {
		i := slices.IndexFunc(own, func(g storage.Grant) bool { return g.ID == id })
		if i < 0 {
			return nil, say.Errorf("There is no grant #%d to revoke there. What a wildcard entry grants is revoked by the tool's name.", id)
		}
		return []string{own[i].Spec.String()}, o.revokeGrant(own[i])
	}
	before, err := o.permitted(layer, "*")
	if err != nil {
		return nil, err
	}
	for _, row := range own {
		if row.Spec.Mode != policy.Deny && policy.Covers(typed, row.Spec.Tool) {
			if err := o.revokeGrant(row); err != nil {
				return nil, err
			}
			revoked = append(revoked, row.Spec.Tool)
		}
	}
	left, err := o.permitted(layer, typed)
	for _, name := range left {
		if revoked = append(revoked, name); err == nil {
			err = o.addGrant(layer.Subject, policy.Grant{Tool: name, Mode: policy.Deny}, "")
		}
	}
	if err != nil || len(revoked) > 0 {
		slices.Sort(revoked)
		return slices.Compact(revoked), err
	}
	if near := policy.Suggest(typed, before); near != "" {
		return nil, say.Errorf("%s is not granted there. Did you mean %s?", say.Code(typed), say.Code(near))
	}
	return nil, say.Errorf("%s is not granted there.", say.Code(typed))
}

// permitted names the tools that match a pattern and that a layer, taken alone, lets through.
func (o Ops) permitted(layer Layer, pattern string) (names []string, err error) {
	rules, err := o.Tx.Layer(layer.Subject, layer.template)
	for _, t := range gate.Visible(o.Host.Setup().Tools, policy.Chain{rules}) {
		if policy.Matches(pattern, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names, err
}

// revokeAdded ends what commands granted to a subject. What they denied stays denied.
func (o Ops) revokeAdded(subject storage.Subject) error {
	grants, err := o.Tx.Grants(subject)
	for _, grant := range grants {
		if err == nil && !grant.Declared && grant.Spec.Mode != policy.Deny {
			err = o.revokeGrant(grant)
		}
	}
	return err
}

// equip gives the actor's DM or room all its bot's tools, for as long as they own the bot.
func (o Ops) equip(subject storage.Subject) error {
	return o.addGrant(subject, policy.Grant{Tool: "*"}, o.Actor.Account)
}

func (o Ops) addGrant(subject storage.Subject, grant policy.Grant, owner chat.Account) error {
	o.audit(storage.AuditGrant, subject, storage.Detail{Tool: grant.Tool, Note: grant.String()})
	return o.Tx.AddGrant(subject, grant, owner)
}

func (o Ops) revokeGrant(row storage.Grant) error {
	o.audit(storage.AuditRevoke, row.Subject, storage.Detail{Tool: row.Spec.Tool, Rule: row.ID, Note: row.Spec.String()})
	return o.Tx.RevokeGrant(row.ID)
}

// ListedGrant is a grant in force, with the name of its layer.
type ListedGrant struct {
	ID      int64  `json:"id"`
	Bot     string `json:"bot,omitempty"`
	Channel string `json:"channel,omitempty"`
	Person  string `json:"person,omitempty"`
	// From is "config" or "command".
	From  string       `json:"from"`
	Grant policy.Grant `json:"grant"`
}

// AllGrants lists the grants of every active bot, channel and person.
func (o Ops) AllGrants() ([]ListedGrant, error) {
	if err := o.requireAdmin(); err != nil {
		return nil, err
	}
	rows, err := o.Tx.AllGrants()
	if err != nil {
		return nil, err
	}
	people, err := o.Tx.People()
	if err != nil {
		return nil, err
	}
	ids := make([]storage.ChannelID, len(rows))
	for i, row := range rows {
		ids[i] = row.ChannelID
	}
	channels, err := o.Tx.ChannelsAmong(ids)
	if err != nil {
		return nil, err
	}
	names, addresses := map[storage.PersonID]string{}, map[storage.ChannelID]string{}
	for _, p := range people {
		names[p.ID] = p.Name
	}
	for _, c := range channels {
		addresses[c.ID] = string(c.Address)
	}
	listed := []ListedGrant{}
	for _, row := range rows {
		g := ListedGrant{ID: row.ID, Channel: addresses[row.ChannelID], Person: names[row.PersonID], From: "command", Grant: row.Spec}
		if row.Declared {
			g.From = "config"
		}
		if row.BotID != 0 {
			bot, err := o.Tx.Bot(row.BotID)
			if err != nil {
				return nil, err
			}
			if g.Bot = bot.Name; !bot.Active {
				continue
			}
		}
		listed = append(listed, g)
	}
	return listed, nil
}
