package storage

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Classes of advisory lock.
const (
	migrationLock = 0x44500001
	nodeLock      = 0x44500002
)

const oldestPostgres = 150000

// ErrNewer means that a later version of Deputy has migrated the database.
var ErrNewer = errors.New("the database is newer than this program")

// migrate brings Deputy's and River's tables up to date. Nodes that start together take turns.
func (s *Store) migrate(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	if err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	}
	defer conn.Close(ctx)
	var version int
	var encoding string
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int, current_setting('server_encoding')
		FROM pg_advisory_lock($1, 0)`, migrationLock).Scan(&version, &encoding)
	if err != nil {
		return fmt.Errorf("lock the database for migration: %w", err)
	}
	if version < oldestPostgres || encoding != "UTF8" {
		return fmt.Errorf("the database is Postgres %d in %s; it must be 15 or newer, in UTF8", version/10000, encoding)
	}

	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, s.pool, files, goose.WithTableName("deputy_migrations"))
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the database's version: %w", err)
	}
	if current > latest {
		return fmt.Errorf("%w: its format is version %d, and this program knows up to %d; upgrade Deputy", ErrNewer, current, latest)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	jobs, err := rivermigrate.New(riverdatabasesql.New(s.pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := jobs.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate the job tables: %w", err)
	}
	return nil
}
