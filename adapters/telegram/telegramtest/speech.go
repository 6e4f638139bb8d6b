package telegramtest

import (
	"regexp"
	"strings"
	"time"

	"deputy/adapters/chattest"
)

// Say posts a message. In a group a Command names the bot, as one picked from the menu does.
// Others are mentioned by name, as from the member list, which is the only way that carries an id.
// Several Files make an album: a message for each, of which the first has the caption and is returned.
func (s *Server) Say(speech chattest.Speech) chattest.Said {
	s.mu.Lock()
	defer s.mu.Unlock()
	in, thread := s.room(speech.Place), number(speech.Place.Thread)
	if thread != 0 && !s.hasTopic(in, thread) {
		panic("telegramtest: no topic " + speech.Place.Thread)
	}
	posts := make([]*post, max(1, len(speech.Files)))
	for i := range posts {
		posts[i] = s.newPost(in, thread, s.account(speech.From))
	}
	s.attach(posts, speech.Files)
	s.word(posts[0], speech)
	for _, p := range posts {
		if speech.Forwarded {
			p.Forwarded = &origin{Type: "hidden_user", Date: p.Date, Name: "Someone"}
		}
		if speech.ReplyTo != "" {
			s.reply(in, p, speech.ReplyTo)
		}
		s.deliver(in, p)
	}
	return chattest.Said{ID: decimal(posts[0].ID), Answer: speech.Place}
}

// Revise edits a message's text or caption.
func (s *Server) Revise(said chattest.Said, speech chattest.Speech) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.room(said.Answer)
	p := s.existing(in, said.ID)
	s.word(p, speech)
	if p.EditDate = time.Now().Unix(); !in.kicked {
		s.enqueue("edited_message", encode(&p.message), time.Now().Add(messageLife))
	}
}

// Retract deletes a message, of which Telegram tells no bot.
func (s *Server) Retract(said chattest.Said) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.posts, s.existing(s.room(said.Answer), said.ID).ID)
	return false
}

func (s *Server) existing(in *room, id string) *post {
	p := s.find(in, number(id))
	if p == nil {
		panic("telegramtest: no message " + id)
	}
	return p
}

// reply has p quote a message, which comes without its own quote. Outside topics, replies make a thread too.
func (s *Server) reply(in *room, p *post, to string) {
	quoted := s.existing(in, to).message
	quoted.ReplyTo, p.ReplyTo = nil, &quoted
	if !p.InTopic && in.Type == "supergroup" {
		if p.ThreadID = quoted.ThreadID; p.ThreadID == 0 {
			p.ThreadID = quoted.ID
		}
	}
}

var leadingCommand = regexp.MustCompile(`^/\w+(@\w+)?`)

// word sets a post's text, or its caption if it has a file.
func (s *Server) word(p *post, speech chattest.Speech) {
	text := speech.Text
	var entities []entity
	if speech.Mention {
		text = strings.TrimSuffix("@"+BotUsername+" "+text, " ")
	}
	if command := leadingCommand.FindString(text); command != "" {
		if speech.Command && p.Chat.Type != "private" && !strings.Contains(command, "@") {
			text = command + "@" + BotUsername + text[len(command):]
			command += "@" + BotUsername
		}
		entities = []entity{{Type: "bot_command", Length: len(command)}}
	}
	entities = append(entities, usernames(text)...)
	for _, other := range speech.Others {
		mentioned := s.account(other)
		text += " "
		entities = append(entities, entity{Type: "text_mention", Offset: units(text), Length: units(mentioned.FirstName), User: mentioned})
		text += mentioned.FirstName
	}
	if p.Photo != nil || p.Voice != nil || p.Document != nil {
		p.Caption, p.CaptionEntities = text, entities
	} else {
		p.Text, p.Entities = text, entities
	}
}
