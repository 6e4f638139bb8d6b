package storage

import (
	"cmp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// DefaultLearnAfter is a bot's LearnAfter when that is zero, and NeverLearn turns extraction off.
const (
	DefaultLearnAfter               = 10 * time.Minute
	NeverLearn        time.Duration = -1
)

// Idle is how long a conversation of the bot must be idle before it is learned from.
func (b *Bot) Idle() time.Duration { return cmp.Or(b.LearnAfter, DefaultLearnAfter) }

// lessonDue is the condition that the lesson l of the bot b is due, given the default as $2.
const lessonDue = `l.active_at <= now() - coalesce(nullif(b.learn_after, 0), $2) / 1000 * interval '1 microsecond' AND l.not_before <= now()
	AND NOT EXISTS (SELECT FROM runs WHERE lane_id = 'run/' || l.conversation_id AND state IN ('pending', 'running', 'retrying') OFFSET 0)`

// LearningChores reports whether any run needs an episode, and lists the lanes of the conversations that have been due longest.
func (tx *Tx) LearningChores(limit int) (ended bool, due []LaneID, err error) {
	var open bool // This first look is all that an idle gateway pays for.
	tx.query(`SELECT (SELECT min(run_id) FROM ended_runs WHERE workspace_id = $1) IS NOT NULL,
		(SELECT min(bot_id) FROM lessons WHERE active_at IS NOT NULL) IS NOT NULL`, tx.store.workspace).QueryRow(into(&ended, &open))
	if err := tx.Flush(); err != nil || !open {
		return ended, nil, err
	}
	tx.query(`SELECT ARRAY(SELECT $4::text || conversation_id FROM bots b,
		LATERAL (SELECT * FROM lessons l WHERE bot_id = b.id AND `+lessonDue+` ORDER BY active_at LIMIT $3) l
		WHERE b.workspace_id = $1 ORDER BY active_at LIMIT $3)`, tx.store.workspace, int64(DefaultLearnAfter), limit, LearnLane.Lane("")).QueryRow(into(&due))
	err = tx.Flush()
	return ended, due, err
}

// Lesson is where extraction stands in a conversation.
type Lesson struct {
	Conversation ConversationID
	Scope        Scope
	// Through is how far it has read, and ActiveAt when a run last ended.
	Through, ActiveAt time.Time
	// Attempts counts the failures at what comes next.
	Attempts int
	// Partner is the other side of a direct conversation, and empty in a group.
	Partner chat.Account
}

// Lesson returns that of a learning lane's conversation, or nil unless it is due.
func (tx *Tx) Lesson(claim *Claim) (*Lesson, error) {
	l, found := &Lesson{Conversation: ConversationID(strings.TrimPrefix(string(claim.Lane), string(LearnLane.Lane(""))))}, false
	tx.CheckClaim(claim)
	tx.query(`SELECT bot_id, channel_id, through, active_at, attempts, coalesce((SELECT CASE WHEN direct THEN account END
			FROM runs WHERE conversation_id = $1 AND finished_at IS NOT NULL ORDER BY finished_at DESC LIMIT 1), '')
		FROM lessons l JOIN bots b ON b.id = bot_id WHERE conversation_id = $1 AND `+lessonDue, l.Conversation, int64(DefaultLearnAfter)).
		QueryRow(optional(&found, &l.Scope.Bot, &l.Scope.Channel, &l.Through, &l.ActiveAt, &l.Attempts, &l.Partner))
	if err := tx.Flush(); err != nil || !found {
		return nil, err
	}
	return l, nil
}

// Unread is something that extraction has yet to read.
type Unread struct {
	// Until is the Through of a lesson that has read it.
	Until time.Time
	Said
}

// Unread returns the first exchanges and overheard messages after a lesson's Through, in order. Of the overheard it looks
// at the last limit only. A conversation's runs end under its lane's lock, so none can turn up before Through later.
func (tx *Tx) Unread(l *Lesson, limit int) (unread []Unread, err error) {
	tx.query(`(SELECT r.finished_at, `+saidColumns+`, `+answerColumns+` FROM runs r, LATERAL (SELECT * FROM messages WHERE id = r.message_id OFFSET 0) m
			WHERE r.conversation_id = $1 AND r.finished_at > $2 AND r.trigger NOT IN ('command', 'reset') AND NOT r.borrowed
				AND m.kind = 'request' AND `+learnable+` ORDER BY 1 LIMIT $3)
		UNION ALL SELECT m.created_at, `+saidColumns+`, NULL, (''::text, false) FROM (SELECT * FROM messages
			WHERE conversation_id BETWEEN $1 AND $1 AND kind = 'overheard' ORDER BY conversation_id DESC, id DESC LIMIT $3) m
			WHERE m.created_at > $2 AND `+learnable+` ORDER BY 1 LIMIT $3`, l.Conversation, l.Through, limit).
		Query(func(rows pgx.Rows) (err error) {
			unread, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Unread])
			return err
		})
	err = tx.Flush()
	return unread, err
}

