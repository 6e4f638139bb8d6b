package storage

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"deputy/core/chat"
)

// ConversationID names a channel, or one thread in it, as one bot knows it.
type ConversationID string

// Conversation names a thread of the scope's channel, or the channel itself.
func (s Scope) Conversation(thread string) ConversationID {
	return ConversationID(fmt.Sprintf("%d/%d/%s", s.Bot, s.Channel, thread))
}

// Lane is where the conversation's runs take turns.
func (c ConversationID) Lane() LaneID { return RunLane.Lane(string(c)) }

// Labels say where a text came from and who it is for. Text derived from it inherits them.
type Labels struct {
	AuthorID PersonID
	// ChannelID is the audience.
	ChannelID ChannelID
	// Outside names the source of text that no admitted person wrote.
	Outside   string
	LocalOnly bool
}

// MessageKind says what the gateway made of a message.
type MessageKind string

// A Request starts a run, a Command is carried out at once, and what is Overheard is kept as context.
const (
	Request   MessageKind = "request"
	Command   MessageKind = "command"
	Overheard MessageKind = "overheard"
	// An AlbumItem is merged with the others into one message, whose key is their Album.
	AlbumItem MessageKind = "item"
	// What was Ignored or Deleted has no text. Its key keeps a later delivery from being answered.
	Ignored MessageKind = "ignored"
	Deleted MessageKind = "deleted"
)

// Message is a row of the inbox.
type Message struct {
	ID int64
	// Key is the same for every delivery of the message.
	Key            string
	Kind           MessageKind
	ConversationID ConversationID
	PlatformID     string
	Album          string
	Account        chat.Account
	AuthorName     string
	Text           string
	// Extras is nil for a message that is only text.
	Extras *Extras `gorm:"serializer:json"`
	Labels
}

// Extras is what came with a message's text.
type Extras struct {
	Quote *Quote `json:"quote,omitempty"`
	// Attachments include those of the message that is quoted.
	Attachments []chat.Attachment `json:"attachments,omitempty"`
	Brief       *Brief            `json:"brief,omitempty"`
}

// Quote is an earlier message that a later one refers to.
type Quote struct {
	AuthorName string `json:"author"`
	Text       string `json:"text"`
	// Own says that the bot wrote it.
	Own bool `json:"own,omitempty"`
	// Outside names the source if neither the bot nor an admitted person wrote it.
	Outside string `json:"outside,omitempty"`
}

const insertMessage = `INSERT INTO messages (workspace_id, key, kind, conversation_id, platform_id, author_name, text, author_id, channel_id, outside, local_only, extras, account, album)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING RETURNING id`

func (tx *Tx) messageArgs(m *Message) []any {
	return []any{tx.store.workspace, m.Key, m.Kind, m.ConversationID, m.PlatformID, m.AuthorName, m.Text, m.AuthorID, m.ChannelID, m.Outside, m.LocalOnly, m.Extras, m.Account, m.Album}
}

// AddMessage stores a message and sets its ID. It reports false for a repeated delivery.
func (tx *Tx) AddMessage(m *Message) (fresh bool, err error) {
	tx.exec(insertMessage, tx.messageArgs(m)...).QueryRow(optional(&fresh, &m.ID))
	err = tx.Flush()
	return fresh, err
}

// Ignore records that a message was passed over, unless its key is taken, for as long as it could be delivered again.
func (tx *Tx) Ignore(m *Message) {
	tx.exec(insertMessage, tx.messageArgs(&Message{Key: m.Key, Kind: Ignored, Account: m.Account, Labels: m.Labels})...)
	tx.exec(`DELETE FROM messages WHERE id = ANY (ARRAY(SELECT id FROM messages
		WHERE kind = 'ignored' AND created_at < now() - $1::interval ORDER BY created_at LIMIT 10 FOR UPDATE SKIP LOCKED))`, 2*MaxCatchUp)
}

// AddRequest stores a message with the run that will answer it, unless it is a repeated delivery, which
// the commit notes in repeated. The run's conversation and requester are the message's.
func (tx *Tx) AddRequest(m *Message, run *Run, repeated *bool) {
	tx.exec(`WITH message AS (`+insertMessage+`),
		conversation AS (INSERT INTO conversations SELECT $4, $1, $15, $9, $13 FROM message ON CONFLICT DO NOTHING)
		INSERT INTO runs (workspace_id, conversation_id, requester_id, channel_id, bot_id, account, lane_id, direct, thread, language, reply_to, trigger, message_id)
		SELECT $1, $4, $8, $9, $15, $13, $16, $17, $18, $19, $5, 'message', id FROM message`,
		append(tx.messageArgs(m), run.BotID, run.LaneID, run.Direct, run.Thread, run.Language)...).Exec(func(added pgconn.CommandTag) error {
		*repeated = added.RowsAffected() == 0
		return nil
	})
	tx.Wake(run.LaneID)
}

// NoteSpeaker records that an account spoke in a conversation, unless the message with that key has come before. It reports
// whether the bot takes part in that conversation, and whether nobody else has spoken since the bot was first called there.
func (tx *Tx) NoteSpeaker(id ConversationID, account chat.Account, key string) (joined, alone bool, err error) {
	tx.exec(`UPDATE conversations SET caller = '' WHERE id = $1 AND caller NOT IN ('', $2)
		AND NOT EXISTS (SELECT FROM messages WHERE workspace_id = $3 AND key = $4)`, id, account, tx.store.workspace, key)
	tx.query(`SELECT caller = $2 FROM conversations WHERE id = $1`, id, account).QueryRow(optional(&joined, &alone))
	err = tx.Flush()
	return joined, alone, err
}

// Joined reports whether the bot takes part in a conversation.
func (tx *Tx) Joined(id ConversationID) (joined bool, err error) {
	tx.query(`SELECT EXISTS (SELECT FROM conversations WHERE id = $1)`, id).QueryRow(into(&joined))
	err = tx.Flush()
	return joined, err
}

// Message returns a row of the inbox.
func (tx *Tx) Message(id int64) (*Message, error) {
	m := &Message{}
	return m, tx.read().Take(m, "id = ?", id).Error
}

// Overheard returns the last few messages kept as context between two others, oldest first.
func (tx *Tx) Overheard(id ConversationID, after, before int64, limit int) (messages []Message, err error) {
	err = tx.read().Where("conversation_id BETWEEN ? AND ? AND kind = 'overheard' AND id > ? AND id < ?", id, id, after, before).
		Order("conversation_id DESC, id DESC").Limit(limit).Find(&messages).Error
	slices.Reverse(messages)
	return messages, err
}
