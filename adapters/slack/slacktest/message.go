package slacktest

import (
	"cmp"
	"encoding/json"
	"mime"
	"path"
	"slices"
	"strings"

	"deputy/core/chat"
)

// message is a posted message, a person's or the bot's.
type message struct {
	ts      string
	channel *channel
	root    *message // nil at the top level
	replies []*message
	from    chat.User
	text    string
	files   []object
	// blocks, attachments and metadata are JSON, or empty.
	blocks, attachments, metadata json.RawMessage
	edited                        object
	deleted, streaming            bool
	reactions                     []string
	// callbacks are the events that it caused, and pinged are those whom it has notified.
	callbacks []object
	pinged    []string
}

func (m *message) place() chat.Place {
	if m.root == nil {
		return chat.Place{Channel: m.channel.id}
	}
	return chat.Place{Channel: m.channel.id, Thread: m.root.ts}
}

// event is the message as Slack writes it. Only the outermost of an event names its channel.
type event struct {
	Type        string          `json:"type"`
	Subtype     string          `json:"subtype,omitempty"`
	Channel     string          `json:"channel,omitempty"`
	ChannelType string          `json:"channel_type,omitempty"`
	TS          string          `json:"ts"`
	Thread      string          `json:"thread_ts,omitempty"`
	ParentUser  string          `json:"parent_user_id,omitempty"`
	Replies     int             `json:"reply_count,omitempty"`
	User        string          `json:"user,omitempty"`
	BotID       string          `json:"bot_id,omitempty"`
	Text        string          `json:"text"`
	Files       []object        `json:"files,omitempty"`
	Blocks      json.RawMessage `json:"blocks,omitempty"`
	Attachments json.RawMessage `json:"attachments,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	Edited      object          `json:"edited,omitempty"`
	Message     *event          `json:"message,omitempty"`
	Previous    *event          `json:"previous_message,omitempty"`
	DeletedTS   string          `json:"deleted_ts,omitempty"`
}

func (m *message) event() event {
	e := event{Type: "message", TS: m.ts, Replies: len(m.replies)}
	if m.root != nil {
		e.Thread, e.ParentUser = m.root.ts, m.root.from.ID
	} else if e.Replies > 0 {
		e.Thread = m.ts
	}
	if m.deleted {
		e.Subtype, e.User, e.Text = "tombstone", "USLACKBOT", "This message was deleted."
		return e
	}
	e.User, e.Text, e.Files, e.Blocks, e.Attachments, e.Edited = m.from.ID, m.text, m.files, m.blocks, m.attachments, m.edited
	if m.from.Bot {
		e.BotID = "B" + m.from.ID[1:]
	}
	if len(m.files) > 0 {
		e.Subtype = "file_share"
	}
	return e
}

// store keeps a file, and returns it as a message lists it.
func (s *Server) store(file chat.File) object {
	id := s.newID("F")
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(file.Name)), ";")
	info := object{
		"id": id, "name": file.Name, "size": len(file.Data), "mimetype": cmp.Or(mediaType, "application/octet-stream"),
		"url_private": s.http.URL + "/files/" + id,
	}
	s.files[id] = stored{info, file.Data}
	return info
}

// post stores a message and tells the app of it, even of its own.
func (s *Server) post(m *message) {
	m.ts = s.newTS()
	s.messages[m.ts] = m
	if m.root != nil {
		m.root.replies = append(m.root.replies, m)
	} else {
		m.channel.history = append(m.channel.history, m)
	}
	e := m.event()
	m.callbacks = s.announce(m.channel, e, e)
}

func (s *Server) changed(m *message) {
	m.edited = object{"user": m.from.ID, "ts": s.newTS()}
	now := m.event()
	s.announce(m.channel, event{Type: "message", Subtype: "message_changed", TS: s.newTS(), Message: &now}, now)
}

// remove deletes a message. One with replies leaves a tombstone, and is reported as changed.
func (s *Server) remove(m *message) {
	e := event{Type: "message", Subtype: "message_deleted", TS: s.newTS(), DeletedTS: m.ts, Previous: new(m.event())}
	m.deleted = true
	if len(m.replies) > 0 {
		e.Subtype, e.DeletedTS, e.Message = "message_changed", "", new(m.event())
	}
	s.announce(m.channel, e, event{})
}

// announce emits a message event and, if the message now mentions the bot, an app_mention, as far as the app may have them.
func (s *Server) announce(c *channel, e, now event) (callbacks []object) {
	if !c.hasBot {
		return nil
	}
	if s.subscribed("message."+string(c.kind), string(c.kind)+":history") {
		e.Channel, e.ChannelType = c.id, strings.TrimSuffix(string(c.kind), "s")
		callbacks = append(callbacks, s.callback(e))
	}
	if c.kind != DM && strings.Contains(now.Text, "<@"+BotUser+">") && s.subscribed("app_mention", "app_mentions:read") {
		now.Type, now.Subtype, now.Channel, now.ParentUser = "app_mention", "", c.id, ""
		callbacks = append(callbacks, s.callback(now))
	}
	// The two come in either order.
	if s.serial%3 == 0 {
		slices.Reverse(callbacks)
	}
	for _, callback := range callbacks {
		s.emit(callback, 0)
	}
	return callbacks
}

func (s *Server) subscribed(event, scope string) bool {
	return (s.events == nil || slices.Contains(s.events, event)) && s.granted(scope)
}
