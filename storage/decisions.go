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

// DecisionSpan returns the ids of the first and the last decision since a time, or zeros.
func (tx *Tx) DecisionSpan(since time.Time) (first, last int64, err error) {
	tx.query(`WITH found AS MATERIALIZED (SELECT id FROM audit WHERE workspace_id = $1 AND kind = 'decision' AND at >= $2)
		SELECT coalesce(min(id), 0), coalesce(max(id), 0) FROM found`, tx.store.workspace, since).QueryRow(into(&first, &last))
	err = tx.Flush()
	return first, last, err
}

// DecisionsIn returns the decisions since a time whose ids lie in a range, oldest first. An erased one has an empty Detail.
func (tx *Tx) DecisionsIn(first, last int64, since time.Time) (rows []Audit, err error) {
	// The range is read first, so that the cost is that of the range whatever the table's statistics say.
	err = tx.read().Raw(`WITH page AS MATERIALIZED (SELECT * FROM audit WHERE id BETWEEN ? AND ?)
		SELECT id, at, channel_id, payload FROM page WHERE workspace_id = ? AND kind = 'decision' AND at >= ? ORDER BY id`,
		first, last, tx.store.workspace, since).Scan(&rows).Error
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
