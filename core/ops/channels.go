package ops

import (
	"cmp"
	"strings"

	"deputy/core/chat"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

// FindChannel understands a channel's name, its address and the code of a knock in it.
// A channel that has no row yet is given one. Anyone can name a group, so a name
// counts only once someone who is admitted has called the bot there.
func (o Ops) FindChannel(typed string) (*storage.Channel, error) {
	knocks, err := o.Knocks()
	if err != nil {
		return nil, err
	}
	if c, err := o.Tx.ChannelAt(chat.Address(typed)); err != nil || c != nil && string(c.Address) == typed {
		return c, err
	}
	channels, err := o.Tx.Channels()
	if err != nil {
		return nil, err
	}
	names := map[chat.Address]string{}
	for _, channel := range channels {
		names[channel.Address] = channel.Name
	}
	named := func(name string) bool {
		return name != "" && strings.EqualFold(strings.TrimPrefix(name, "#"), strings.TrimPrefix(typed, "#"))
	}
	var unvouched *storage.Knock
	for _, knock := range knocks {
		if knock.Code == sameCode(typed) {
			return o.Tx.EnsureChannel(knock.Address, knock.ChannelName)
		}
		if knock.Account == "" && named(knock.ChannelName) {
			unvouched = &knock
		}
	}
	var found []chat.Address
	var known []string
	for address, name := range names {
		known = append(known, name, string(address))
		if named(name) {
			found = append(found, address)
		}
	}
	connection, id := chat.Address(typed).Split()
	_, connected := o.Host.Setup().Connections[connection]
	switch {
	case len(found) == 1:
		return o.Tx.EnsureChannel(found[0], names[found[0]])
	case len(found) > 1:
		return nil, say.Errorf("Several channels are called %s. Name the address, such as %s or %s.", say.Code(typed), say.Code(found[0]), say.Code(found[1]))
	case id != "" && id != "*" && (connected || chat.Platform(connection).Known()):
		return o.Tx.EnsureChannel(chat.Address(typed), "")
	case unvouched != nil:
		return nil, say.Errorf("Only strangers have called the bot in %s (%s). If that is the channel you mean, name it by its code, %s.",
			say.Code(typed), say.Code(unvouched.Address), say.Code(unvouched.Code))
	}
	if near := policy.Suggest(typed, known); near != "" {
		return nil, say.Errorf("There is no channel %s. Did you mean %s?", say.Code(typed), say.Code(near))
	}
	return nil, say.Errorf("There is no channel %s. Mention the bot there first, so that it knows the name.", say.Code(typed))
}

// SeatIn returns how a channel is served, and refuses one that is not.
func (o Ops) SeatIn(channel *storage.Channel) (*storage.Seat, error) {
	seat, err := o.Tx.Seat(channel)
	if seat == nil && err == nil {
		err = say.Errorf("%s is not enabled.", say.Literal(channel.Title()))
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

// botAt names the bot of an address's connection. The empty name means the default bot.
func (o Ops) botAt(address chat.Address) string {
	connection, _ := address.Split()
	return o.Host.Setup().Connections[connection].Bot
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
		bot, err := o.BotNamed(cmp.Or(botName, o.botAt(channel.Address)))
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

// AnswerAll has the bot answer every member's message in a channel that a command enabled, until it is enabled anew.
func (o Ops) AnswerAll(seat *storage.Seat) error {
	if err := o.requireAdmin(); err != nil || seat.AnswerAll {
		return err
	}
	if seat.Channel.Declared != nil || seat.Template != 0 {
		return say.Errorf("The config file sets this channel up. Give it `answer_all: true` there.")
	}
	channel, settings := *seat.Channel, seat.Settings
	channel.Enabled, settings.AnswerAll = &settings, true
	o.audit(storage.AuditAdmission, LayerOf(seat).Subject, storage.Detail{Outcome: "answers all"})
	return o.Tx.SaveChannel(channel)
}

// ChooseModel sets the model of a channel. The empty name, like that of the bot's model, has it follow the bot again.
func (o Ops) ChooseModel(seat *storage.Seat, name string) (*storage.Seat, error) {
	if err := o.requireAdmin(); err != nil {
		return nil, err
	}
	models := o.Host.Setup().Models
	switch chosen := models.Get(name); {
	case name == "":
	case chosen == nil:
		if near := policy.Suggest(name, models.Names()); near != "" {
			return nil, say.Errorf("There is no model %s. Did you mean %s?", say.Code(say.Clip(name, 60)), say.Code(near))
		}
		return nil, say.Errorf("There is no model %s.", say.Code(say.Clip(name, 60)))
	case seat.LocalOnly && !chosen.Local:
		return nil, say.Errorf("This channel is local-only, and %s is not a local model.", say.Code(name))
	case name == seat.Bot.Model:
		name = ""
	}
	channel := *seat.Channel
	channel.Model = name
	o.audit(storage.AuditAdmission, LayerOf(seat).Subject, storage.Detail{Outcome: "model chosen", Note: name})
	if err := o.Tx.SaveChannel(channel); err != nil {
		return nil, err
	}
	return o.SeatIn(&channel)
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
	if err := o.revokeAdded(subject); err != nil {
		return err
	}
	channel := *stored
	channel.Enabled, channel.Disabled = nil, true
	o.audit(storage.AuditAdmission, subject, storage.Detail{Outcome: "disabled"})
	return o.Tx.SaveChannel(channel)
}
