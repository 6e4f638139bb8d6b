package storage

import (
	"time"

	"gorm.io/gorm/clause"
)

// Memory is a note that a bot keeps for one audience.
type Memory struct {
	ID          int64
	WorkspaceID WorkspaceID
	BotID       BotID
	Text        string
	Digest      string
	AuthorName  string
	// Source says how the note came to be, such as "command" or "bot".
	Source string
	Labels
	CreatedAt time.Time
}

const inScope = `bot_id = ? AND channel_id = ?`

// AddMemory stores a note in a scope, to be found by terms, and sets its ID. A note that is there already keeps its row.
func (tx *Tx) AddMemory(scope Scope, m *Memory, terms []string) (err error) {
	m.WorkspaceID, m.BotID, m.ChannelID = tx.store.workspace, scope.Bot, scope.Channel
	if m.Digest, err = digestOf(m.Text); err != nil {
		return err
	}
	err = tx.write().Clauses(clause.OnConflict{
		Columns:   []clause.Column{{Name: "bot_id"}, {Name: "channel_id"}, {Name: "digest"}},
		DoUpdates: clause.AssignmentColumns([]string{"digest"}),
	}).Create(m).Error
	tx.exec(`INSERT INTO memory_terms SELECT $1, $2, unnest($3::text[]), $4 ON CONFLICT DO NOTHING`, scope.Bot, scope.Channel, terms, m.ID)
	return err
}

// SearchMemories returns the scope's notes that hold any of the terms, those with the most and rarest first.
func (tx *Tx) SearchMemories(scope Scope, terms []string, limit int) (memories []Memory, err error) {
	err = tx.read().Raw(`WITH hits AS (
			SELECT memory_id, count(*) OVER (PARTITION BY term) AS holders FROM memory_terms
			WHERE bot_id = $1 AND channel_id = $2 AND term = ANY ($3)),
		best AS (
			SELECT memory_id, sum(ln(1 + (SELECT count(*) FROM hits)::float / holders)) AS score FROM hits
			GROUP BY memory_id ORDER BY score DESC, memory_id DESC LIMIT $4)
		SELECT memories.* FROM best JOIN memories ON id = memory_id ORDER BY score DESC, id DESC`,
		scope.Bot, scope.Channel, terms, limit).Scan(&memories).Error
	return memories, err
}

// Memories returns the scope's newest notes, newest first.
func (tx *Tx) Memories(scope Scope, limit int) (memories []Memory, err error) {
	err = tx.read().Where(inScope, scope.Bot, scope.Channel).Order("created_at DESC, id DESC").Limit(limit).Find(&memories).Error
	return memories, err
}

// DeleteMemory removes a note and returns it, or nil if the scope has no such note.
func (tx *Tx) DeleteMemory(scope Scope, id int64) (*Memory, error) {
	var gone []Memory
	err := tx.write().Clauses(clause.Returning{}).Where(inScope, scope.Bot, scope.Channel).Where("id = ?", id).Delete(&gone).Error
	if len(gone) == 0 {
		return nil, err
	}
	return &gone[0], err
}
