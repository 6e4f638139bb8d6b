// Package stock is the benchmark's SQL: it fills a database with copies of rows that a gateway really wrote,
// and makes the bare commits that a reply cannot do without. No gateway uses it.
package stock

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"
)

// DB is safe for concurrent use.
type DB struct{ pool *pgxpool.Pool }

// Open uses at most so many connections.
func Open(ctx context.Context, url string, connections int32) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = connections
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return &DB{pool}, err
}

// Close ends the connections.
func (db *DB) Close() { db.pool.Close() }

// PrepareCommits makes the table that Commit writes to.
func (db *DB) PrepareCommits(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, `CREATE TABLE IF NOT EXISTS bare_commits (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY)`)
	return err
}

// Commit stores one row, in one round trip.
func (db *DB) Commit(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, `INSERT INTO bare_commits DEFAULT VALUES`)
	return err
}

// copies describes new rows of a table: count times those that match, as t, with some columns set from their number i.
type copies struct {
	table, match string
	count        int
	set          columns
}

// columns holds an expression for each.
type columns map[string]string

// History multiplies the one exchange in the database into so many, over the last month and evenly over the channels.
func (db *DB) History(ctx context.Context, exchanges, channels int) error {
	const id, address, account = `1000 + i`, `'telegram:stock' || i`, `'telegram:person' || i`
	channel := fmt.Sprintf(`(1001 + i %% %d)`, channels)
	conversation := `'1/' || ` + channel + ` || '/'`
	at := fmt.Sprintf(`now() - interval '1 hour' - (%d - i) * (interval '29 days' / %[1]d)`, exchanges)
	return db.add(ctx, []copies{
		{"channels", `id = (SELECT channel_id FROM runs LIMIT 1)`, channels, columns{"id": id, "address": address}},
		{"people", `id = (SELECT requester_id FROM runs LIMIT 1)`, channels, columns{"id": id, "declared": `false`}},
	}, []copies{
		{"runs", `true`, exchanges, columns{"id": id, "message_id": id, "channel_id": channel, "requester_id": channel, "conversation_id": conversation,
			"lane_id": `'run/' || ` + conversation, "created_at": at, "due_at": at, "finished_at": at + ` + interval '2 seconds'`}},
		{"steps", `true`, exchanges, columns{"run_id": id, "channel_id": channel, "author_id": channel}},
		{"messages", `kind = 'request'`, exchanges, columns{"id": id, "key": `'stock/' || i`, "channel_id": channel, "author_id": channel,
			"conversation_id": conversation, "created_at": at}},
		{"outbox", `true`, exchanges, columns{"id": id, "lane_id": `t.lane_id || ` + channel, "created_at": at, "due_at": at}},
		{"channel_aliases", `channel_id = (SELECT channel_id FROM runs WHERE id < 1000 LIMIT 1)`, channels, columns{"channel_id": id, "address": address}},
		{"accounts", `person_id = (SELECT requester_id FROM runs WHERE id < 1000 LIMIT 1)`, channels, columns{"person_id": id, "account": account}},
		{"speakers", `true`, channels, columns{"channel_id": id, "account": account}},
		{"conversations", `true`, channels, columns{"id": conversation, "channel_id": channel}},
		{"lanes", `id LIKE 'run/%' OR id LIKE 'send/%'`, channels, columns{"id": `t.id || '/stock' || i`}},
		{"spending", `true`, channels, columns{"channel_id": channel, "person_id": channel}},
	})
}

// Cards multiplies the one open card into so many more, each with its waiting run, call, buttons, lane and job.
func (db *DB) Cards(ctx context.Context, count int) error {
	var run, card int64
	var lane string
	err := db.pool.QueryRow(ctx, `SELECT r.id, c.id, r.lane_id FROM cards c JOIN runs r ON r.id = c.run_id WHERE c.state = 'open'`).Scan(&run, &card, &lane)
	if err != nil {
		return fmt.Errorf("find the open card: %w", err)
	}
	const id, ownLane = `100000000 + i`, `'run/stock/' || i`
	ofRun, ofCard := fmt.Sprint(`run_id = `, run), fmt.Sprint(`card_id = `, card)
	return db.add(ctx, []copies{
		{"cards", ofRun, count, columns{"id": id, "run_id": id, "channel_id": `0`}},
		{"runs", fmt.Sprint(`id = `, run), count, columns{"id": id, "lane_id": ownLane, "conversation_id": `'stock/' || i`, "channel_id": `0`}},
	}, []copies{
		{"steps", ofRun, count, columns{"run_id": id}},
		{"calls", ofRun, count, columns{"id": id, "run_id": id, "card_id": id, "arguments": `'{"path":"/' || i || '"}'`}},
		{"buttons", ofCard, count, columns{"id": `t.id || i`, "card_id": id}},
		{"lanes", `id = '` + lane + `'`, count, columns{"id": ownLane}},
		{"river_job", `state = 'scheduled' AND args->>'lane' = '` + lane + `'`, count, columns{"id": id, "args": `jsonb_set(t.args, '{lane}', to_jsonb(` + ownLane + `))`}},
	})
}

// add makes each stage's copies side by side, and leaves the database as autovacuum and a checkpoint would in time.
func (db *DB) add(ctx context.Context, stages ...[]copies) error {
	for _, stage := range stages {
		group, ctx := errgroup.WithContext(ctx)
		for _, c := range stage {
			group.Go(func() error {
				if err := db.copy(ctx, c); err != nil {
					return fmt.Errorf("stock %s: %w", c.table, err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	_, err := db.pool.Exec(ctx, `CHECKPOINT`)
	return err
}

func (db *DB) copy(ctx context.Context, c copies) error {
	rows, _ := db.pool.Query(ctx, `SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`, c.table)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	values := make([]string, len(names))
	for i, name := range names {
		if values[i] = c.set[name]; values[i] == "" {
			values[i] = "t." + name
		}
		names[i] = pgx.Identifier{name}.Sanitize()
	}
	added, err := db.pool.Exec(ctx, fmt.Sprintf(`WITH t AS MATERIALIZED (SELECT * FROM %s WHERE %s) INSERT INTO %[1]s (%[3]s) OVERRIDING SYSTEM VALUE
		SELECT %s FROM generate_series(1, %d) i, t`, c.table, c.match, strings.Join(names, ", "), strings.Join(values, ", "), c.count))
	if err != nil {
		return err
	}
	if added.RowsAffected() == 0 {
		return fmt.Errorf("no row to copy where %s", c.match)
	}
	if c.set["id"] != "" && c.table != "lanes" && c.table != "conversations" && c.table != "buttons" {
		if _, err := db.pool.Exec(ctx, `SELECT setval(pg_get_serial_sequence($1, 'id'), max(id)) FROM `+c.table, c.table); err != nil {
			return err
		}
	}
	_, err = db.pool.Exec(ctx, `VACUUM ANALYZE `+c.table)
	return err
}
