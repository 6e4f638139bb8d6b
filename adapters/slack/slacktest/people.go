package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// Say posts a message with its links and mentions encoded as Slack does it. Text that starts with a
// slash and is no Command goes as if typed after a space, since Slack's client would catch it.
// A Command goes as a subcommand of /deputy, which knows of no threads.
// Slack has no replies but threads, so ReplyTo shares that message with Text as the comment.
func (s *Server) Say(speech chattest.Speech) chattest.Said { return s.Alert(speech, "", "") }

// Alert is Say with blocks and attachments, each given as a JSON array or empty.
func (s *Server) Alert(speech chattest.Speech, blocks, attachments string) chattest.Said {
	defer s.lock()()
	c := s.channels[speech.Place.Channel]
	if c == nil {
		panic(fmt.Sprintf("slacktest: no channel %q", speech.Place.Channel))
	}
	if speech.Command {
		s.command(c, speech)
		return chattest.Said{Answer: chat.Place{Channel: c.id}}
	}
	m := &message{
		channel: c, root: s.messages[speech.Place.Thread], from: speech.From, blocks: []byte(blocks), attachments: []byte(attachments),
	}
	for _, file := range speech.Files {
		m.files = append(m.files, s.store(file))
	}
	if speech.Forwarded {
		m.attachments = share(&message{from: chat.User{ID: "U0STRANGER"}, text: encode(chattest.Speech{Text: speech.Text}), files: m.files})
		speech.Text, m.files = "", nil
	} else if quoted := s.messages[speech.ReplyTo]; quoted != nil {
		m.attachments = share(quoted)
	}
	m.text = encode(speech)
	s.post(m)
	return chattest.Said{ID: m.ts, Answer: m.answer()}
}

func share(m *message) json.RawMessage {
	attachments, _ := json.Marshal([]object{{"is_share": true, "is_msg_unfurl": true, "author_id": m.from.ID, "text": m.text, "files": m.files}})
	return attachments
}

// Thread has a user post a message, and returns the thread under it.
func (s *Server) Thread(group chat.Place, by chat.User) chat.Place {
	root := s.Say(chattest.Speech{From: by, Place: group, Text: "A new thread"})
	return chat.Place{Channel: group.Channel, Thread: root.ID}
}

// Revise has the author change a message to the text and mentions of speech.
func (s *Server) Revise(said chattest.Said, speech chattest.Speech) {
	defer s.lock()()
	m := s.messages[said.ID]
	m.text = encode(speech)
	s.changed(m)
}

// Retract has the author delete a message.
func (s *Server) Retract(said chattest.Said) bool {
	defer s.lock()()
	s.remove(s.messages[said.ID])
	return true
}

// Move gives a channel a new id, as sharing a private channel with another workspace does.
func (s *Server) Move(place chat.Place) chat.Place {
	defer s.lock()()
	c := s.channels[place.Channel]
	delete(s.channels, c.id)
	c.id = s.newID("C")
	s.channels[c.id] = c
	if s.subscribed("channel_id_changed", "groups:read") {
		s.emit(s.callback(object{"type": "channel_id_changed", "old_channel_id": place.Channel, "new_channel_id": c.id}), 0)
	}
	return chat.Place{Channel: c.id}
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
	} else if m := s.messages[on.ID]; m != nil && len(m.replies) > 0 {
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
