package storage

import "github.com/jackc/pgx/v5/pgtype"

// Unembedded is an entry that waits for its vector.
type Unembedded struct {
	ID        int64
	Text      string
	ChannelID ChannelID
	LocalOnly bool
}

// BotsToEmbed lists the workspace's bots with entries that an embedder has not dealt with. It costs two probes a bot.
func (tx *Tx) BotsToEmbed(embedder string) (bots []BotID, err error) {
	tx.query(`SELECT ARRAY(SELECT id FROM bots b WHERE workspace_id = $1 AND active AND ((SELECT min(embedded) FROM memories WHERE bot_id = b.id) <> $2
		OR (SELECT max(embedded) FROM memories WHERE bot_id = b.id) <> $2) ORDER BY id)`, tx.store.workspace, embedder).QueryRow(into(&bots))
	err = tx.Flush()
	return bots, err
}

// Unembedded returns entries of a bot that an embedder has not dealt with, but for those written in some channels.
func (tx *Tx) Unembedded(embedder string, bot BotID, except []ChannelID, limit int) (found []Unembedded, err error) {
	const entries = `SELECT id, concat_ws(': ', nullif(author_name, ''), text), channel_id, local_only FROM memories
		WHERE bot_id = $1 AND channel_id <> ALL (coalesce($4::bigint[], '{}'))`
	tx.query(`(`+entries+` AND embedded < $2 ORDER BY embedded LIMIT $3) UNION ALL (`+entries+` AND embedded > $2 ORDER BY embedded LIMIT $3) LIMIT $3`,
		bot, embedder, limit, except).Query(appendRows(&found))
	err = tx.Flush()
	return found, err
}

// SaveVector records that an embedder has dealt with an entry, if that still exists. A nil vector means that it gave none.
func (tx *Tx) SaveVector(id int64, embedder string, vector []float32) {
	tx.exec(`UPDATE memories SET embedded = $2 WHERE id = $1`, id, embedder)
	tx.exec(`WITH signs AS (DELETE FROM memory_signs WHERE memory_id = $1) DELETE FROM memory_vectors WHERE memory_id = $1`, id)
	if vector != nil {
		tx.exec(`WITH signs AS (INSERT INTO memory_signs SELECT id, partition_id, $2, source = 'episode', $3 FROM memories WHERE id = $1 RETURNING memory_id)
			INSERT INTO memory_vectors SELECT memory_id, $4 FROM signs`, id, embedder, signs(vector), vector)
	}
}

// Embedded is the vector of a partition's entry.
type Embedded struct {
	Seq    int
	Vector []float32
}

// NearestVectors takes the limit entries of a partition whose signs differ least from a vector's, and returns those that pass a filter.
func (tx *Tx) NearestVectors(p Partition, f MemoryFilter, embedder string, vector []float32, limit int) (found []Embedded, err error) {
	args := tx.args(p, embedder, signs(vector), f.Episodes, limit)
	where := f.where(&args)
	tx.query(`SELECT seq, (SELECT vector FROM memory_vectors WHERE memory_id = nearest.memory_id) FROM (
			SELECT memory_id FROM memory_signs
			WHERE partition_id = `+partitionID+` AND embedder = $5 AND length(signs) = length($6::varbit) AND ($7 OR NOT episode)
			ORDER BY bit_count(signs # $6::varbit) LIMIT $8) nearest,
		LATERAL (SELECT * FROM memories WHERE id = memory_id OFFSET 0) m WHERE `+where, args...).Query(appendRows(&found))
	err = tx.Flush()
	return found, err
}

func signs(vector []float32) pgtype.Bits {
	bits := pgtype.Bits{Bytes: make([]byte, (len(vector)+7)/8), Len: int32(len(vector)), Valid: true}
	for i, x := range vector {
		if x > 0 {
			bits.Bytes[i/8] |= 0x80 >> (i % 8)
		}
	}
	return bits
}
