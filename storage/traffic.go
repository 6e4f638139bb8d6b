package storage

import "time"

const (
	// trafficSlack is how long after its time a run may yet appear, since that time is when its transaction began.
	trafficSlack = 2 * transactionLife
	// trafficRest is how long the stored count of a day that is not closed is left as it is.
	trafficRest = time.Minute
)

// Traffic is the messages of one day whose runs have ended.
type Traffic struct {
	Messages int64
	// Median is the time from message to answer, among the day's last 500.
	Median time.Duration
}

// Traffic returns one for each span between two neighbouring instants. It stores what can no longer change,
// and so counts only the messages since it was last called, or since the oldest of their day that is still open.
func (tx *Tx) Traffic(bounds []time.Time) (days []Traffic, err error) {
	const (
		spans = `(SELECT since, until, coalesce(through, since) AS counted, coalesce(messages, 0) AS messages, median, counted_at
			FROM unnest($2::timestamptz[], $3::timestamptz[]) span (since, until)
			LEFT JOIN (SELECT * FROM traffic WHERE workspace_id = $1) t USING (since, until))`
		answered = `FROM runs WHERE workspace_id = $1 AND trigger = 'message' AND finished_at IS NOT NULL`
		median   = `(SELECT coalesce(percentile_disc(0.5) WITHIN GROUP (ORDER BY took), '0')
			FROM (SELECT finished_at - created_at AS took ` + answered + ` AND created_at >= since AND created_at < until ORDER BY created_at DESC LIMIT 500) last)`
	)
	starts, ends := bounds[:len(bounds)-1], bounds[1:]
	tx.exec(`WITH open AS MATERIALIZED (SELECT created_at FROM runs WHERE workspace_id = $1 AND trigger = 'message' AND state IN ('pending', 'running', 'retrying')
			UNION ALL SELECT created_at FROM runs WHERE workspace_id = $1 AND trigger = 'message' AND state = 'waiting'),
		due AS MATERIALIZED (SELECT *, greatest(counted, least(until, now() - $4::interval,
				(SELECT min(created_at) FROM open WHERE created_at >= since AND created_at < until))) AS through
			FROM `+spans+` s WHERE median IS NULL AND coalesce(counted_at < now() - $5::interval, true)),
		past AS (DELETE FROM traffic WHERE workspace_id = $1 AND until <= $2[1] AND EXISTS (SELECT FROM due))
		INSERT INTO traffic SELECT $1, since, until, through, messages + (SELECT count(*) `+answered+` AND created_at >= counted AND created_at < through),
			CASE WHEN through = until THEN `+median+` END, now() FROM due ORDER BY since
		ON CONFLICT (workspace_id, since, until) DO UPDATE SET through = excluded.through, messages = excluded.messages, median = excluded.median, counted_at = now()`,
		tx.store.workspace, starts, ends, trafficSlack, trafficRest)
	tx.query(`SELECT messages + CASE WHEN counted = until THEN 0 ELSE (SELECT count(*) `+answered+` AND created_at >= counted AND created_at < until) END,
		coalesce(median, `+median+`) FROM `+spans+` s ORDER BY since`, tx.store.workspace, starts, ends).Query(appendRows(&days))
	err = tx.Flush()
	return days, err
}
