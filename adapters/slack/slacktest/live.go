package slacktest

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

const maxMarkdown = 12_000

// Reactions lists the bot's reactions to a message.
func (s *Server) Reactions(id string) []string {
	defer s.lock()()
	return slices.Clone(s.messages[id].reactions)
}

// find returns a message that the bot can act on.
func (s *Server) find(channelID, ts string) (*message, *refusal) {
	blank, refused := s.compose(channelID, "")
	if refused != nil {
		return nil, refused
	}
	m := s.messages[ts]
	if m == nil || m.deleted || m.channel != blank.channel {
		return nil, refuse("message_not_found")
	}
	return m, nil
}

// settled returns a message of the bot's own that is not streaming. foreign is the error for someone else's.
func (s *Server) settled(form url.Values, foreign string) (*message, *refusal) {
	m, refused := s.find(form.Get("channel"), form.Get("ts"))
	switch {
	case refused != nil:
		return nil, refused
	case m.from.ID != BotUser:
		return nil, refuse(foreign)
	case m.streaming:
		return nil, refuse("streaming_state_conflict")
	}
	return m, nil
}

func (s *Server) deleteMessage(form url.Values) (object, *refusal) {
	m, refused := s.settled(form, "cant_delete_message")
	if refused != nil {
		return nil, refused
	}
	s.remove(m)
	s.log.Add(chattest.Sent{ID: m.ts, Place: m.place(), Deleted: true})
	return object{"channel": m.channel.id, "ts": m.ts}, nil
}

func (s *Server) addReaction(form url.Values) (object, *refusal) {
	m, refused := s.find(form.Get("channel"), form.Get("timestamp"))
	switch name := form.Get("name"); {
	case refused != nil:
		return nil, refused
	case name == "" || strings.Contains(name, ":"):
		return nil, refuse("invalid_name")
	case slices.Contains(m.reactions, name):
		return nil, refuse("already_reacted")
	}
	m.reactions = append(m.reactions, form.Get("name"))
	s.log.Add(chattest.Sent{Place: m.answer(), ReplyTo: m.ts, Working: true})
	return object{}, nil
}

// answer is where a person would look for the answer to a message.
func (m *message) answer() chat.Place {
	if m.root == nil && m.channel.kind != DM {
		return chat.Place{Channel: m.channel.id, Thread: m.ts}
	}
	return m.place()
}

func (s *Server) removeReaction(form url.Values) (object, *refusal) {
	m, refused := s.find(form.Get("channel"), form.Get("timestamp"))
	if refused != nil {
		return nil, refused
	}
	i := slices.Index(m.reactions, form.Get("name"))
	if i < 0 {
		return nil, refuse("no_reaction")
	}
	m.reactions = slices.Delete(m.reactions, i, i+1)
	return object{}, nil
}

func (s *Server) startStream(form url.Values) (object, *refusal) {
	m, refused := s.compose(form.Get("channel"), form.Get("thread_ts"))
	switch {
	case refused != nil:
		return nil, refused
	case m.root == nil:
		return nil, refuse("invalid_thread_ts")
	case m.channel.kind != DM && form.Get("recipient_team_id") != teamID:
		return nil, refuse("missing_recipient_team_id")
	case m.channel.kind != DM && s.users[form.Get("recipient_user_id")].ID == "":
		return nil, refuse("missing_recipient_user_id")
	}
	m.streaming = true
	return s.stream(m, form.Get("markdown_text"))
}

func (s *Server) streaming(form url.Values) (*message, *refusal) {
	m, refused := s.find(form.Get("channel"), form.Get("ts"))
	if refused == nil && !m.streaming {
		return nil, refuse("message_not_in_streaming_state")
	}
	return m, refused
}

func (s *Server) appendStream(form url.Values) (object, *refusal) {
	m, refused := s.streaming(form)
	if refused != nil {
		return nil, refused
	}
	if form.Get("markdown_text") == "" {
		return nil, refuse("no_text")
	}
	return s.stream(m, form.Get("markdown_text"))
}

func (s *Server) stopStream(form url.Values) (object, *refusal) {
	m, refused := s.streaming(form)
	if refused != nil {
		return nil, refused
	}
	m.streaming = false
	return object{"channel": m.channel.id, "ts": m.ts}, nil
}

var (
	markdownMention = regexp.MustCompile(`<[@!][^<>]+>`)
	markdownLink    = regexp.MustCompile(`://|\]\(|\w\.[a-zA-Z]{2}`)
)

// stream adds Markdown to a message. A stream has no switch for pings or previews, so all
// that could be a mention or a link counts as one. The logged text keeps its Markdown.
func (s *Server) stream(m *message, more string) (object, *refusal) {
	if utf8.RuneCountInString(m.text+more) > maxMarkdown {
		return nil, refuse("msg_too_long")
	}
	m.text += more
	started := m.ts != ""
	if !started {
		s.post(m)
	}
	read := html.UnescapeString(strings.ReplaceAll(m.text, `\`, ""))
	v := &view{
		draft: draft{text: m.text, unfurl: true}, users: s.users,
		visible: strings.ReplaceAll(m.text, "\u200b", ""), hasLink: markdownLink.MatchString(read),
	}
	for _, mention := range markdownMention.FindAllString(read, -1) {
		v.control(mention)
	}
	if broadcast.MatchString(read) {
		v.ping("everyone")
	}
	s.log.Add(v.fill(chattest.Sent{ID: m.ts, Edit: started, Draft: true, Place: m.place()}))
	return object{"channel": m.channel.id, "ts": m.ts}, nil
}
