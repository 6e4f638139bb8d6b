package discord

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

// maxNote leaves room in a message for escaping to double it.
const maxNote = 1000

// interact commits a command or a click, and only then answers it. Discord waits three seconds for
// the answer and never repeats an interaction, so a slow inbox costs the answer but not the action.
func (l *listener) interact(i interaction) {
	from := i.User.as(i.Member)
	if i.Member.User != nil {
		from = i.Member.User.as(i.Member)
	}
	from.Locale = i.Locale
	l.directory.locales.Store(from.ID, i.Locale)

	var note string
	var commit func() error
	switch {
	case i.Type == discordgo.InteractionMessageComponent:
		click := chat.Click{Button: i.Data.CustomID, From: from, Place: i.Channel.place(), MessageID: i.Message.ID}
		commit = func() (err error) {
			note, err = l.inbox.Click(l.work, click)
			return err
		}
	case i.Type == discordgo.InteractionApplicationCommand && i.Data.Name == commandName && len(i.Data.Options) == 1:
		typed := i.Data.Options[0].typed()
		m := l.said(i.Channel)
		m.Key, m.From, m.Text, m.Addressed = i.ID, from, "/"+typed, true
		note = "/" + commandName + " " + typed
		commit = func() error { return l.inbox.Receive(l.work, m) }
	default:
		return
	}
	if persist(l.work, "commit an interaction", commit) != nil {
		return
	}
	if err := l.rest.do(l.work, http.MethodPost, path("interactions", i.ID, i.Token, "callback"), answer(note), nil); err != nil {
		slog.Warn("Could not answer a Discord interaction, though it was recorded", "error", err)
	}
}

type response struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data *payload                          `json:"data,omitempty"`
}

// answer shows a note to the one who acted. With no note it only acknowledges a click.
func answer(note string) response {
	if strings.TrimSpace(note) == "" {
		return response{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	}
	private := blank()
	private.Content = escape(clip(note, maxNote))
	private.Flags = discordgo.MessageFlagsEphemeral | discordgo.MessageFlagsSuppressEmbeds
	return response{Type: discordgo.InteractionResponseChannelMessageWithSource, Data: private}
}
