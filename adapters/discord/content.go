package discord

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

// reference matches a user, role or channel in a message, and one space after it.
var reference = regexp.MustCompile(`<(@!?|@&|#)(\d+)>( ?)`)

// bodies returns the message's own body, and those that it forwards.
func (m *message) bodies() []body {
	bodies := []body{m.body}
	for _, snapshot := range m.Snapshots {
		bodies = append(bodies, snapshot.Message)
	}
	return bodies
}

// read returns who wrote a message and what it shows.
func (d *directory) read(m *message) chat.Quote {
	read := chat.Quote{From: m.Author.as(m.Member), Own: m.Author.ID == d.bot().ID, Forwarded: len(m.Snapshots) > 0}
	read.From.Bot = read.From.Bot || m.WebhookID != ""
	for _, b := range m.bodies() {
		if !read.From.Bot && !read.Forwarded {
			b.Embeds = nil // Under a person's words even a rich embed is a preview, which a stranger wrote.
		}
		read.Text = lines(read.Text, d.resolve(b.text(), b, m.ChannelID))
		for _, file := range b.Attachments {
			read.Attachments = append(read.Attachments, file.in(m))
		}
	}
	return read
}

// text returns all the words of a body, less those of link previews.
func (b body) text() string {
	texts := []string{b.Content}
	for _, e := range b.Embeds {
		if e.Type != "" && e.Type != discordgo.EmbedTypeRich {
			continue
		}
		texts = append(texts, e.Author.Name, e.Title, e.URL, e.Description)
		for _, field := range e.Fields {
			texts = append(texts, strings.TrimSpace(field.Name)+": "+strings.TrimSpace(field.Value))
		}
		texts = append(texts, e.Footer.Text)
	}
	for _, c := range flatten(b.Components) {
		texts = append(texts, c.Content)
	}
	for _, sticker := range b.Stickers {
		texts = append(texts, ":"+sticker.Name+":")
	}
	return lines(texts...)
}

func flatten(components []component) (all []component) {
	for _, c := range components {
		all = append(append(all, c), flatten(c.Components)...)
	}
	return all
}

// lines trims texts and joins those that are not blank.
func lines(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n")
}

// resolve names what a body's text refers to, and removes the mention of the bot.
func (d *directory) resolve(text string, b body, channel string) string {
	return reference.ReplaceAllStringFunc(text, func(raw string) string {
		match := reference.FindStringSubmatch(raw)
		kind, id, space := match[1], match[2], match[3]
		if id == d.bot().ID || d.isOwnRole(id) {
			return ""
		}
		switch kind {
		case "#":
			// Anyone can type the id of a channel that they cannot see, so only this one is named.
			if c, ok := d.channel(id); ok && id == channel && c.Name != "" {
				return "#" + c.Name + space
			}
		case "@&":
			if r, ok := d.role(id); ok && slices.Contains(b.MentionRoles, id) {
				return "@" + r.Name + space
			}
		default:
			if i := slices.IndexFunc(b.Mentions, func(u user) bool { return u.ID == id }); i >= 0 {
				return "@" + b.Mentions[i].as(b.Mentions[i].Member).Name + space
			}
		}
		return raw
	})
}
