package ops

import (
	"strings"
	"time"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

// FindChannel understands a channel's name, its address and the code of a knock in it.
// A channel that has no row yet is given one.
func (o Ops) FindChannel(typed string) (*storage.Channel, error) {
	knocks, err := o.Knocks()
	if err != nil {
		return nil, err
	}
	channels, err := o.Tx.Channels()
	if err != nil {
		return nil, err
	}
	names := map[chat.Address]string{}
	for _, channel := range channels {
		names[channel.Address] = channel.Name
	}
	for _, knock := range knocks {
		if knock.Code == sameCode(typed) {
			return o.Tx.EnsureChannel(knock.Address, knock.ChannelName)
		}
		// Only an admitted person's call vouches for a channel's name.
		if names[knock.Address] == "" && knock.Account == "" {
			names[knock.Address] = knock.ChannelName
		}
	}
	var found []chat.Address
	var known []string
	for address, name := range names {
		if string(address) == typed {
			return o.Tx.EnsureChannel(address, name)
		}
		known = append(known, name, string(address))
		if name != "" && strings.EqualFold(strings.TrimPrefix(name, "#"), strings.TrimPrefix(typed, "#")) {
			found = append(found, address)
		}
	}
	connection, id := chat.Address(typed).Split()
	_, connected := o.Host.Setup().Connections[connection]
	switch near := policy.Suggest(typed, known); {
	case len(found) == 1:
		return o.Tx.EnsureChannel(found[0], names[found[0]])
	case len(found) > 1:
		return nil, say.Errorf("Several channels are called %s. Name the address, such as %s or %s.", say.Code(typed), say.Code(found[0]), say.Code(found[1]))
	case id != "" && id != "*" && (connected || chat.Platform(connection).Known()):
		return o.Tx.EnsureChannel(chat.Address(typed), "")
	case near != "":
		return nil, say.Errorf("There is no channel %s. Did you mean %s?", say.Code(typed), say.Code(near))
	}
	return nil, say.Errorf("There is no channel %s. Mention the bot there first, so that it knows the name.", say.Code(typed))
}

// SeatIn returns how a channel is served, and refuses one that is not.
func (o Ops) SeatIn(channel *storage.Channel) (*storage.Seat, error) {
	seat, err := o.Tx.Seat(channel)
	if seat == nil && err == nil {
		err = say.Errorf("%s is not enabled.", say.Text(channel.Title()))
	}
	return seat, err
}

// BotNamed returns a bot, the default one for the empty name.
func (o Ops) BotNamed(name string) (*storage.Bot, error) {
	bot, err := o.Tx.BotNamed(name)
	if bot == nil && err == nil {
		err = say.Errorf("There is no bot %s.", say.Code(name))
	}
	return bot, err
}

// Enable starts serving a channel, with no resource tools. With everyone, all who are in that chat
// may use the bot; otherwise those who were declared or paired. What the config says of a channel stays in force.
func (o Ops) Enable(stored *storage.Channel, botName string, everyone bool) (*storage.Seat, error) {
	if err := o.requireAdmin(); err != nil {
		return nil, err
	}
	channel := *stored
	channel.Disabled = false
	seat, err := o.Tx.Seat(&channel)
	if err != nil {
		return nil, err
	}
	fromConfig := seat != nil && (channel.Declared != nil || seat.Template != 0)
	if fromConfig && (everyone || botName != "") {
		return nil, say.Errorf("The config file sets this channel's bot and members. Change them there.")
	}
	if !fromConfig {
		if botName == "" && seat != nil {
			botName = seat.Bot.Name
		}
		bot, err := o.BotNamed(botName)
		if err != nil {
			return nil, err
		}
		if channel.Enabled = (&storage.Settings{BotID: bot.ID}); everyone {
			channel.Enabled.Members = &storage.Circle{Everyone: true}
		}
	}
	if err := o.Tx.SaveChannel(channel); err != nil {
		return nil, err
	}
	o.Tx.DropKnock("", channel.Address)
	if seat, err = o.SeatIn(&channel); err != nil {
		return nil, err
	}
	o.audit(storage.AuditAdmission, LayerOf(seat).Subject, storage.Detail{Outcome: "enabled"})
	return seat, nil
}

// Disable stops serving a channel, whatever the config says, and revokes what commands granted it. Its memory stays.
func (o Ops) Disable(stored *storage.Channel) error {
	if err := o.requireAdmin(); err != nil {
		return err
	}
	seat, err := o.SeatIn(stored)
	if err != nil {
		return err
	}
	subject := LayerOf(seat).Subject
	grants, err := o.Tx.Grants(subject)
	for _, grant := range grants {
		if err == nil && !grant.Declared && grant.Spec.Mode != policy.Deny {
			err = o.revokeGrant(grant)
		}
	}
	if err != nil {
		return err
	}
	channel := *stored
	channel.Enabled, channel.Disabled = nil, true
	o.audit(storage.AuditAdmission, subject, storage.Detail{Outcome: "disabled"})
	return o.Tx.SaveChannel(channel)
}

// The answers to which tools a channel should have.
const (
	AllTools  storage.Choice = "all"
	ReadTools storage.Choice = "read"
	NoTools   storage.Choice = "none"
)

// ToolChoices lists them in the order that they are offered.
var ToolChoices = []storage.Choice{AllTools, ReadTools, NoTools}

// GiveTools grants a channel one of the sets of its bot's tools.
func (o Ops) GiveTools(seat *storage.Seat, choice storage.Choice) error {
	if err := o.requireAdmin(); err != nil {
		return err
	}
	if choice == AllTools {
		return o.addGrant(LayerOf(seat).Subject, policy.Grant{Tool: "*"})
	}
	chain, err := o.Tx.Chain(seat, nil)
	if err != nil || choice != ReadTools {
		return err
	}
	for _, t := range gate.Visible(o.Host.Setup().Tools, chain[:1]) {
		if err == nil && t.Effect == policy.Read {
			err = o.addGrant(LayerOf(seat).Subject, policy.Grant{Tool: t.Name})
		}
	}
	return err
}

// AskTools posts a card that asks the admins which tools a channel should have.
func (o Ops) AskTools(seat *storage.Seat, to storage.Target) error {
	card := &storage.Card{Kind: storage.ToolsCard, ChannelID: seat.Channel.ID, ExpiresAt: time.Now().Add(24 * time.Hour), View: chat.Card{
		Title: o.Lang.F("Which tools should %s have?", say.Clip(say.Line(seat.Channel.Title()), 60)),
		Fields: []chat.Field{
			{Label: o.Lang.F("Bot"), Value: say.Clip(seat.Bot.Name, 60)},
			{Label: o.Lang.F("For now"), Value: o.Lang.F("It can talk and keep notes. An admin chooses below, or uses the grant command.")},
		},
	}}
	if err := o.Tx.AddCard(card, "", ToolChoices...); err != nil {
		return err
	}
	ids, err := o.Tx.Buttons(card.ID)
	view := card.View
	for _, choice := range ToolChoices {
		view.Buttons = append(view.Buttons, chat.Button{ID: ids[choice], Label: o.toolsLabel(choice)})
	}
	o.Tx.Post(to, storage.Content{Card: &view}, card.ID)
	return err
}

func (o Ops) toolsLabel(choice storage.Choice) string {
	switch choice {
	case AllTools:
		return o.Lang.F("All tools")
	case ReadTools:
		return o.Lang.F("Read-only")
	}
	return o.Lang.F("No tools")
}

// ChooseTools answers the card of AskTools.
func (o Ops) ChooseTools(card *storage.Card, choice storage.Choice) error {
	if err := o.requireAdmin(); err != nil {
		return err
	}
	seat, err := o.Tx.SeatIn(card.ChannelID)
	if err != nil {
		return err
	}
	card.State = storage.CardOpen
	moved, err := o.Tx.MoveCard(card, storage.CardApproved, o.Actor.Name)
	if err != nil {
		return err
	}
	if !moved {
		return say.Errorf("This request is already closed.")
	}
	view := chat.Card{Title: card.View.Title, Status: o.Lang.F("%s, chosen by %s.", o.toolsLabel(choice), say.Clip(say.Line(o.Actor.Name), 60))}
	if seat == nil || time.Now().After(card.ExpiresAt) {
		view.Status = o.Lang.F("This request has expired.")
	} else if err := o.GiveTools(seat, choice); err != nil {
		return err
	}
	return o.Tx.Redraw(card.ID, view)
}
