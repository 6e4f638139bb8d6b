package telegram

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"deputy/core/chat"
)

// translate reports false for an update that holds no message worth handing in.
func (u *update) translate(self user) (chat.Message, bool) {
	switch m := u.Message; {
	case u.Edited != nil:
		edited, ok := u.Edited.translate(self)
		edited.Change = chat.Edited
		return edited, ok
	case u.Member != nil:
		return u.Member.translate(self)
	case m == nil:
		return chat.Message{}, false
	case m.MovedTo != 0:
		return moved(self, m.Chat.ID, m.MovedTo), true
	case m.MovedFrom != 0:
		return moved(self, m.MovedFrom, m.Chat.ID), true
	default:
		return m.translate(self)
	}
}

// translate reports true only for the bot's removal from a group. A person who blocks it can still come back to their cards.
func (m *membership) translate(self user) (chat.Message, bool) {
	removed := chat.Message{Key: key(self, m.Chat.ID, "removed"+decimal(m.Date)), Change: chat.Removed, Place: chat.Place{Channel: decimal(m.Chat.ID)}}
	return removed, m.Chat.Type != "private" && (m.New.Status == "left" || m.New.Status == "kicked")
}

// moved is the same whether the old group or the new supergroup announces it.
func moved(self user, from, to int64) chat.Message {
	return chat.Message{Key: key(self, from, "moved"), Change: chat.Moved, Place: chat.Place{Channel: decimal(from)}, MovedTo: decimal(to)}
}

// key holds the chat since message ids count within it, and the bot since they count anew for another.
func key(self user, room int64, message string) string {
	return decimal(self.ID) + ":" + decimal(room) + ":" + message
}

// translate reports false for service messages and the bot's own.
func (m *message) translate(self user) (chat.Message, bool) {
	from, attachments := m.author(), m.attachments()
	if from.ID == "" || m.by(self) || m.Text == "" && len(attachments) == 0 && cmp.Or(m.Caption, m.inWords()) == "" {
		return chat.Message{}, false
	}
	said := m.read(self)
	if replied := m.replied(); replied != nil {
		if replied.by(self) {
			said.forBot = true
		} else {
			said.mention(replied.author())
		}
	}
	direct := m.Chat.Type == "private"
	return chat.Message{
		Key:         key(self, m.Chat.ID, decimal(m.ID)),
		ID:          decimal(m.ID),
		Place:       m.place(),
		ChannelName: m.Chat.Title,
		Direct:      direct,
		From:        from,
		Text:        said.text,
		Addressed:   direct || said.forBot && !said.forOtherBot,
		Mentions:    said.mentions,
		Forwarded:   m.Forwarded != nil,
		Quote:       m.quote(self),
		RepliesTo:   m.repliedID(),
		Attachments: attachments,
		Album:       m.Album,
	}, true
}

// quote is what the message replies to: only the words that its author picked, if they picked any.
// What comes from another chat or topic counts as passed on by that author.
func (m *message) quote(self user) *chat.Quote {
	var quote chat.Quote
	if replied := m.replied(); m.External != nil {
		quote = chat.Quote{From: m.author(), Forwarded: true, Text: m.External.inWords(), Attachments: m.External.attachments()}
	} else if replied != nil {
		quote = chat.Quote{
			From: replied.author(), Own: replied.by(self), Forwarded: replied.Forwarded != nil,
			Text: replied.read(self).text, Attachments: replied.attachments(),
		}
	}
	if quote.Text = cmp.Or(m.Quote.Text, quote.Text); quote.Text == "" && len(quote.Attachments) == 0 {
		return nil
	}
	return new(quote)
}

func (q *callbackQuery) translate() chat.Click {
	return chat.Click{Button: q.Data, From: q.From.translate(), Place: q.Message.place(), MessageID: decimal(q.Message.ID)}
}

func (u *user) translate() chat.User {
	return chat.User{ID: decimal(u.ID), Name: strings.TrimSpace(u.FirstName + " " + u.LastName), Locale: u.Language, Bot: u.IsBot}
}

