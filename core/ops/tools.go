package ops

import (
	"time"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

// The answers to which tools a channel should have.
const (
	AllTools  storage.Choice = "all"
	ReadTools storage.Choice = "read"
	NoTools   storage.Choice = "none"
)

// ToolChoices lists them in the order that they are offered.
var ToolChoices = []storage.Choice{AllTools, ReadTools, NoTools}

// GiveTools grants a channel one of the sets of its bot's tools. A set short of all
// replaces what commands granted before; what the config grants stays.
func (o Ops) GiveTools(seat *storage.Seat, choice storage.Choice) error {
	if err := o.requireAdmin(); err != nil {
		return err
	}
	if choice == AllTools {
		return o.addGrant(LayerOf(seat).Subject, policy.Grant{Tool: "*"}, "")
	}
	if err := o.revokeAdded(LayerOf(seat).Subject); err != nil || choice != ReadTools {
		return err
	}
	chain, err := o.Tx.Chain(seat, nil)
	if err != nil {
		return err
	}
	for _, t := range gate.Visible(o.Host.Setup().Tools, chain[:1]) {
		if err == nil && t.Effect == policy.Read {
			err = o.addGrant(LayerOf(seat).Subject, policy.Grant{Tool: t.Name}, "")
		}
	}
	return err
}

// ToolNames lists the tools that a channel has.
func (o Ops) ToolNames(seat *storage.Seat) (names []string, err error) {
	chain, err := o.Tx.Chain(seat, nil)
	if err != nil {
		return nil, err
	}
	for _, t := range gate.Visible(o.Host.Setup().Tools, chain) {
		names = append(names, t.Name)
	}
	return names, nil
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
