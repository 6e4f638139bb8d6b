package storage

import "time"

// TakeHold reports whether token now has a key, which it keeps until DropHolds, the end of this node or of life.
func (tx *Tx) TakeHold(key, token string, life time.Duration) (taken bool, err error) {
	var node int32
	if l := tx.store.node.Load().current(); l != nil {
		node = l.id
	}
	tx.exec(`INSERT INTO holds AS h VALUES ($1, $2, $3, $4, now() + $5::interval)
		ON CONFLICT (workspace_id, key) DO UPDATE SET token = $3, node_id = $4, expires_at = excluded.expires_at
		WHERE h.token = $3 OR h.expires_at < now() OR h.node_id <> 0 AND NOT EXISTS (SELECT FROM nodes WHERE id = h.node_id)
		RETURNING true`, tx.store.workspace, key, token, node, life).QueryRow(optional(&taken, new(bool)))
	err = tx.Flush()
	return taken, err
}

// DropHolds gives up all that token has, and clears away what crashes have left.
func (tx *Tx) DropHolds(token string) {
	tx.exec(`DELETE FROM holds WHERE ctid = ANY (ARRAY(SELECT ctid FROM holds WHERE workspace_id = $1 AND expires_at < now() AND token <> $2 FOR UPDATE SKIP LOCKED))
		OR workspace_id = $1 AND token = $2`, tx.store.workspace, token)
}
