package storage

import (
	"cmp"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"

	"deputy/core/chat"
)

// ListedRun is a run with what a list says of it.
type ListedRun struct {
	Run
	CreatedAt time.Time
	// Text is the start of its message or order, and Author who or what that came from.
	Bot, Requester, Text, Author string
}

// RunFilter picks runs. A zero field matches all, but an empty Channels that is not nil matches none.
type RunFilter struct {
	ID        RunID
	Channels  []ChannelID
	Requester PersonID
	States    []RunState
	// Before is an id, for leafing back.
	Before RunID
	Limit  int
}

// planAfresh has Postgres plan for the values in hand. A plan for any value walks a whole table to find a rare one.
func (tx *Tx) planAfresh() { tx.exec(`SET LOCAL plan_cache_mode = force_custom_plan`) }

// ListRuns lists runs, newest first.
func (tx *Tx) ListRuns(f RunFilter) (runs []ListedRun, err error) {
	tx.planAfresh()
	page := tx.read().Table("runs").Where("workspace_id = ? AND trigger <> 'reset' AND id < ?", tx.store.workspace, cmp.Or(f.Before, math.MaxInt64)).
		Where(&Run{ID: f.ID, RequesterID: f.Requester}).Order("id DESC").Limit(max(f.Limit, 1))
	if f.Channels != nil {
		page = page.Where("channel_id IN ?", f.Channels)
	}
	if f.States != nil {
		inState := tx.store.orm.Where("false")
		for _, state := range f.States { // One by one, since each has an index of its own.
			inState = inState.Or("state = ?", state)
		}
		page = page.Where(inState)
	}
	err = tx.read().Raw(`SELECT r.*, (SELECT name FROM bots WHERE id = bot_id) AS bot, (SELECT name FROM people WHERE id = requester_id) AS requester,
		(SELECT author_name FROM messages WHERE id = message_id) AS author,
		(SELECT left(text, 300) FROM messages WHERE id = message_id) AS text FROM (?) r ORDER BY id DESC`, page).Scan(&runs).Error
	return runs, err
}

// Steps returns a run's transcript.
func (tx *Tx) Steps(run RunID) (steps []Step, err error) {
	tx.querySteps(run, &steps)
	err = tx.Flush()
	return steps, err
}

// Aftermath says whether a later run has taken up a run's message, and whether the run or one below it may have changed anything.
func (tx *Tx) Aftermath(run *Run) (repeated, acted bool, err error) {
	tx.query(`WITH RECURSIVE family AS (SELECT $1::bigint AS id UNION SELECT runs.id FROM runs JOIN family ON parent_id = family.id AND parent_id <> 0)
		SELECT EXISTS (SELECT FROM runs WHERE message_id = $2 AND id > $1),
			EXISTS (SELECT FROM calls WHERE run_id = ANY (ARRAY(TABLE family)) AND (ran_at IS NOT NULL OR state = 'started'))
			OR EXISTS (SELECT FROM tasks WHERE from_run = $1)`, run.ID, run.MessageID).QueryRow(into(&repeated, &acted))
	err = tx.Flush()
	return repeated, acted, err
}

// Undelivered is a message that was given up, or that has failed and is still being tried.
type Undelivered struct {
	Address   chat.Address
	Direct    bool
	Content   Content
	GivenUp   bool
	Error     string
	CreatedAt time.Time
}

// Undelivered lists the newest of them, in some channels or with nil in all.
func (tx *Tx) Undelivered(among []ChannelID, limit int) (all []Undelivered, err error) {
	tx.query(`SELECT address, direct, CASE WHEN starts_with(content::text, '{"file":') THEN '{}' ELSE content END, state = 'failed', error, created_at FROM outbox
		WHERE (state = 'failed' OR state = 'pending' AND attempts > 0) AND `+outboxOfWorkspace+`
			AND ($2::bigint[] IS NULL OR address = ANY (ARRAY(SELECT address FROM channels WHERE id = ANY ($2))))
		ORDER BY id DESC LIMIT $3`, tx.store.workspace, among, limit).Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Undelivered])
		return err
	})
	err = tx.Flush()
	return all, err
}

// NextTimers returns the timers that fire first, in some channels or with nil in all, and counts all that are there.
func (tx *Tx) NextTimers(among []ChannelID, limit int) (first []*Timer, all int, err error) {
	timers := func() *gorm.DB {
		query := tx.read().Model(&Timer{}).Where("workspace_id = ?", tx.store.workspace)
		if among != nil {
			query = query.Where("channel_id IN ?", among)
		}
		return query
	}
	if err = timers().Order("next_at, id").Limit(limit).Find(&first).Error; err != nil || len(first) < limit {
		return first, len(first), err
	}
	err = timers().Select("count(*)").Scan(&all).Error
	return first, all, err
}

// WaitingCards lists the open cards that runs wait for, oldest first.
func (tx *Tx) WaitingCards() (cards []*Card, err error) {
	err = tx.read().Where("workspace_id = ? AND state = 'open' AND kind IN ? AND expires_at > now()", tx.store.workspace, []CardKind{ApprovalCard, QuestionCard}).
		Order("id + 0").Find(&cards).Error // The sum keeps Postgres from walking all cards in order.
	return cards, err
}

// Filled returns those of some partitions that hold entries, superseded ones included.
func (tx *Tx) Filled(partitions []Partition) (filled []Partition, err error) {
	bots, kinds, keys := make([]BotID, len(partitions)), make([]string, len(partitions)), make([]string, len(partitions))
	for i, p := range partitions {
		bots[i], kinds[i], keys[i] = p.Bot, string(p.Kind), p.Key
	}
	tx.query(`SELECT * FROM unnest($2::bigint[], $3::text[], $4::text[]) p (bot, kind, key)
		WHERE (SELECT entries FROM memory_partitions WHERE workspace_id = $1 AND bot_id = p.bot AND kind = p.kind AND key = p.key) > 0`,
		tx.store.workspace, bots, kinds, keys).Query(appendRows(&filled))
	err = tx.Flush()
	return filled, err
}

// SharedPartitions lists the global and resource partitions of all bots.
func (tx *Tx) SharedPartitions() (all []Partition, err error) {
	tx.query(`SELECT bot_id, kind, key FROM memory_partitions WHERE bot_id = ANY (ARRAY(SELECT id FROM bots WHERE workspace_id = $1)) AND kind IN ('global', 'resource')`,
		tx.store.workspace).Query(appendRows(&all))
	err = tx.Flush()
	return all, err
}

// Messages returns those of some messages that still have their text.
func (tx *Tx) Messages(ids []int64) (found []Message, err error) {
	err = tx.read().Where("workspace_id = ? AND id IN ? AND text <> ''", tx.store.workspace, ids).Order("id").Find(&found).Error
	return found, err
}
