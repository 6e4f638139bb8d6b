package storage

import (
	"math"

	"github.com/jackc/pgx/v5"
)

// AfterAllRuns is later than any run.
const AfterAllRuns RunID = math.MaxInt64

// Habits names the tools that worked in most of a scope's last 200 runs before one, the most used first.
// Local-only runs count only if local is set.
func (tx *Tx) Habits(scope Scope, before RunID, local bool) (tools []string, err error) {
	tx.query(`SELECT c.tool FROM (SELECT id, bot_id, local_only FROM runs
				WHERE channel_id BETWEEN $2 AND $2 AND id < $3 ORDER BY channel_id DESC, id DESC LIMIT 200) r,
			LATERAL (SELECT DISTINCT tool FROM calls WHERE run_id = r.id AND strpos(tool, '.') > 0 AND strpos(left(result::text, 300), '"ok":true') > 0) c
		WHERE r.bot_id = $1 AND ($4 OR NOT r.local_only) GROUP BY c.tool ORDER BY count(*) DESC, max(r.id) DESC, c.tool LIMIT 20`,
		scope.Bot, scope.Channel, before, local).Query(func(rows pgx.Rows) (err error) {
		tools, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	err = tx.Flush()
	return tools, err
}
