package storage

import (
	"errors"
	"time"
)

// LockMessage makes transactions about one key take turns, whether or not it has a row.
func (tx *Tx) LockMessage(key string) {
	tx.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, $2))`, key, tx.store.workspace)
}

// MessageKeyed locks a key and returns its row of the inbox, or nil.
func (tx *Tx) MessageKeyed(key string) (*Message, error) {
	tx.LockMessage(key)
	m := &Message{}
	err := tx.read().Take(m, "workspace_id = ? AND key = ?", tx.store.workspace, key).Error
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return m, err
}

// AlbumItems lists the messages of an album in the platform's order.
func (tx *Tx) AlbumItems(album string) (items []Message, err error) {
	err = tx.read().Where("workspace_id = ? AND album = ? AND album <> ''", tx.store.workspace, album).
		Order("length(platform_id), platform_id").Find(&items).Error
	return items, err
}

// SaveMessage stores a message's kind, text and extras.
func (tx *Tx) SaveMessage(m *Message) {
	tx.exec(`UPDATE messages SET kind = $2, text = $3, extras = $4 WHERE id = $1`, m.ID, m.Kind, m.Text, m.Extras)
}

// DropMessage frees the key of a message that started no run.
func (tx *Tx) DropMessage(key string) {
	tx.exec(`DELETE FROM messages WHERE workspace_id = $1 AND key = $2`, tx.store.workspace, key)
}

// EraseHistory removes what a message's finished runs left for later ones: their steps,
// their blobs and any summary that covers them, which is then written anew. Their delegates' orders go too.
func (tx *Tx) EraseHistory(m *Message) {
	tx.exec(`WITH RECURSIVE ended AS (SELECT id, message_id, finished_at FROM runs WHERE conversation_id = $1 AND finished_at IS NOT NULL AND message_id = $2
			UNION SELECT r.id, r.message_id, ended.finished_at FROM ended JOIN runs r ON r.within_id = ended.id AND r.within_id <> 0 WHERE r.delegated),
		orders AS (UPDATE messages SET `+blankMessage+` WHERE id = ANY (ARRAY(SELECT message_id FROM ended WHERE message_id <> $2))),
		no_steps AS (DELETE FROM steps WHERE run_id = ANY (ARRAY(SELECT id FROM ended))),
		no_blobs AS (DELETE FROM blobs WHERE run_id = ANY (ARRAY(SELECT id FROM ended))),
		no_preambles AS (DELETE FROM preambles WHERE run_id = ANY (ARRAY(SELECT id FROM ended)) AND run_id <> 0),
		no_versions AS (DELETE FROM summary_versions WHERE conversation_id = $1 AND through >= (SELECT min(finished_at) FROM ended))
		DELETE FROM summaries WHERE conversation_id = $1 AND through >= (SELECT min(finished_at) FROM ended)`, m.ConversationID, m.ID)
}

// MayHaveBegun reports whether a worker may have read a run's message, or may do so before this
// transaction commits. The caller has locked the run's lane.
func (tx *Tx) MayHaveBegun(run *Run) (begun bool, err error) {
	if run.State != Pending {
		return true, nil
	}
	tx.query(`SELECT EXISTS (SELECT FROM (SELECT id, due_at `+firstQueued+`) first
		WHERE id = $2 AND due_at < clock_timestamp() + interval '250 milliseconds')`, run.LaneID, run.ID).QueryRow(into(&begun))
	err = tx.Flush()
	return begun, err
}

// Disown cuts a run that committed nothing loose from its message, so that
// what was overheard before that message is still news to the next run.
func (tx *Tx) Disown(run *Run) {
	tx.exec(`UPDATE runs SET message_id = 0 WHERE id = $1 AND NOT EXISTS (SELECT FROM steps WHERE run_id = $1)
		AND NOT EXISTS (SELECT FROM calls WHERE run_id = $1)`, run.ID)
}

// Delay holds back the pending run of a message, and those behind it.
func (tx *Tx) Delay(lane LaneID, key string, wait time.Duration) {
	tx.exec(`UPDATE runs SET due_at = clock_timestamp() + $4::interval WHERE lane_id = $1 AND state = 'pending'
		AND message_id = (SELECT id FROM messages WHERE workspace_id = $2 AND key = $3)`, lane, tx.store.workspace, key, wait)
	tx.wakeAt(lane, time.Now().Add(wait))
}

// Told reports whether a run that has finished came after an overheard message, and so has it in its history.
func (tx *Tx) Told(m *Message) (told bool, err error) {
	tx.query(`SELECT EXISTS (SELECT FROM runs WHERE conversation_id = $1 AND message_id > $2
		AND finished_at >= (SELECT created_at FROM messages WHERE id = $2))`, m.ConversationID, m.ID).QueryRow(into(&told))
	err = tx.Flush()
	return told, err
}
