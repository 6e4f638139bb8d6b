package storage

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// RecentMessages returns the last requests and overheard messages of a scope since a time, oldest first:
// those of one thread, or of all if that is empty. Local-only ones are left out unless local is set.
func (tx *Tx) RecentMessages(scope Scope, thread string, since time.Time, local bool, limit int) (said []chat.Said, err error) {
	from := scope.Conversation(thread)
	to := from
	if thread == "" {
		to += "\U0010FFFF"
	}
	tx.query(`SELECT created_at, author_name, text FROM (
			SELECT * FROM messages WHERE conversation_id BETWEEN $2 AND $3 AND kind = 'overheard'
			UNION ALL SELECT * FROM messages WHERE kind = 'request' AND id IN (SELECT message_id FROM runs
				WHERE channel_id = $1 AND conversation_id BETWEEN $2 AND $3 ORDER BY id DESC LIMIT $6)) m
		WHERE created_at >= $4 AND ($5 OR NOT local_only) ORDER BY id DESC LIMIT $6`, scope.Channel, from, to, since, local, limit).
		Query(func(rows pgx.Rows) (err error) {
			said, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (s chat.Said, err error) {
				err = row.Scan(&s.At, &s.From.Name, &s.Text)
				return s, err
			})
			return err
		})
	err = tx.Flush()
	slices.Reverse(said)
	return said, err
}
