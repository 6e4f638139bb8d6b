// Package storage is Deputy's own database, and holds all SQL on it.
package storage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"deputy/storage/keys"
)

// Ids of rows. Zero means none.
type (
	// WorkspaceID identifies a workspace.
	WorkspaceID int64
	// BotID identifies a bot.
	BotID int64
	// ChannelID identifies a channel, whatever its address.
	ChannelID int64
	// PersonID identifies a person, whichever account they use.
	PersonID int64
	// RunID identifies a run. Later runs have higher ids.
	RunID int64
	// CardID identifies a card.
	CardID int64
)

// No connection is held across a model, tool or platform call, so a few serve thousands of runs.
const maxConnections = 8

// Store is one workspace's view of the database. It is safe for concurrent use.
type Store struct {
	*database
	workspace WorkspaceID
	directory atomic.Pointer[snapshot]
	preambles storedPreambles
}

// database is what the views of all workspaces share.
type database struct {
	url    string
	config *pgx.ConnConfig
	pool   *sql.DB
	orm    *gorm.DB
	jobs   *river.Client[*sql.Tx]
	keys   *keys.Ring
	node   atomic.Pointer[Node]
	// wroteAt is the time from epoch to the last commit that wrote.
	wroteAt atomic.Int64
}

// Open connects to the database and migrates it. It returns the view of the default workspace.
func Open(ctx context.Context, url string) (*Store, error) {
	s, err := connect(url)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connect(url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's own error may repeat the password.
		return nil, errors.New("the database address is not of the form postgres://user:password@host:5432/name")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	for name, value := range map[string]string{
		"application_name":                    "deputy",
		"client_encoding":                     "UTF8",
		"default_transaction_isolation":       "read committed",
		"idle_in_transaction_session_timeout": fmt.Sprint(idleTransactionLife.Milliseconds()),
		// Statements are planned once, often while their tables are still small.
		"plan_cache_mode": "force_generic_plan",
		"enable_seqscan":  "off",
		"jit":             "off",
	} {
		config.RuntimeParams[name] = value
	}
	s := &Store{database: &database{url: url, config: config, pool: stdlib.OpenDB(*config, stdlib.OptionAfterConnect(setUp), stdlib.OptionShouldPing(longUnused))}}
	s.keys = keys.New(keyMarks{s.pool})
	s.pool.SetMaxOpenConns(maxConnections)
	s.pool.SetMaxIdleConns(maxConnections)
	s.pool.SetConnMaxIdleTime(longestRest) // Each is a process of several megabytes.
	return s, nil
}

func setUp(ctx context.Context, conn *pgx.Conn) error {
	encodeCleanly(conn)
	return requireDurableCommits(ctx, conn)
}

// longUnused spares the connections that the background loops keep in use a round trip to check them.
func longUnused(_ context.Context, conn stdlib.ShouldPingParams) bool {
	return conn.IdleDuration > 3*heartbeat
}

// requireDurableCommits overrides a server whose default would acknowledge a commit before it is on disk.
func requireDurableCommits(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	return err
}

func (s *Store) prepare(ctx context.Context) (err error) {
	if err := s.migrate(ctx); err != nil {
		return err
	}
	s.orm, err = gorm.Open(postgres.New(postgres.Config{Conn: s.pool}), &gorm.Config{
		Logger: logger.Discard, SkipDefaultTransaction: true, DisableAutomaticPing: true, CreateBatchSize: 2000,
	})
	if err != nil {
		return err
	}
	if s.jobs, err = river.NewClient(riverdatabasesql.New(s.pool), &river.Config{FetchCooldown: jobCooldown, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return err
	}
	return s.enter(ctx, DefaultWorkspace)
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.PingContext(ctx) }

// Close ends the store's connections.
func (s *Store) Close() error { return s.pool.Close() }