// HoldUnread keeps messages from being edited, deleted, disregarded or erased until the commit.
func (tx *Tx) HoldUnread(unread []Unread) {
	ids := make([]int64, len(unread))
	for i, u := range unread {
		ids[i] = u.MessageID
	}
	tx.lockLearning("pg_advisory_xact_lock_shared")
	tx.exec(`SELECT FROM unnest($1::bigint[]) item, LATERAL (SELECT FROM messages WHERE id = item FOR SHARE) m`, ids)
}

// Extracted returns the latest clean entries of a partition that were extracted from a conversation and that no person has vouched for.
func (tx *Tx) Extracted(p Partition, conversation ConversationID, limit int) ([]Memory, error) {
	ids := []int64{}
	tx.query(`SELECT ARRAY(SELECT id FROM memories WHERE conversation_id BETWEEN $1 AND $1 AND source = 'extracted' AND superseded_by = 0
		AND outside = '' AND NOT pinned AND NOT confirmed ORDER BY conversation_id DESC, id DESC LIMIT $2)`, conversation, limit).QueryRow(into(&ids))
	if err := tx.Flush(); err != nil || len(ids) == 0 {
		return nil, err
	}
	return tx.Memories(p, MemoryFilter{IDs: ids})
}

// AdvanceLesson records that a conversation is read up to a time. Unless there is more, it then rests until another run ends.
func (tx *Tx) AdvanceLesson(l *Lesson, through time.Time, more bool) {
	tx.exec(`UPDATE lessons SET through = greatest(through, $2), attempts = 0, active_at = CASE WHEN $3 OR active_at <> $4 THEN active_at END
		WHERE conversation_id = $1`, l.Conversation, through, more, l.ActiveAt)
}

// PostponeLesson has a lesson wait, with this many failed attempts behind it.
func (tx *Tx) PostponeLesson(l *Lesson, attempts int, wait time.Duration) {
	tx.exec(`UPDATE lessons SET attempts = $3, not_before = now() + $2::interval WHERE conversation_id = $1`, l.Conversation, wait, attempts)
}

// BotNote is what the bot noted while it answered a message.
type BotNote struct {
	ID   int64
	Text string
}

// DropNotesOn deletes those of the bot's notes on a message that no person has vouched for and that are stale.
func (tx *Tx) DropNotesOn(m *Message, stale func(BotNote) bool) error {
	const unvouched = `source = 'bot' AND NOT pinned AND NOT confirmed`
	var notes []BotNote
	tx.query(`SELECT id, text FROM memories WHERE message_ids @> ARRAY[$1::bigint] AND channel_id = $2 AND `+unvouched, m.ID, m.ChannelID).Query(appendRows(&notes))
	err := tx.Flush()
	for _, note := range notes {
		if stale(note) {
			tx.exec(`DELETE FROM memories WHERE id = $1 AND `+unvouched, note.ID)
		}
	}
	return err
}
