package storage

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/policy"
)

const (
	// reservationLife ends a reservation that a living node failed to settle.
	reservationLife = 2 * time.Hour
	// tallyLife outlasts the longest period.
	tallyLife    = 40 * 24 * time.Hour
	warningRetry = 10 * time.Minute
	// roomyReservations is the size in bytes of about 250 of them, and fewReservations what a light load leaves between two bookings.
	roomyReservations, fewReservations = 256 << 10, 50
)

// Tally names a count of what a subject has spent. A bot together with a channel or a person is their share of that bot.
type Tally struct {
	// Period is a day (2006-01-02), a month (2006-01) or a RunID.Period.
	Period string
	Subject
}

// Period is that of the run's own tally. Those of later runs sort later, as days and months do.
func (id RunID) Period() string { return fmt.Sprintf("run%012d", id) }

// OfRun reports whether the period is a run.
func (t Tally) OfRun() bool { return strings.HasPrefix(t.Period, "run") }

const tallyKey = "%s %d %d %d"

func (t Tally) key() string { return fmt.Sprintf(tallyKey, t.Period, t.BotID, t.ChannelID, t.PersonID) }

// Balance is a tally with its limit, which may be none.
type Balance struct {
	Tally
	Limit, Spent policy.Amount
	// Held is reserved for calls that are under way.
	Held policy.Amount
}

// Charge is what a call of a model takes.
type Charge struct {
	Input, Output int64
	Cost          policy.Money
}

// Reservation sets aside the most that a call can take.
type Reservation struct {
	ID, Day, Model string
	Subject
	Charge
	Balances []Balance
}

// Reserve stores the reservation if it passes no limit, and sets granted at the commit. It holds up all
// others in the workspace until then, so it belongs in a transaction of its own. Do returns once it is on disk.
func (tx *Tx) Reserve(r Reservation, granted *bool) {
	var node int32
	if life := tx.store.node.Load().current(); life != nil {
		node = life.id
	}
	all, limited := make([]string, 0, len(r.Balances)), []string{}
	var tokens, costs []*int64
	for _, b := range r.Balances {
		if all = append(all, b.key()); b.Limit != (policy.Amount{}) {
			limited, tokens, costs = append(limited, all[len(all)-1]), append(tokens, stated(b.Limit.Tokens)), append(costs, stated(int64(b.Limit.Cost)))
		}
	}
	tx.exec(`INSERT INTO reservations (id, workspace_id, node_id, day, bot_id, channel_id, person_id, model, tallies, held_in, held_tokens, held_cost, input, output, cost)
		SELECT $1, $2, $3, $4::text::date, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $12
		WHERE hold_tallies($2, $5, $10, $15, $16, $11, $12) RETURNING true`,
		r.ID, tx.store.workspace, node, r.Day, r.BotID, r.ChannelID, r.PersonID, r.Model, all, limited, r.Input+r.Output, r.Cost, r.Input, r.Output, tokens, costs).
		QueryRow(optional(granted, nil))
	// That commit does not wait for the disk. This one does, with no shared lock, so that many can wait for one write.
	tx.then(`UPDATE reservations SET settled = settled WHERE id = $1`, r.ID)
}

func stated(limit int64) *int64 {
	if limit == 0 {
		return nil
	}
	return &limit
}

// Settle records what a reserved call took. It locks no shared row, and is harmless to repeat.
func (tx *Tx) Settle(reservation string, c Charge) {
	tx.exec(`UPDATE reservations SET input = $2, output = $3, cost = $4, settled = true WHERE id = $1`, reservation, c.Input, c.Output, c.Cost)
}

// bookable holds for a reservation r that is settled or never will be.
const bookable = `(r.settled OR r.created_at < now() - $2::interval OR NOT EXISTS (SELECT FROM nodes WHERE id = r.node_id))`

