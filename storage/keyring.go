package storage

import (
	"context"
	"database/sql"
	"errors"

	"deputy/storage/keys"
)

// UseKeys says where the keys are, before any is used: in the environment, which may be nil, or else
// in a directory that is made when needed. A test calls UseKeys(t.TempDir(), nil).
func (s *Store) UseKeys(dir string, getenv func(string) string) { s.keys.Use(dir, getenv) }

// Keys returns the gateway's keys, which all workspaces share.
func (s *Store) Keys() *keys.Ring { return s.keys }

// keyMarks implements keys.Ledger.
type keyMarks struct{ pool *sql.DB }

func (m keyMarks) Mark(ctx context.Context, kind keys.Kind) (keys.Mark, error) {
	var mark []byte
	err := m.pool.QueryRowContext(ctx, `SELECT mark FROM key_marks WHERE kind = $1`, kind).Scan(&mark)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return mark, err
}

func (m keyMarks) Propose(ctx context.Context, kind keys.Kind, mark keys.Mark) (keys.Mark, error) {
	if _, err := m.pool.ExecContext(ctx, `INSERT INTO key_marks VALUES ($1, $2) ON CONFLICT DO NOTHING`, kind, []byte(mark)); err != nil {
		return nil, err
	}
	return m.Mark(ctx, kind)
}
