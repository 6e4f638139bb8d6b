package storage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// Checkpoint is the signed hash of the audit chain up to a position. The zero value is the empty chain.
type Checkpoint struct {
	Seq       int64  `json:"seq"`
	Hash      []byte `json:"hash"`
	Signature []byte `json:"signature"`
}

// Chain holds the ends of a workspace's audit chain: the last row that was pruned, and the last that was sealed.
type Chain struct{ Base, Head Checkpoint }

// Link is an audit row as it is stored. Salt and Payload are nil once it is erased.
type Link struct {
	Seq, ID                              int64
	At                                   time.Time
	Kind                                 string
	Bot, Channel, Person, Requester, Run int64
	// Ancestors is the array as Postgres writes it.
	Ancestors                   string
	Digest, Hash, Salt, Payload []byte
}

const (
	linkColumns = `coalesce(seq, 0), id, at, kind, bot_id, channel_id, person_id, requester_id, run_id, ancestors::text, digest, hash`
	chainEnds   = `SELECT base, head FROM audit_chains WHERE workspace_id = $1`
)

func (l *Link) fields() []any {
	return []any{&l.Seq, &l.ID, &l.At, &l.Kind, &l.Bot, &l.Channel, &l.Person, &l.Requester, &l.Run, &l.Ancestors, &l.Digest, &l.Hash}
}

// ChainOwner identifies the workspace in what is hashed and signed.
func (s *Store) ChainOwner() WorkspaceID { return s.workspace }

// AuditChain returns the chain's ends, and whether rows wait to be sealed.
func (tx *Tx) AuditChain() (chain Chain, unsealed bool, err error) {
	tx.query(chainEnds, tx.store.workspace).QueryRow(optional(new(bool), &chain.Base, &chain.Head))
	tx.query(`SELECT EXISTS (SELECT FROM audit WHERE workspace_id = $1 AND seq IS NULL)`, tx.store.workspace).QueryRow(into(&unsealed))
	err = tx.Flush()
	return chain, unsealed, err
}

// LockChain makes those who seal, prune or erase take turns, and returns the chain's ends. Writers of rows do not take it.
func (tx *Tx) LockChain() (chain Chain, err error) {
	tx.exec(`INSERT INTO audit_chains (workspace_id) VALUES ($1) ON CONFLICT DO NOTHING`, tx.store.workspace)
	tx.exec(chainEnds+` FOR UPDATE`, tx.store.workspace).QueryRow(into(&chain.Base, &chain.Head))
	err = tx.Flush()
	return chain, err
}

// Unsealed returns the oldest committed rows that are not in the chain, without their payloads.
func (tx *Tx) Unsealed(limit int) (links []Link, err error) {
	// See firstQueued for the BETWEEN.
	tx.query(`SELECT `+linkColumns+` FROM audit WHERE workspace_id BETWEEN $1 AND $1 AND seq IS NULL ORDER BY workspace_id, id LIMIT $2`, tx.store.workspace, limit).
		Query(func(rows pgx.Rows) (err error) {
			links, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (l Link, err error) {
				err = row.Scan(l.fields()...)
				return l, err
			})
			return err
		})
	err = tx.Flush()
	return links, err
}

// Seal stores the positions and hashes of rows, and the head that they lead to. The caller has locked the chain.
func (tx *Tx) Seal(links []Link, head Checkpoint) {
	ids, positions, hashes := make([]int64, len(links)), make([]int64, len(links)), make([][]byte, len(links))
	for i, l := range links {
		ids[i], positions[i], hashes[i] = l.ID, l.Seq, l.Hash
	}
	tx.exec(`UPDATE audit SET seq = l.seq, hash = l.hash FROM unnest($1::bigint[], $2::bigint[], $3::bytea[]) l (id, seq, hash)
		WHERE audit.id = l.id AND audit.id = ANY ($1)`, ids, positions, hashes)
	tx.exec(`UPDATE audit_chains SET head = $2 WHERE workspace_id = $1`, tx.store.workspace, head)
}

// ChainStartsBefore reports whether the chain's first row is older than a time.
func (tx *Tx) ChainStartsBefore(cutoff time.Time) (older bool, err error) {
	tx.query(`SELECT at < $2 FROM audit WHERE workspace_id = $1 AND seq IS NOT NULL ORDER BY seq LIMIT 1`, tx.store.workspace, cutoff).
		QueryRow(optional(new(bool), &older))
	err = tx.Flush()
	return older, err
}

// PruneChain removes the rows up to a new base. The caller has locked the chain.
func (tx *Tx) PruneChain(base Checkpoint) {
	tx.exec(`DELETE FROM audit WHERE workspace_id = $1 AND seq <= $2`, tx.store.workspace, base.Seq)
	tx.exec(`UPDATE audit_chains SET base = $2 WHERE workspace_id = $1`, tx.store.workspace, base)
}

// WalkChain streams the chain as it is at one moment: begin gets its ends and the payloads
// of its erasures, and visit each sealed row in order. visit must not keep the link.
func (s *Store) WalkChain(ctx context.Context, begin func(chain Chain, erasures [][]byte) error, visit func(*Link) error) error {
	conn, err := s.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error {
		options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
		return pgx.BeginTxFunc(ctx, raw.(*stdlib.Conn).Conn(), options, func(tx pgx.Tx) error {
			var chain Chain
			if err := optional(new(bool), &chain.Base, &chain.Head)(tx.QueryRow(ctx, chainEnds, s.workspace)); err != nil {
				return err
			}
			rows, _ := tx.Query(ctx, `SELECT payload::text FROM audit WHERE workspace_id = $1 AND kind = 'erasure'`, s.workspace)
			erasures, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
			if err != nil {
				return err
			}
			if err := begin(chain, erasures); err != nil {
				return err
			}
			var l Link
			rows, _ = tx.Query(ctx, `SELECT `+linkColumns+`, salt, payload::text FROM audit WHERE workspace_id = $1 AND seq IS NOT NULL ORDER BY seq, id`, s.workspace)
			_, err = pgx.ForEachRow(rows, append(l.fields(), &l.Salt, &l.Payload), func() error { return visit(&l) })
			return err
		})
	})
}
