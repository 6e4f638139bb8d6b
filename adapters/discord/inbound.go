package discord

import (
	"slices"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

// spoken lists the types of message that somebody wrote. The rest are Discord's own notices.
var spoken = []discordgo.MessageType{
	discordgo.MessageTypeDefault, discordgo.MessageTypeReply,
	discordgo.MessageTypeChatInputCommand, discordgo.MessageTypeContextMenuCommand,
}

// translate appends news of m to batch, unless m is the bot's own or a notice.
func (l *listener) translate(batch []chat.Message, m *message, change chat.Change, in channel) []chat.Message {
	if change == chat.Deleted {
		return append(batch, chat.Message{Key: m.ID, ID: m.ID, Change: change, Place: chat.Place{Channel: in.place().Channel}})
	}
	self := l.directory.bot().ID
	if m.Author.ID == self || !slices.Contains(spoken, m.Type) {
		return batch
	}
	out, read := l.said(in), l.directory.read(m)
	out.Key, out.ID, out.Change = m.ID, m.ID, change
	out.From, out.Text, out.Forwarded, out.Attachments = read.From, read.Text, read.Forwarded, read.Attachments
	out.From.Locale = l.directory.locale(m.Author.ID)
	out.Addressed = out.Direct || slices.ContainsFunc(m.MentionRoles, l.directory.isOwnRole)
	named := m.Mentions
	if m.RepliesTo != nil {
		named, out.Quote = append(slices.Clip(named), m.RepliesTo.Author), new(l.directory.read(m.RepliesTo))
		out.RepliesTo = m.RepliesTo.ID
	}
	for _, u := range named {
		if u.ID == self {
			out.Addressed = true
		} else if !slices.ContainsFunc(out.Mentions, func(listed chat.User) bool { return listed.ID == u.ID }) {
			out.Mentions = append(out.Mentions, u.as(u.Member))
		}
	}
	return append(batch, out)
}

// locate finds the channel of an event. It never guesses, since the channel decides the audience.
func (l *listener) locate(event *message) (channel, bool) {
	if _, known := l.directory.channel(event.ChannelID); !known && event.GuildID == "" {
		l.directory.addChannels(channel{ID: event.ChannelID, Type: discordgo.ChannelTypeDM})
	}
	return fetch(l.work, func() (channel, error) { return l.channel(l.work, event.ChannelID) }, chat.ErrUndeliverable, chat.ErrMisconfigured)
}

// said starts a message with what its channel says about it.
func (l *listener) said(in channel) chat.Message {
	out := chat.Message{Place: in.place(), ChannelName: in.Name, Direct: in.Type == discordgo.ChannelTypeDM}
	if out.Place.Thread != "" {
		parent, _ := l.directory.channel(in.ParentID)
		out.ChannelName = parent.Name
	}
	return out
}
