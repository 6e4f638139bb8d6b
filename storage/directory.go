package storage

import (
	"context"
	"sync"
)

// The directory is who may do what, where: people, bots, channels and grants. Every message needs
// it and it seldom changes, so nodes cache it by revision. A transaction that has read the cache
// commits only if that revision is still the current one, and runs again if it is not.

type snapshot struct {
	revision   int64
	defaultBot string
	entries    sync.Map
}

// directoryView is one transaction's use of the directory.
type directoryView struct {
	shared *snapshot
	// loaded joins shared once the commit has shown that it belongs to the same revision.
	loaded  map[any]any
	changed bool
	// confirmed was current when the piece of work in hand was read.
	confirmed *snapshot
}

const selectRevision = `SELECT revision, default_bot FROM workspaces WHERE id = $1`

func (s *Store) refresh(ctx context.Context) (*snapshot, error) {
	fresh := &snapshot{}
	if err := s.pool.QueryRowContext(ctx, selectRevision, s.workspace).Scan(&fresh.revision, &fresh.defaultBot); err != nil {
		return nil, err
	}
	if cached := s.directory.Load(); cached != nil && cached.revision == fresh.revision {
		return cached, nil
	}
	s.directory.Store(fresh)
	return fresh, nil
}

// pinDirectory makes other transactions' changes to the directory wait for this one.
func (tx *Tx) pinDirectory() error {
	fresh := &snapshot{}
	tx.view.shared = fresh
	tx.exec(selectRevision+` FOR NO KEY UPDATE`, tx.store.workspace).QueryRow(into(&fresh.revision, &fresh.defaultBot))
	return tx.Flush()
}

func (tx *Tx) snapshot() *snapshot {
	if tx.view.shared == nil {
		tx.view.shared = tx.store.directory.Load()
	}
	return tx.view.shared
}

// cached returns the directory's entry for key, whose type must belong to one kind of entry.
// Entries are shared and must not be changed. That there is none is not cached, so strangers fill no memory.
func cached[K comparable, V any](tx *Tx, key K, load func() (*V, error)) (*V, error) {
	if entry, ok := tx.snapshot().entries.Load(key); ok && !tx.view.changed {
		return entry.(*V), nil
	}
	if entry, ok := tx.view.loaded[key]; ok {
		return entry.(*V), nil
	}
	entry, err := load()
	if err == nil && entry != nil {
		tx.keep(key, entry)
	}
	return entry, err
}

func (tx *Tx) keep(key, entry any) {
	if tx.view.changed {
		return
	}
	if tx.view.loaded == nil {
		tx.view.loaded = map[any]any{}
	}
	tx.view.loaded[key] = entry
}

// changeDirectory precedes any change that could outdate a cached entry. It makes such changes take turns.
func (tx *Tx) changeDirectory() error {
	if tx.view.changed {
		return nil
	}
	raised := tx.write().Exec(`UPDATE workspaces SET revision = revision + 1 WHERE id = ? AND revision = ?`,
		tx.store.workspace, tx.snapshot().revision)
	if raised.Error == nil && raised.RowsAffected == 0 {
		return errStale
	}
	tx.view.changed, tx.view.loaded = true, nil
	tx.AfterCommit(func() { _, _ = tx.store.refresh(tx.ctx) }) // The next transaction refreshes if this fails.
	return raised.Error
}

func (tx *Tx) checkDirectory() {
	view := tx.view
	if view.shared == nil || view.changed {
		return
	}
	if view.shared == view.confirmed && tx.conn == nil && tx.queued.Len() == 0 {
		return // All that it has read is as of that one commit.
	}
	tx.query(`SELECT check_revision($1, $2)`, tx.store.workspace, view.shared.revision)
	tx.AfterCommit(func() {
		for key, entry := range view.loaded {
			view.shared.entries.Store(key, entry)
		}
	})
}