// Book frees what settled reservations hold and counts what they took. That of a node which is gone counts in
// full, since nobody knows how far its call got. Like Reserve, it belongs in a transaction of its own.
func (tx *Tx) Book() {
	tx.exec(`SELECT lock_tallies($1)`, tx.store.workspace)
	tx.exec(`WITH booked AS (DELETE FROM reservations WHERE id = ANY (ARRAY(
				SELECT id FROM reservations r WHERE workspace_id = $1 AND `+bookable+` FOR UPDATE SKIP LOCKED)) RETURNING *),
		spent AS (INSERT INTO spending AS s
			SELECT $1, day, bot_id, channel_id, person_id, model, count(*), sum(input), sum(output), sum(cost)
			FROM booked WHERE input + output > 0 GROUP BY day, bot_id, channel_id, person_id, model
			ON CONFLICT (workspace_id, day, bot_id, channel_id, person_id, model) DO UPDATE SET calls = s.calls + excluded.calls,
				input = s.input + excluded.input, output = s.output + excluded.output, cost = s.cost + excluded.cost)
		INSERT INTO tallies AS t (workspace_id, key, tokens, cost, held_tokens, held_cost)
		SELECT $1, key, sum(input + output), sum(cost), sum(held_tokens * (key = ANY (held_in))::int), sum(held_cost * (key = ANY (held_in))::int)
		FROM booked, unnest(tallies) key GROUP BY key
		ON CONFLICT (workspace_id, key) DO UPDATE SET tokens = t.tokens + excluded.tokens, cost = t.cost + excluded.cost,
			held_tokens = t.held_tokens - excluded.held_tokens, held_cost = t.held_cost - excluded.held_cost,
			warn_at = coalesce(t.warn_at, CASE WHEN NOT t.warned AND t.key NOT LIKE 'run%'
				AND (t.tokens + excluded.tokens >= t.token_limit * 0.8 OR t.cost + excluded.cost >= t.cost_limit * 0.8) THEN now() END)`,
		tx.store.workspace, reservationLife)
}

// ReadBalances fills in Spent and Held once the queued statements are sent. What is settled counts as booked.
func (tx *Tx) ReadBalances(balances []Balance) {
	keys := make([]string, len(balances))
	for i, b := range balances {
		keys[i] = b.key()
	}
	tx.query(`SELECT k.n - 1, coalesce(t.tokens, 0) + coalesce(r.tokens, 0), coalesce(t.cost, 0) + coalesce(r.cost, 0),
			coalesce(t.held_tokens, 0) - coalesce(r.held_tokens, 0), coalesce(t.held_cost, 0) - coalesce(r.held_cost, 0)
		FROM unnest($2::text[]) WITH ORDINALITY k (key, n)
		LEFT JOIN LATERAL (SELECT * FROM tallies WHERE workspace_id = $1 AND key = k.key LIMIT 1) t ON true
		LEFT JOIN (SELECT key, sum(input + output)::bigint tokens, sum(cost)::bigint "cost",
				sum(held_tokens * (key = ANY (held_in))::int)::bigint held_tokens, sum(held_cost * (key = ANY (held_in))::int)::bigint held_cost
			FROM reservations, unnest(tallies) key WHERE workspace_id = $1 AND settled AND key = ANY ($2) GROUP BY key) r ON r.key = k.key`,
		tx.store.workspace, keys).Query(func(rows pgx.Rows) error {
		var i int
		var spent, held policy.Amount
		_, err := pgx.ForEachRow(rows, []any{&i, &spent.Tokens, &spent.Cost, &held.Tokens, &held.Cost}, func() error {
			balances[i].Spent, balances[i].Held = spent, held
			return nil
		})
		return err
	})
}

// BudgetChores says what there is to do.
type BudgetChores struct {
	Book, Warn bool
	// Vacuum is set when the reservations take up much room, and Calm when few of them are left in it.
	Vacuum, Calm bool
}

