package discord

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

// spoken lists the types of message that somebody wrote. The rest are Discord's own notices.
var spoken = []discordgo.MessageType{
	discordgo.MessageTypeDefault, discordgo.MessageTypeReply,
	discordgo.MessageTypeChatInputCommand, discordgo.MessageTypeContextMenuCommand,
}

// reference matches a user, role or channel in a message, and one space after it.
var reference = regexp.MustCompile(`<(@!?|@&|#)(\d+)>( ?)`)

// translate appends m to batch, unless it is the bot's own, a notice, or in a channel that is gone.
func (l *listener) translate(batch []chat.Message, m *message) []chat.Message {
	self := l.directory.bot().ID
	if m.Author.ID == self || !slices.Contains(spoken, m.Type) {
		return batch
	}
	where, ok := l.locate(m)
	if !ok {
		return batch
	}
	out := l.said(where)
	out.Key, out.ID, out.Text = m.ID, m.ID, l.text(m)
	out.From = m.Author.as(m.Member)
	out.From.Bot = out.From.Bot || m.WebhookID != ""
	out.Addressed = out.Direct || slices.ContainsFunc(m.MentionRoles, l.directory.isOwnRole)
	named := m.Mentions
	if m.RepliesTo != nil {
		named = append(slices.Clip(named), m.RepliesTo.Author)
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

// locate finds a message's channel. It never guesses, since the channel decides the audience.
func (l *listener) locate(m *message) (channel, bool) {
	c, known := l.directory.channel(m.ChannelID)
	if known {
		return c, true
	}
	if m.GuildID == "" {
		c = channel{ID: m.ChannelID, Type: discordgo.ChannelTypeDM}
	} else if !l.fetch(path("channels", m.ChannelID), &c) {
		return c, false
	}
	l.directory.addChannels(c)
	return c, true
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

// text returns a message as its author saw it, less the mention of the bot.
func (l *listener) text(m *message) string {
	text := reference.ReplaceAllStringFunc(m.Content, func(raw string) string {
		match := reference.FindStringSubmatch(raw)
		kind, id, space := match[1], match[2], match[3]
		if id == l.directory.bot().ID || l.directory.isOwnRole(id) {
			return ""
		}
		switch kind {
		case "#":
			// Anyone can type the id of a channel that they cannot see, so only this one is named.
			if c, ok := l.directory.channel(id); ok && id == m.ChannelID && c.Name != "" {
				return "#" + c.Name + space
			}
		case "@&":
			if r, ok := l.directory.role(id); ok && slices.Contains(m.MentionRoles, id) {
				return "@" + r.Name + space
			}
		default:
			if i := slices.IndexFunc(m.Mentions, func(u user) bool { return u.ID == id }); i >= 0 {
				return "@" + m.Mentions[i].as(m.Mentions[i].Member).Name + space
			}
		}
		return raw
	})
	for _, attachment := range m.Attachments {
		text += " [attachment: " + attachment.Filename + "]"
	}
	return strings.TrimSpace(text)
}
