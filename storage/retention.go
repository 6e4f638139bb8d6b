package storage

import (
	"context"
	"time"
)

// blankMessage leaves of a message only what keeps a later delivery from being answered.
const blankMessage = `kind = 'deleted', text = '', extras = NULL, author_name = '', account = ''`

// sweep applies a statement to the rows that a condition picks, a few in each transaction.
// The condition gets the workspace and the cutoff as $1 and $2, and the statement their ids as the table "old".
func (s *Store) sweep(ctx context.Context, cutoff time.Time, table, condition, statements string) error {
	for after := int64(0); ; {
		var last *int64
		err := s.Do(ctx, func(tx *Tx) error {
			tx.exec(`WITH old AS MATERIALIZED (SELECT id FROM `+table+` t WHERE id > $3 AND `+condition+` ORDER BY id LIMIT 200 FOR UPDATE SKIP LOCKED),
				`+statements+` SELECT max(id) FROM old`, s.workspace, cutoff, after).QueryRow(into(&last))
			return nil
		})
		if err != nil || last == nil {
			return err
		}
		after = *last
	}
}

const inOld = ` = ANY (ARRAY(SELECT id FROM old))`

// expireEpisodes goes by age, since an imported episode has no message or run here.
func (s *Store) expireEpisodes(ctx context.Context, cutoff time.Time) error {
	return s.sweep(ctx, cutoff, "memories", `workspace_id = $1 AND created_at < $2 AND source = 'episode' AND NOT pinned AND NOT confirmed`,
		`gone AS (DELETE FROM memories WHERE id`+inOld+`)`)
}

// ExpireMessages removes the messages and episodes from before a time, but for those of open runs.
// An empty row stays for as long as the platform may deliver the message again, or a run refers to it.
func (s *Store) ExpireMessages(ctx context.Context, cutoff time.Time) error {
	const old = `workspace_id = $1 AND created_at < $2 AND `
	err := s.sweep(ctx, cutoff, "messages", old+`kind NOT IN ('ignored', 'deleted')
		AND NOT EXISTS (SELECT FROM runs WHERE message_id = t.id AND finished_at IS NULL)`,
		`blanked AS (UPDATE messages SET `+blankMessage+` WHERE id`+inOld+`)`)
	if err != nil {
		return err
	}
	if err := s.expireEpisodes(ctx, cutoff); err != nil {
		return err
	}
	if err := s.expireLines(ctx, cutoff); err != nil {
		return err
	}
	if err := s.expireNotices(ctx, cutoff); err != nil {
		return err
	}
	if redelivered := time.Now().Add(-2 * MaxCatchUp); redelivered.Before(cutoff) {
		cutoff = redelivered
	}
	return s.sweep(ctx, cutoff, "messages", old+`NOT EXISTS (SELECT FROM runs WHERE message_id = t.id)`,
		`gone AS (DELETE FROM messages WHERE id`+inOld+`)`)
}

// ExpireRuns removes the runs that ended before a time with all that is theirs, and the episodes, summaries and sent messages of that age.
func (s *Store) ExpireRuns(ctx context.Context, cutoff time.Time) error {
	// An earlier attempt stays as long as its task, so that a retry knows what it did.
	// A reset stays while it hides an earlier run that outlasted it. A channel's last run with outside
	// or local-only content stays as a bare row, because Shown labels quotes of the bot by it.
	err := s.sweep(ctx, cutoff, "runs", `workspace_id = $1 AND finished_at < $2
		AND NOT EXISTS (SELECT FROM cards c WHERE run_id = t.id AND (state = 'open'
			OR EXISTS (SELECT FROM outbox WHERE card_id = c.id AND card_id <> 0 AND state = 'pending')))
		AND NOT EXISTS (SELECT FROM runs WHERE within_id = t.id AND within_id <> 0 AND (finished_at IS NULL OR finished_at >= $2
			OR EXISTS (SELECT FROM runs below WHERE below.within_id = runs.id AND below.within_id <> 0)))
		AND (trigger <> 'task' OR NOT EXISTS (SELECT FROM tasks WHERE lane_id = t.lane_id AND run_id <> t.id))
		AND (trigger <> 'reset' OR NOT EXISTS (SELECT FROM runs WHERE conversation_id = t.conversation_id AND id < t.id AND (finished_at IS NULL OR finished_at >= $2)))`,
		`asked AS (DELETE FROM cards WHERE run_id`+inOld+` RETURNING id),
		no_buttons AS (DELETE FROM buttons WHERE card_id = ANY (ARRAY(SELECT id FROM asked))),
		no_votes AS (DELETE FROM votes WHERE card_id = ANY (ARRAY(SELECT id FROM asked))),
		no_events AS (DELETE FROM events WHERE run_id`+inOld+`),
		no_steps AS (DELETE FROM steps WHERE run_id`+inOld+`),
		no_requests AS (DELETE FROM requests WHERE run_id`+inOld+`),
		no_preambles AS (DELETE FROM preambles WHERE run_id`+inOld+` AND run_id <> 0),
		no_calls AS (DELETE FROM calls WHERE run_id`+inOld+`),
		no_tasks AS (DELETE FROM tasks WHERE run_id`+inOld+`),
		no_blobs AS (DELETE FROM blobs WHERE run_id`+inOld+`),
		gone AS (DELETE FROM runs r WHERE id`+inOld+`
			AND (outside = '' OR EXISTS (SELECT FROM runs WHERE channel_id = r.channel_id AND outside <> '' AND id > r.id))
			AND (NOT local_only OR EXISTS (SELECT FROM runs WHERE channel_id = r.channel_id AND local_only AND id > r.id)))`)
	if err != nil {
		return err
	}
	err = s.sweep(ctx, cutoff, "outbox", `created_at < $2 AND state <> 'pending' AND `+outboxOfWorkspace+`
		AND NOT EXISTS (SELECT FROM cards WHERE id = t.card_id AND (state = 'open' OR run_id <> 0))
		AND NOT EXISTS (SELECT FROM outbox WHERE card_id = t.card_id AND card_id <> 0 AND state = 'pending')`,
		`gone AS (DELETE FROM outbox WHERE id`+inOld+`)`)
	if err != nil {
		return err
	}
	if err := s.expireEpisodes(ctx, cutoff); err != nil {
		return err
	}
	return s.Do(ctx, func(tx *Tx) error {
		tx.exec(`DELETE FROM summaries WHERE through < $2 AND `+summaryOfWorkspace, s.workspace, cutoff)
		tx.exec(`DELETE FROM summary_versions WHERE through < $2 AND `+summaryOfWorkspace, s.workspace, cutoff)
		tx.exec(`DELETE FROM preambles WHERE workspace_id = $1 AND run_id = 0 AND used_at < $2`, s.workspace, cutoff.Add(-preambleGrace))
		tx.exec(`DELETE FROM traffic WHERE workspace_id = $1 AND since < $2`, s.workspace, cutoff)
		return nil
	})
}

// Conditions on tables that do not name their workspace, which is $1.
const (
	outboxOfWorkspace  = `starts_with(lane_id, 'send/' || $1::bigint || '/')`
	summaryOfWorkspace = `split_part(conversation_id, '/', 1) IN (SELECT id::text FROM bots WHERE workspace_id = $1)`
)
