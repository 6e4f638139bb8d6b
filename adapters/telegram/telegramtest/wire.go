package telegramtest

import (
	"time"

	"deputy/core/chat"
)

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	Username  string `json:"username,omitempty"`
	Language  string `json:"language_code,omitempty"`
}

// room is a chat. The bot learns only its exported fields.
type room struct {
	ID      int64  `json:"id"`
	Type    string `json:"type"`
	Title   string `json:"title,omitempty"`
	IsForum bool   `json:"is_forum,omitempty"`

	members map[int64]bool
	kicked  bool
	// movedTo is the supergroup that the group became.
	movedTo int64
}

// entity marks a span of text, counted in UTF-16 units.
type entity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
	URL    string `json:"url,omitempty"`
	User   *user  `json:"user,omitempty"`
}

type topic struct {
	Name string `json:"name"`
}

type origin struct {
	Type string `json:"type"`
	Date int64  `json:"date"`
	Name string `json:"sender_user_name"`
}

type file struct {
	ID        string `json:"file_id"`
	UniqueID  string `json:"file_unique_id"`
	Name      string `json:"file_name,omitempty"`
	MediaType string `json:"mime_type,omitempty"`
	Size      int    `json:"file_size"`
	Width     int    `json:"width,omitempty"`
	Height    int    `json:"height,omitempty"`
	Path      string `json:"file_path,omitempty"`
}

type message struct {
	ID           int64    `json:"message_id"`
	ThreadID     int64    `json:"message_thread_id,omitempty"`
	InTopic      bool     `json:"is_topic_message,omitempty"`
	From         *user    `json:"from"`
	Chat         room     `json:"chat"`
	Date         int64    `json:"date"`
	ReplyTo      *message `json:"reply_to_message,omitempty"`
	Text         string   `json:"text,omitempty"`
	Entities     []entity `json:"entities,omitempty"`
	TopicCreated *topic   `json:"forum_topic_created,omitempty"`
	EditDate     int64    `json:"edit_date,omitempty"`
	Forwarded    *origin  `json:"forward_origin,omitempty"`
	MovedTo      int64    `json:"migrate_to_chat_id,omitempty"`
	MovedFrom    int64    `json:"migrate_from_chat_id,omitempty"`

	Caption         string   `json:"caption,omitempty"`
	CaptionEntities []entity `json:"caption_entities,omitempty"`
	Album           string   `json:"media_group_id,omitempty"`
	Photo           []*file  `json:"photo,omitempty"`
	Voice           *file    `json:"voice,omitempty"`
	Document        *file    `json:"document,omitempty"`
}

func (m *message) place() chat.Place {
	place := chat.Place{Channel: decimal(m.Chat.ID)}
	if m.InTopic {
		place.Thread = decimal(m.ThreadID)
	}
	return place
}

// post is a message as the server keeps it.
type post struct {
	message
	buttons []chat.Button
	// update is the one that delivered a person's message.
	update update
}

type callbackQuery struct {
	ID           string   `json:"id"`
	From         *user    `json:"from"`
	Message      *message `json:"message"`
	ChatInstance string   `json:"chat_instance"`
	Data         string   `json:"data"`
}

// click is a callback query that awaits its answer.
type click struct {
	by      string
	place   chat.Place
	expires time.Time
}
