package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"deputy/core/chat"
)

const (
	slackbot = "USLACKBOT"
	// maxEcho, in characters, keeps an acknowledgement well under Slack's 20 kB however it is escaped.
	maxEcho    = 1000
	absentNote = "\nI am not in this conversation, so I cannot answer here. Invite me to it, or send me a direct message."
)

// spoken lists the subtypes of message that someone wrote. The others are edits, deletions and service messages.
var spoken = []string{"", "file_share", "thread_broadcast", "me_message", "bot_message"}

// event is a message or an app_mention. A mention arrives as either or both, and
// again when it is edited, so its translation rests on what the two have in common.
type event struct {
	Type       string `json:"type"`
	Subtype    string `json:"subtype"`
	Channel    string `json:"channel"`
	TS         string `json:"ts"`
	Thread     string `json:"thread_ts"`
	ParentUser string `json:"parent_user_id"`
	User       string `json:"user"`
	BotID      string `json:"bot_id"`
	Username   string `json:"username"`
	Text       string `json:"text"`
	Files      []struct {
		Name string `json:"name"`
	} `json:"files"`
}

// isNews reports whether an event is something that someone other than the bot said.
func (s *session) isNews(e event) bool {
	return (e.Type == "message" || e.Type == "app_mention") && slices.Contains(spoken, e.Subtype) &&
		e.Channel != "" && e.TS != "" && cmp.Or(e.User, e.BotID) != "" && e.User != s.self.UserID && e.BotID != s.self.BotID
}

func (s *session) message(ctx context.Context, e event) chat.Message {
	m := chat.Message{Key: e.Channel + ":" + e.TS, ID: e.TS, Place: chat.Place{Channel: e.Channel, Thread: e.Thread}, Direct: isDirect(e.Channel)}
	if !m.Direct {
		m.Place.Thread = cmp.Or(e.Thread, e.TS)
		s.channels.warm(e.Channel)
	}
	m.From = chat.User{ID: e.BotID, Name: e.Username}
	if e.User != "" {
		m.From = s.user(ctx, e.User, e.Username)
	}
	m.From.Bot = e.BotID != "" || e.User == slackbot
	if !m.Direct {
		m.ChannelName = s.channels.get(ctx, e.Channel).name
	}
	typed := s.decode(ctx, e.Text)
	for _, file := range e.Files {
		typed.text += "\n[attachment: " + cmp.Or(file.Name, "file") + "]"
	}
	m.Text, m.Mentions = strings.TrimSpace(typed.text), typed.mentions
	m.Addressed = m.Direct || typed.mentionsBot || e.Type == "app_mention" || e.ParentUser == s.self.UserID
	return m
}

// command is a use of /deputy.
type command struct {
	Name     string `json:"command"`
	Text     string `json:"text"`
	Trigger  string `json:"trigger_id"`
	Channel  string `json:"channel_id"`
	User     string `json:"user_id"`
	Username string `json:"user_name"`
}

// command also returns an echo for the typist alone, since Slack leaves no trace of a command.
func (s *session) command(ctx context.Context, c command) (chat.Message, layout) {
	s.users.warm(c.User)
	channel := s.channels.get(ctx, c.Channel)
	typed := s.decode(ctx, c.Text)
	words := cmp.Or(strings.TrimPrefix(typed.text, "/"), "help")
	echo := shorten(c.Name+" "+words, maxEcho)
	if channel.absent {
		echo += absentNote
		s.channels.forget(c.Channel) // An invitation is likely to follow.
	}
	return chat.Message{
		Key:         "command:" + c.Trigger,
		Place:       chat.Place{Channel: c.Channel},
		ChannelName: channel.name,
		Direct:      isDirect(c.Channel) && !channel.absent, // It may be two people's DM.
		From:        s.user(ctx, c.User, c.Username),
		Text:        "/" + words,
		Addressed:   true,
		Mentions:    typed.mentions,
	}, literal(echo)
}

// interaction is a press on a button.
type interaction struct {
	Type string `json:"type"`
	User struct {
		ID       string `json:"id"`
		Username string `json:"username"`
	} `json:"user"`
	Container struct {
		Channel string `json:"channel_id"`
		TS      string `json:"message_ts"`
	} `json:"container"`
	Message struct {
		Thread string `json:"thread_ts"`
	} `json:"message"`
	Actions []struct {
		ID string `json:"action_id"`
	} `json:"actions"`
}

func (s *session) click(ctx context.Context, i interaction) chat.Click {
	place := chat.Place{Channel: i.Container.Channel}
	// A top-level card with replies names itself as its thread.
	if i.Message.Thread != i.Container.TS {
		place.Thread = i.Message.Thread
	}
	return chat.Click{Button: i.Actions[0].ID, From: s.user(ctx, i.User.ID, i.User.Username), Place: place, MessageID: i.Container.TS}
}

// user names an account. Without a lookup it goes by the handle that came with the event, or else by its id.
func (s *session) user(ctx context.Context, id, handle string) chat.User {
	user := s.users.get(ctx, id)
	user.ID, user.Name = id, cmp.Or(user.Name, handle, id)
	return user
}

// isDirect goes by the id because only message events say what kind of channel they are from.
func isDirect(channel string) bool { return strings.HasPrefix(channel, "D") }