// author is the zero User if there is none. An anonymous admin or a channel comes with a placeholder
// user that all of Telegram shares. It gets the chat's id instead, which no person has, and counts
// as a bot, since nobody can tell which person is behind it.
func (m *message) author() chat.User {
	switch {
	case m.SenderChat != nil:
		return chat.User{ID: decimal(m.SenderChat.ID), Name: m.SenderChat.Title, Bot: true}
	case m.From != nil:
		return m.From.translate()
	default:
		return chat.User{}
	}
}

func (m *message) by(self user) bool { return m.From != nil && m.From.ID == self.ID }

// place ignores the thread id of an ordinary chain of replies.
func (m *message) place() chat.Place {
	place := chat.Place{Channel: decimal(m.Chat.ID)}
	if m.InTopic {
		place.Thread = decimal(m.ThreadID)
	}
	return place
}

// replied is the message that the author chose to answer. In a topic, all others answer its root.
func (m *message) replied() *message {
	if m.ReplyTo == nil || m.ReplyTo.TopicCreated != nil || m.InTopic && m.ReplyTo.ID == m.ThreadID {
		return nil
	}
	return m.ReplyTo
}

func (m *message) repliedID() string {
	if replied := m.replied(); replied != nil {
		return decimal(replied.ID)
	}
	return ""
}

// speech is a message's text and whom it calls on.
type speech struct {
	text                string
	forBot, forOtherBot bool
	mentions            []chat.User
}

func (s *speech) mention(u chat.User) {
	if u.ID != "" && !slices.ContainsFunc(s.mentions, func(known chat.User) bool { return known.ID == u.ID }) {
		s.mentions = append(s.mentions, u)
	}
}

// read applies the entities to the text or caption.
func (m *message) read(self user) speech {
	text, entities := m.Text, m.Entities
	if text == "" {
		text, entities = m.Caption, m.CaptionEntities
	}
	if len(entities) == 0 {
		return speech{text: cmp.Or(text, m.inWords())}
	}
	var said speech
	var out strings.Builder
	units, done := utf16.Encode([]rune(text)), 0
	for _, e := range entities {
		if e.Offset < done || e.Length <= 0 || e.Length > len(units)-e.Offset || splits(units, e.Offset) || splits(units, e.Offset+e.Length) {
			continue
		}
		if m.Forwarded != nil && e.Type != "text_link" {
			continue // Someone else's words call on nobody.
		}
		end := e.Offset + e.Length
		typed := string(utf16.Decode(units[e.Offset:end]))
		meant := said.interpret(e, typed, self)
		if meant == typed {
			continue
		}
		if meant == "" && end < len(units) && units[end] == ' ' {
			end++
		}
		out.WriteString(string(utf16.Decode(units[done:e.Offset])))
		out.WriteString(meant)
		done = end
	}
	out.WriteString(string(utf16.Decode(units[done:])))
	said.text = strings.TrimSpace(out.String())
	return said
}

// splits reports whether a position is between the halves of one character.
func splits(units []uint16, at int) bool { return at < len(units) && units[at]&0xfc00 == 0xdc00 }

// interpret notes whom an entity calls on, and returns the text that stands for it.
// A plain @username comes with no id, so it stays text.
func (s *speech) interpret(e entity, typed string, self user) string {
	named := e.Type == "text_mention" && e.User != nil
	switch {
	case named && e.User.ID == self.ID, e.Type == "mention" && strings.EqualFold(typed, "@"+self.Username):
		s.forBot = true
		return ""
	case named:
		// The account's own name, since the typed label may be anyone's.
		mentioned := e.User.translate()
		s.mention(mentioned)
		return "@" + mentioned.Name
	case e.Type == "text_link" && e.URL != typed:
		return typed + " (" + e.URL + ")"
	case e.Type == "bot_command" && e.Offset == 0:
		command, bot, _ := strings.Cut(typed, "@")
		if bot == "" || strings.EqualFold(bot, self.Username) {
			s.forBot = true
			return command
		}
		s.forOtherBot = true
	}
	return typed
}

func decimal(id int64) string { return strconv.FormatInt(id, 10) }
