package storage

// Twins says what is known of calls with the same tool and arguments as one on a card.
type Twins struct{ Waiting, Ran bool }

// Twins looks for a call's twins that wait on other cards, or ran at most ten minutes before its own was asked.
// Those of other channels count unless the tool is private, or their run is local-only.
func (tx *Tx) Twins(card *Card, call *Call) (twins Twins, err error) {
	const same = `c.tool = $1 AND c.arguments = $2 AND r.workspace_id = $3 AND (r.channel_id = $4 OR NOT $5 AND NOT r.local_only)`
	tx.query(`SELECT
		EXISTS (SELECT FROM calls c JOIN runs r ON r.id = c.run_id JOIN cards ON cards.id = c.card_id
			WHERE `+same+` AND c.state = 'asked' AND cards.state = 'open' AND cards.id <> $6),
		EXISTS (SELECT FROM calls c JOIN runs r ON r.id = c.run_id WHERE `+same+` AND c.ran_at > $7::timestamptz - interval '10 minutes')`,
		call.Tool, call.Arguments, tx.store.workspace, card.ChannelID, card.Tools[call.Tool].Private, card.ID, card.CreatedAt).
		QueryRow(into(&twins.Waiting, &twins.Ran))
	err = tx.Flush()
	return twins, err
}

// Ran records that a call changed something, or may have, and locks and returns the newest open cards
// that ask about the same call. It passes over a card that is being decided.
func (tx *Tx) Ran(call *Call) (cards []*Card, err error) {
	tx.exec(`UPDATE calls SET ran_at = now() WHERE id = $1`, call.ID)
	err = tx.write().Raw(`SELECT * FROM cards WHERE workspace_id = ? AND state = 'open'
		AND id IN (SELECT card_id FROM calls WHERE state = 'asked' AND tool = ? AND arguments = ?)
		ORDER BY id DESC LIMIT 10 FOR UPDATE SKIP LOCKED`, tx.store.workspace, call.Tool, call.Arguments).Scan(&cards).Error
	return cards, err
}
