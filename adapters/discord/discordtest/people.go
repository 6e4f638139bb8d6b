package discordtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

const commandUsed, componentUsed = 2, 3

// Say posts a message. A command that the bot has not registered goes as ordinary text, as it does in the client.
func (s *Server) Say(speech chattest.Speech) chattest.Said { return s.Reply("", speech) }

// Reply is Say as a reply to the message with this id, if any, and with attachments of these names.
func (s *Server) Reply(to string, speech chattest.Speech, attachments ...string) chattest.Said {
	defer s.lock()()
	c, text := s.at(speech.Place), speech.Text
	if speech.Command {
		name, arguments, _ := strings.Cut(strings.TrimPrefix(text, "/"), " ")
		if sub, ok := s.subcommands[name]; ok {
			used := option{Type: 1, Name: name}
			if arguments != "" && len(sub.Options) > 0 {
				used.Options = []option{{Type: 3, Name: sub.Options[0].Name, Value: arguments}}
			}
			data := interactionData{option: option{Type: 1, Name: "deputy", Options: []option{used}}}
			return chattest.Said{ID: s.interact(speech.From, c, &interaction{Type: commandUsed, Data: data}), Answer: c.place()}
		}
		text = "/deputy " + strings.TrimPrefix(text, "/")
	}
	if speech.Mention {
		text = "<@" + s.bot.ID + "> " + text
	}
	for _, other := range speech.Others {
		text += " <@" + other.ID + ">"
	}
	m := &message{Author: *s.members[speech.From.ID].User, Content: strings.TrimSpace(text)}
	m.Author.Bot = speech.From.Bot
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		if match[1] == "&" {
			m.MentionRoles = append(m.MentionRoles, match[2])
		} else if named := s.members[match[2]]; named != nil && !slices.Contains(m.Mentions, *named.User) {
			m.Mentions = append(m.Mentions, *named.User)
		}
	}
	for _, name := range attachments {
		m.Attachments = append(m.Attachments, attachment{json.Number(s.newID()), name})
	}
	s.post(c, m, s.messages[to])
	return chattest.Said{ID: m.ID, Answer: c.place()}
}

// post adds a message to a channel, as a reply if parent is not nil.
func (s *Server) post(c *channel, m, parent *message) {
	m.ID, m.ChannelID, m.GuildID = s.newID(), c.ID, c.GuildID
	if parent != nil {
		quoted := *parent
		quoted.RepliesTo = nil
		m.Type, m.RepliesTo = 19, &quoted
	}
	s.messages[m.ID] = m
	c.history, c.LastMessageID, c.archived = append(c.history, m), m.ID, false
	s.announce("MESSAGE_CREATE", m)
}

// announce tells each session of a message, as far as its intents allow.
func (s *Server) announce(event string, m *message) {
	if s.channels[m.ChannelID].shut() {
		return
	}
	intent := intentGuildMessages
	if m.GuildID == "" {
		intent = intentDirectMessages
	}
	for _, session := range s.subscribed(intent) {
		session.add(event, encode(s.visible(m, session.intents&intentContent != 0)))
	}
}

// visible returns a message as a bot gets it, with or without the Message Content intent.
func (s *Server) visible(m *message, content bool) message {
	seen := *m
	if !content && m.GuildID != "" && m.Author != s.bot && !slices.Contains(m.Mentions, s.bot) {
		seen.Content, seen.Attachments = "", nil
	}
	return seen
}

// Redeliver repeats the event of a message or command.
func (s *Server) Redeliver(said chattest.Said) {
	defer s.lock()()
	if i := s.interactions[said.ID]; i != nil {
		s.dispatch(0, "INTERACTION_CREATE", i)
		return
	}
	s.announce("MESSAGE_CREATE", s.messages[said.ID])
}

// Click presses a button. It panics if that version of the message has no such button.
func (s *Server) Click(user chat.User, on chattest.Sent, label string) {
	defer s.lock()()
	i := slices.IndexFunc(on.Buttons, func(b chat.Button) bool { return b.Label == label })
	if i < 0 {
		panic("discordtest: no button " + label)
	}
	s.interact(user, s.at(on.Place), &interaction{
		Type: componentUsed, Message: s.messages[on.ID], Data: interactionData{CustomID: on.Buttons[i].ID},
	})
}

func (s *Server) interact(by chat.User, c *channel, i *interaction) string {
	i.ID, i.Token, i.by, i.Locale = s.newID(), rand.Text(), by.ID, cmp.Or(by.Locale, "en-US")
	i.GuildID, i.ChannelID, i.Channel = c.GuildID, c.ID, c
	if c.GuildID == "" {
		i.User = s.members[by.ID].User
	} else {
		i.Member = s.members[by.ID]
	}
	s.interactions[i.ID] = i
	s.dispatch(0, "INTERACTION_CREATE", i)
	return i.ID
}

// Dispatch sends any event to every session. The data must be valid JSON.
func (s *Server) Dispatch(event, data string) {
	defer s.lock()()
	s.dispatch(0, event, json.RawMessage(data))
}
