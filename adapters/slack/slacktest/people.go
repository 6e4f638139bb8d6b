package slacktest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// message is a posted message, a person's or the bot's.
type message struct {
	ts      string
	channel *channel
	root    *message // nil at the top level
	replied bool
	from    chat.User
	text    string
	files   []string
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

// event is the message as the Events API writes it.
type event struct {
	Type        string   `json:"type"`
	Subtype     string   `json:"subtype,omitempty"`
	Channel     string   `json:"channel"`
	ChannelType string   `json:"channel_type,omitempty"`
	TS          string   `json:"ts"`
	Thread      string   `json:"thread_ts,omitempty"`
	ParentUser  string   `json:"parent_user_id,omitempty"`
	User        string   `json:"user,omitempty"`
	BotID       string   `json:"bot_id,omitempty"`
	Text        string   `json:"text"`
	Files       []object `json:"files,omitempty"`
	Edited      object   `json:"edited,omitempty"`
	Message     *event   `json:"message,omitempty"`
}

func (m *message) event() event {
	e := event{Type: "message", Channel: m.channel.id, TS: m.ts, User: m.from.ID, Text: m.text}
	e.ChannelType = strings.TrimSuffix(string(m.channel.kind), "s")
	if m.from.Bot {
		e.BotID = "B" + m.from.ID[1:]
	}
	if m.root != nil {
		e.Thread, e.ParentUser = m.root.ts, m.root.from.ID
	}
	for _, name := range m.files {
		e.Subtype, e.Files = "file_share", append(e.Files, object{"name": name})
	}
	return e
}

// Say posts a message with its links and mentions encoded as Slack does it. Text that starts with a
// slash and is no Command goes as if typed after a space, since Slack's client would catch it.
// A Command goes as a subcommand of /deputy, which knows of no threads.
func (s *Server) Say(speech chattest.Speech) chattest.Said { return s.Share(speech) }

// Share is Say with files of these names attached.
func (s *Server) Share(speech chattest.Speech, files ...string) chattest.Said {
	defer s.lock()()
	c := s.channels[speech.Place.Channel]
	if c == nil {
		panic(fmt.Sprintf("slacktest: no channel %q", speech.Place.Channel))
	}
	if speech.Command {
		s.command(c, speech)
		return chattest.Said{Answer: chat.Place{Channel: c.id}}
	}
	m := &message{channel: c, root: s.messages[speech.Place.Thread], from: speech.From, text: encode(speech), files: files}
	s.post(m)
	said := chattest.Said{ID: m.ts, Answer: m.place()}
	if m.root == nil && c.kind != DM {
		said.Answer.Thread = m.ts
	}
	return said
}

// Thread has a user post a message, and returns the thread under it.
func (s *Server) Thread(group chat.Place, by chat.User) chat.Place {
	root := s.Say(chattest.Speech{From: by, Place: group, Text: "A new thread"})
	return chat.Place{Channel: group.Channel, Thread: root.ID}
}

// Edit has the author change a message to the text and mentions of speech.
func (s *Server) Edit(said chattest.Said, speech chattest.Speech) {
	defer s.lock()()
	m := s.messages[said.ID]
	m.text = encode(speech)
	s.changed(m)
}

// Redeliver repeats the events that a message caused. Slack never repeats a command.
func (s *Server) Redeliver(said chattest.Said) {
	defer s.lock()()
	if m := s.messages[said.ID]; m != nil {
		for _, callback := range m.callbacks {
			s.emit(callback, 1)
		}
	}
}

// Click presses the button with this label as the given version of the message shows it.
func (s *Server) Click(user chat.User, on chattest.Sent, label string) {
	defer s.lock()()
	i := slices.IndexFunc(on.Buttons, func(b chat.Button) bool { return b.Label == label })
	if i < 0 {
		panic(fmt.Sprintf("slacktest: message %s has no button %q", on.ID, label))
	}
	shown := object{"type": "message", "ts": on.ID, "user": BotUser}
	if on.Place.Thread != "" {
		shown["thread_ts"] = on.Place.Thread
	} else if m := s.messages[on.ID]; m != nil && m.replied {
		shown["thread_ts"] = on.ID
	}
	s.offer(&envelope{Type: "interactive", Payload: object{
		"type":       "block_actions",
		"team":       object{"id": teamID},
		"user":       object{"id": user.ID, "username": handle(user), "team_id": teamID},
		"channel":    object{"id": on.Place.Channel},
		"container":  object{"type": "message", "message_ts": on.ID, "channel_id": on.Place.Channel},
		"message":    shown,
		"trigger_id": s.newID("trigger-"),
		"actions":    []object{{"type": "button", "block_id": "b", "action_id": on.Buttons[i].ID, "action_ts": s.newTS()}},
	}})
}

func (s *Server) command(c *channel, speech chattest.Speech) {
	if !s.granted("commands") {
		return
	}
	speech.Text, speech.Mention = strings.TrimPrefix(speech.Text, "/"), false
	s.offer(&envelope{Type: "slash_commands", AcceptsPayload: true, user: speech.From.ID, channel: c.id, Payload: object{
		"command":               "/deputy",
		"text":                  encode(speech),
		"team_id":               teamID,
		"channel_id":            c.id,
		"channel_name":          map[Kind]string{Public: c.name, GroupDM: c.name, Private: "privategroup", DM: "directmessage"}[c.kind],
		"user_id":               speech.From.ID,
		"user_name":             handle(speech.From),
		"trigger_id":            s.newID("trigger-"),
		"is_enterprise_install": "false",
	}})
}

// post stores a message and tells the app of it, even of its own.
func (s *Server) post(m *message) {
	m.ts = s.newTS()
	s.messages[m.ts] = m
	if m.root != nil {
		m.root.replied = true
	}
	e := m.event()
	m.callbacks = s.announce(m.channel, e, e)
}

func (s *Server) changed(m *message) {
	now := m.event()
	now.Edited = object{"user": m.from.ID, "ts": s.newTS()}
	s.announce(m.channel, event{
		Type: "message", Subtype: "message_changed", Channel: now.Channel, ChannelType: now.ChannelType, TS: s.newTS(), Message: &now,
	}, now)
}

// announce emits a message event and, if the message now mentions the bot, an app_mention, as far as the app may have them.
func (s *Server) announce(c *channel, e, now event) (callbacks []object) {
	if !c.hasBot {
		return nil
	}
	if s.subscribed("message."+string(c.kind), string(c.kind)+":history") {
		callbacks = append(callbacks, s.callback(e))
	}
	if c.kind != DM && strings.Contains(now.Text, "<@"+BotUser+">") && s.subscribed("app_mention", "app_mentions:read") {
		now.Type, now.Subtype, now.ChannelType, now.ParentUser = "app_mention", "", "", ""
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

var (
	escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// linked matches a URL, an e-mail address or a bare host name.
	linked = regexp.MustCompile(`(https?://[^\s<>|]+)|([\w.+-]+@[\w-]+(?:\.[\w-]+)+)|\b(?:[\w-]+\.)+(?:com|org|net)\b`)
)

func encode(speech chattest.Speech) string {
	var out strings.Builder
	if speech.Mention {
		out.WriteString("<@" + BotUser + "> ")
	}
	end := 0
	for _, at := range linked.FindAllStringSubmatchIndex(speech.Text, -1) {
		out.WriteString(escaper.Replace(speech.Text[end:at[0]]))
		switch link := escaper.Replace(speech.Text[at[0]:at[1]]); {
		case at[2] >= 0:
			out.WriteString("<" + link + ">")
		case at[4] >= 0:
			out.WriteString("<mailto:" + link + "|" + link + ">")
		default:
			out.WriteString("<http://" + link + "|" + link + ">")
		}
		end = at[1]
	}
	out.WriteString(escaper.Replace(speech.Text[end:]))
	for _, other := range speech.Others {
		if speech.Command {
			other.ID += "|" + handle(other)
		}
		out.WriteString(" <@" + other.ID + ">")
	}
	return out.String()
}

var notHandle = regexp.MustCompile(`[^a-z0-9]+`)

// handle is the account's old-style user name, which is not what people see.
func handle(user chat.User) string {
	return cmp.Or(notHandle.ReplaceAllString(strings.ToLower(user.Name), "."), "user")
}
