package storage

import (
	"time"

	"gorm.io/gorm"

	"deputy/core/chat"
)

func (tx *Tx) decisions() *gorm.DB {
	return tx.read().Table("audit").Where("audit.workspace_id = ? AND audit.kind = 'decision'", tx.store.workspace)
}

// LastDecision returns the newest decision in a channel's conversation, or nil. An erased one has an empty Detail.
func (tx *Tx) LastDecision(channel ChannelID, conversation ConversationID) (*Audit, error) {
	var rows []Audit
	err := tx.decisions().Select("audit.*").Joins("JOIN runs ON runs.id = audit.run_id").
		Where("audit.channel_id = ? AND runs.conversation_id = ?", channel, conversation).Order("audit.id DESC").Limit(1).Find(&rows).Error
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}

// DecisionsAfter returns the next decisions since a time, oldest first. An erased one has an empty Detail.
func (tx *Tx) DecisionsAfter(id int64, since time.Time, limit int) (rows []Audit, err error) {
	err = tx.decisions().Select("id, at, channel_id, payload").Where("id > ? AND at >= ?", id, since).Order("id").Limit(limit).Find(&rows).Error
	return rows, err
}

// Caller is an account that has made calls in a channel.
type Caller struct {
	ChannelID ChannelID
	Account   chat.Account
}

// Callers lists those whose calls were decided since a time.
func (tx *Tx) Callers(since time.Time) (callers []Caller, err error) {
	err = tx.decisions().Select("DISTINCT channel_id, payload->>'account' AS account").
		Where("at >= ? AND payload->>'account' IS NOT NULL", since).Find(&callers).Error
	return callers, err
}

// GrantNumbered returns a grant, revoked or not, or nil if the config no longer declares it.
func (tx *Tx) GrantNumbered(id int64) (*Grant, error) {
	var rows []Grant
	err := tx.read().Where("workspace_id = ? AND id = ?", tx.store.workspace, id).Find(&rows).Error
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], err
}
