package storage

import (
	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// Speaker says that an account has spoken to the bot in a channel.
type Speaker struct {
	Account chat.Account
	Channel ChannelID
	Direct  bool
}

// NoteSpoken stores a speaker. The directory's cache keeps that to one statement for each revision, with no round trip.
func (tx *Tx) NoteSpoken(s Speaker) {
	_, _ = cached(tx, s, func() (*struct{}, error) { // It only queues, and so cannot fail.
		tx.exec(`INSERT INTO speakers VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, tx.store.workspace, s.Account, s.Channel, s.Direct)
		return &struct{}{}, nil
	})
}

// SpokenBy lists where the accounts of a person have spoken.
func (tx *Tx) SpokenBy(person PersonID) (all []Speaker, err error) {
	tx.query(`SELECT account, channel_id, direct FROM speakers JOIN account_holders USING (workspace_id, account)
		WHERE workspace_id = $1 AND id = $2 AND EXISTS (SELECT FROM channels WHERE id = channel_id)`,
		tx.store.workspace, person).Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Speaker])
		return err
	})
	err = tx.Flush()
	return all, err
}

// DirectChannels names whose DM each of some channels is, as far as they are known to be DMs.
func (tx *Tx) DirectChannels(among []ChannelID) (whose map[ChannelID]string, err error) {
	tx.query(`SELECT json_object_agg(among, coalesce(nullif((SELECT name FROM account_holders WHERE workspace_id = $1 AND account = s.account), ''), 'someone'))
		FROM unnest($2::bigint[]) among, LATERAL (SELECT account FROM speakers WHERE workspace_id = $1 AND channel_id = among AND direct ORDER BY account = '' LIMIT 1) s`,
		tx.store.workspace, among).QueryRow(into(&whose))
	err = tx.Flush()
	return whose, err
}
