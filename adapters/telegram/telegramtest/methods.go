package telegramtest

import (
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

const (
	maxUpload       = 50 << 20
	maxCallbackData = 64
	maxAnswer       = 200
)

// target is the chat that a request names, if the bot may use it.
func (s *Server) target(r *request) (*room, error) {
	id := r.number("chat_id")
	switch in := s.rooms[id]; {
	case in == nil && s.users[id] != nil:
		return nil, refuse(http.StatusForbidden, "bot can't initiate conversation with a user")
	case in == nil:
		return nil, badRequest("chat not found")
	case in.movedTo != 0:
		moved := refuse(http.StatusBadRequest, "group chat was upgraded to a supergroup chat")
		moved.Parameters.MovedTo = in.movedTo
		return nil, moved
	case in.kicked && in.Type == "private":
		return nil, refuse(http.StatusForbidden, "bot was blocked by the user")
	case in.kicked:
		return nil, refuse(http.StatusForbidden, "bot was kicked from the supergroup chat")
	default:
		return in, nil
	}
}

// place is target with the topic that the request names.
func (s *Server) place(r *request) (chat.Place, error) {
	in, err := s.target(r)
	if err != nil {
		return chat.Place{}, err
	}
	thread := r.number("message_thread_id")
	if thread != 0 && !s.hasTopic(in, thread) {
		return chat.Place{}, badRequest("message thread not found")
	}
	return (&message{Chat: *in, ThreadID: thread, InTopic: thread != 0}).place(), nil
}

// writable is target for a send or an edit, which RateLimit applies to.
func (s *Server) writable(r *request) (*room, error) {
	if s.retryAfter == 0 {
		return s.target(r)
	}
	limited := refuse(http.StatusTooManyRequests, fmt.Sprint("retry after ", s.retryAfter))
	limited.Parameters.RetryAfter, s.retryAfter = s.retryAfter, 0
	return nil, limited
}

func (s *Server) sendMessage(r *request) (any, error) {
	c, err := parseContent(r)
	if err != nil {
		return nil, err
	}
	return s.send(r, c)
}

func (s *Server) sendDocument(r *request) (any, error) {
	switch {
	case r.document == nil:
		return nil, badRequest("there is no document in the request")
	case len(r.document.Data) == 0:
		return nil, badRequest("file must be non-empty")
	case len(r.document.Data) > maxUpload:
		return nil, refuse(http.StatusRequestEntityTooLarge, "")
	}
	return s.send(r, content{file: r.document})
}

func (s *Server) send(r *request, c content) (any, error) {
	in, err := s.writable(r)
	if err != nil {
		return nil, err
	}
	place, err := s.place(r)
	if err != nil {
		return nil, err
	}
	reply := struct {
		ID       int64 `json:"message_id"`
		Optional bool  `json:"allow_sending_without_reply"`
	}{r.number("reply_to_message_id"), r.text("allow_sending_without_reply") == "true"}
	if err := r.object("reply_parameters", &reply); err != nil {
		return nil, err
	}
	var sent chattest.Sent
	if s.find(in, reply.ID) != nil {
		sent.ReplyTo = decimal(reply.ID)
	} else if reply.ID != 0 && !reply.Optional {
		return nil, badRequest("message to be replied not found")
	}
	return s.show(s.newPost(in, number(place.Thread), bot), c, sent), nil
}

func (s *Server) editMessageText(r *request) (any, error) {
	c, err := parseContent(r)
	if err != nil {
		return nil, err
	}
	in, err := s.writable(r)
	if err != nil {
		return nil, err
	}
	p := s.find(in, r.number("message_id"))
	switch {
	case p == nil:
		return nil, badRequest("message to edit not found")
	case p.From != bot:
		return nil, badRequest("message can't be edited")
	case p.Text == "":
		return nil, badRequest("there is no text in the message to edit")
	case p.Text == c.text && reflect.DeepEqual(p.Entities, c.entities) && slices.Equal(p.buttons, c.buttons):
		return nil, badRequest("message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message")
	}
	return s.show(p, c, chattest.Sent{Edit: true}), nil
}

// show gives a post its content, logs it, and returns a copy that is safe to encode without the lock.
func (s *Server) show(p *post, c content, sent chattest.Sent) message {
	p.Text, p.Entities, p.buttons = c.text, c.entities, c.buttons
	sent.ID, sent.Place = decimal(p.ID), p.place()
	sent.Text, sent.Raw, sent.Buttons, sent.File = c.text, c.raw, c.buttons, c.file
	sent.Pinged, sent.Unfurled = c.pinged(s.usernames), c.unfurls()
	s.log.Add(sent)
	return p.message
}

// sendMessageDraft logs a version under the draft's id. A draft has no link preview.
func (s *Server) sendMessageDraft(r *request) (any, error) {
	c, err := parseContent(r)
	if err != nil {
		return nil, err
	}
	place, err := s.place(r)
	switch {
	case err != nil:
		return nil, err
	case s.room(place).Type != "private":
		return nil, badRequest("TEXTDRAFT_PEER_INVALID")
	case r.number("draft_id") == 0:
		return nil, badRequest("RANDOM_ID_INVALID")
	}
	s.log.Add(chattest.Sent{ID: "draft" + r.text("draft_id"), Draft: true, Place: place, Text: c.text, Raw: c.raw, Pinged: c.pinged(s.usernames)})
	return true, nil
}

func (s *Server) deleteMessage(r *request) (any, error) {
	in, err := s.target(r)
	if err != nil {
		return nil, err
	}
	p := s.find(in, r.number("message_id"))
	if p == nil {
		return nil, badRequest("message to delete not found")
	}
	delete(s.posts, p.ID)
	s.log.Add(chattest.Sent{ID: decimal(p.ID), Deleted: true, Place: p.place()})
	return true, nil
}

func (s *Server) sendChatAction(r *request) (any, error) {
	place, err := s.place(r)
	if err != nil {
		return nil, err
	}
	if r.text("action") != "typing" { // The fake knows no other.
		return nil, badRequest("wrong parameter action in request")
	}
	s.log.Add(chattest.Sent{Working: true, Place: place})
	return true, nil
}

func (s *Server) answerCallbackQuery(r *request) (any, error) {
	id, text := r.text("callback_query_id"), r.text("text")
	clicked := s.clicks[id]
	if time.Now().After(clicked.expires) {
		return nil, badRequest("query is too old and response timeout expired or query ID is invalid")
	}
	if utf8.RuneCountInString(text) > maxAnswer {
		return nil, badRequest("MESSAGE_TOO_LONG")
	}
	delete(s.clicks, id)
	if text != "" {
		s.log.Add(chattest.Sent{ID: id, Place: clicked.place, Text: text, Raw: text, PrivateTo: clicked.by})
	}
	return true, nil
}

func (s *Server) getChatMember(r *request) (any, error) {
	in, err := s.target(r)
	if err != nil {
		return nil, err
	}
	member := struct {
		User   *user  `json:"user"`
		Status string `json:"status"`
	}{s.users[r.number("user_id")], "left"}
	if member.User == nil {
		return nil, badRequest("member not found")
	}
	if in.members[member.User.ID] {
		member.Status = "member"
	}
	return member, nil
}

var commandName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

func (s *Server) setMyCommands(r *request) (any, error) {
	var entries []struct{ Command, Description string }
	if err := r.object("commands", &entries); err != nil {
		return nil, err
	}
	language := r.text("language_code")
	if language != "" && len(language) != 2 {
		return nil, badRequest("invalid language code specified")
	}
	if len(entries) > 100 {
		return nil, badRequest("BOT_COMMANDS_TOO_MUCH")
	}
	var commands []chat.Command
	for _, entry := range entries {
		if !commandName.MatchString(entry.Command) {
			return nil, badRequest("BOT_COMMAND_INVALID")
		}
		if n := utf8.RuneCountInString(entry.Description); n == 0 || n > 256 {
			return nil, badRequest("BOT_COMMAND_DESCRIPTION_INVALID")
		}
		commands = append(commands, chat.Command{Name: entry.Command, Description: entry.Description})
	}
	s.menus[language] = commands
	return true, nil
}