// BudgetChores leaves the vacuum to another node or workspace that has just seen to it, since all share the table.
func (tx *Tx) BudgetChores() (c BudgetChores, err error) {
	tx.query(`SELECT EXISTS (SELECT FROM reservations r WHERE workspace_id = $1 AND `+bookable+`),
		EXISTS (SELECT FROM tallies WHERE workspace_id = $1 AND warn_at <= now()), roomy, roomy AND (SELECT count(*) FROM reservations) <= $4
		FROM (SELECT pg_relation_size('reservations') > $3
			AND coalesce(pg_stat_get_last_vacuum_time('reservations'::regclass) < now() - interval '1 second', true) OFFSET 0) t (roomy)`,
		tx.store.workspace, reservationLife, roomyReservations, fewReservations).QueryRow(into(&c.Book, &c.Warn, &c.Vacuum, &c.Calm))
	err = tx.Flush()
	return c, err
}

// VacuumReservations frees the room of those that were booked. Every reading of a budget goes through the whole table, which
// gains a kilobyte with each call. Autovacuum comes once a minute at best, and after a crash has forgotten what is dead.
//
// To shrink the file, Postgres waits up to five seconds for a moment alone with it, which it would not find under load.
func (s *Store) VacuumReservations(ctx context.Context, shrink bool) error {
	_, err := s.pool.ExecContext(ctx, fmt.Sprintf(`VACUUM (SKIP_LOCKED, TRUNCATE %t) reservations`, shrink))
	return err
}

// DropOldTallies forgets periods that are over. Their spending stays. It goes by the order of the keys, and so reads only those that it drops.
func (tx *Tx) DropOldTallies() {
	const drop = `DELETE FROM tallies WHERE workspace_id = $1 AND held_tokens = 0 AND `
	tx.exec(drop+`key > '' AND key < to_char(now() - $2::interval, 'YYYY-MM-DD')`, tx.store.workspace, tallyLife)
	tx.exec(drop+`key > 'run' AND key < coalesce((SELECT key FROM tallies
		WHERE workspace_id = $1 AND key > 'run' AND created_at >= now() - $2::interval ORDER BY key LIMIT 1), 'run~')`, tx.store.workspace, tallyLife)
}

// Warning is a balance that is running out, with the bot that last drew on it.
type Warning struct {
	Balance
	Bot BotID
}

// WarnOf makes a warning due, unless the period has had one.
func (tx *Tx) WarnOf(t Tally) {
	tx.exec(`UPDATE tallies SET warn_at = now() WHERE workspace_id = $1 AND key = $2 AND NOT warned AND warn_at IS NULL`, tx.store.workspace, t.key())
}

// NextWarning takes a warning that is due, or returns nil. It is due again later unless Warned is called.
func (tx *Tx) NextWarning() (*Warning, error) {
	w, key, found := &Warning{}, "", false
	tx.exec(`UPDATE tallies SET warn_at = now() + $2::interval WHERE workspace_id = $1 AND key =
			(SELECT key FROM tallies WHERE workspace_id = $1 AND warn_at <= now() LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING key, bot_id, coalesce(token_limit, 0), coalesce(cost_limit, 0), tokens, cost`, tx.store.workspace, warningRetry).
		QueryRow(optional(&found, &key, &w.Bot, &w.Limit.Tokens, &w.Limit.Cost, &w.Spent.Tokens, &w.Spent.Cost))
	if err := tx.Flush(); err != nil || !found {
		return nil, err
	}
	_, err := fmt.Sscanf(key, tallyKey, &w.Period, &w.BotID, &w.ChannelID, &w.PersonID)
	return w, err
}

// Warned records that a period has had its warning.
func (tx *Tx) Warned(t Tally) {
	tx.exec(`UPDATE tallies SET warned = true, warn_at = NULL WHERE workspace_id = $1 AND key = $2`, tx.store.workspace, t.key())
}
