package storage

import (
	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// MoveChannel makes an address the channel's current one. The old one stays an alias.
// A channel that already had the new address becomes part of this one.
func (tx *Tx) MoveChannel(c *Channel, to chat.Address) error {
	if err := tx.changeDirectory(); err != nil {
		return err
	}
	twin, err := tx.ChannelAt(to)
	if err != nil {
		return err
	}
	if twin != nil && twin.ID != c.ID {
		tx.absorb(c.ID, twin.ID)
	}
	tx.exec(`INSERT INTO channel_aliases VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, tx.store.workspace, to, c.ID)
	tx.exec(`UPDATE channels SET address = $2 WHERE id = $1`, c.ID, to)
	// The ids of messages mean nothing at the new address, so replies lose theirs and edits of what was sent stay behind.
	tx.exec(`UPDATE runs SET reply_to = '' WHERE channel_id = $1 AND finished_at IS NULL`, c.ID)
	tx.exec(`UPDATE timers SET reply_to = '' WHERE channel_id = $1`, c.ID)
	// The platform may have refused a message just before it told of the move.
	tx.exec(`UPDATE outbox o SET address = $2, reply_to = '', draft_id = '', rewrites = false, state = 'pending', due_at = now()
		WHERE address = $1 AND starts_with(lane_id, $3) AND (state = 'pending' OR state = 'failed' AND card_id = 0 AND created_at > now() - interval '10 minutes')
			AND (replaces = 0 OR EXISTS (SELECT FROM outbox WHERE id = o.replaces AND state = 'pending'))
		RETURNING lane_id`, c.Address, to, tx.sendLanes()).Query(func(rows pgx.Rows) error {
		lanes, err := pgx.CollectRows(rows, pgx.RowTo[LaneID])
		tx.wakes = append(tx.wakes, lanes...)
		return err
	})
	return tx.Flush()
}

// absorb gives a channel all that belonged to its twin, and deletes the twin. A config entry of the twin's wins.
func (tx *Tx) absorb(channel, twin ChannelID) {
	const conversation = `conversation_id = regexp_replace(conversation_id, '/\d+/', '/' || $1::bigint || '/')`
	for _, statement := range []string{
		`DELETE FROM grants WHERE channel_id = $1 AND declared AND NOT revoked AND EXISTS (SELECT FROM channels WHERE id = $2 AND declared IS NOT NULL)`,
		`UPDATE channels c SET declared = coalesce(t.declared, c.declared), enabled = coalesce(c.enabled, t.enabled), disabled = c.disabled OR t.disabled
			FROM channels t WHERE c.id = $1 AND t.id = $2`,
		`DELETE FROM grants g WHERE channel_id = $2 AND (bot_id, declared, digest) IN (SELECT bot_id, declared, digest FROM grants WHERE channel_id = $1)`,
		`UPDATE grants SET channel_id = $1 WHERE channel_id = $2`,
		`SELECT merge_memories(workspace_id, 'channel', $1::bigint::text, id::text) FROM channels WHERE id = $2`,
		`UPDATE memories SET channel_id = $1, ` + conversation + ` WHERE channel_id = $2`,
		`UPDATE steps SET channel_id = $1 WHERE run_id IN (SELECT id FROM runs WHERE channel_id = $2)`,
		`UPDATE blobs SET channel_id = $1 WHERE channel_id = $2`,
		`UPDATE cards SET channel_id = $1 WHERE channel_id = $2`,
		`UPDATE timers SET channel_id = $1 WHERE channel_id = $2`,
		`UPDATE messages SET channel_id = $1, ` + conversation + ` WHERE channel_id = $2`,
		// An unfinished run keeps its lane, where a worker may have it in hand.
		`UPDATE runs SET channel_id = $1, ` + conversation + ` WHERE channel_id = $2`,
		`UPDATE channel_aliases SET channel_id = $1 WHERE channel_id = $2`,
	} {
		tx.exec(statement, channel, twin)
	}
	// No deletion of a message could find these any more.
	tx.exec(`DELETE FROM summary_versions WHERE split_part(conversation_id, '/', 2) = $1::bigint::text`, twin)
	tx.exec(`DELETE FROM channels WHERE id = $1`, twin)
}

// MoveKnocks has the codes that were given out at one address stand for another.
func (tx *Tx) MoveKnocks(from, to chat.Address) {
	tx.exec(`UPDATE knocks SET address = $3 WHERE workspace_id = $1 AND address = $2
		AND account NOT IN (SELECT account FROM knocks WHERE workspace_id = $1 AND address = $3)`, tx.store.workspace, from, to)
}
