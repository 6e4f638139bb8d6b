package storage

import (
	"strings"
	"time"

	"deputy/core/model"
)

// Exchange is a finished run as later runs see it.
type Exchange struct {
	RunID      RunID
	Trigger    Trigger
	State      RunState
	MessageID  int64
	FinishedAt time.Time
	Outside    string
	LocalOnly  bool
	// Borrowed means that Messages holds only what was asked.
	Borrowed bool
	Messages []model.Message
}

// Origin returns the exchange's origin.
func (e Exchange) Origin() Origin { return Origin{Outside: e.Outside, LocalOnly: e.LocalOnly} }

// Summary stands for the exchanges of a conversation that finished until Through.
type Summary struct {
	Text    string
	Through time.Time
	Origin
}

// exchanges selects those of r's conversation that the summary s does not cover,
// leaving out a run that was asked for before a reset and ended after it.
const exchanges = `SELECT (h.id, h.trigger, h.state, h.message_id, h.finished_at, h.outside, h.local_only, h.borrowed,
		ARRAY(SELECT message FROM steps WHERE run_id = h.id AND (seq = 0 OR NOT h.borrowed) ORDER BY seq))
	FROM runs h WHERE h.conversation_id = r.conversation_id AND h.finished_at > coalesce(s.through, '-infinity') AND h.trigger <> 'command'
		AND NOT EXISTS (SELECT FROM runs WHERE conversation_id = h.conversation_id AND trigger = 'reset' AND id > h.id AND finished_at < h.finished_at)`

// SummaryLane is where the conversation's history is summarised.
func (c ConversationID) SummaryLane() LaneID { return SummaryLane.Lane(string(c)) }

// Backlog is the oldest part of a conversation's history that is not yet in its summary.
type Backlog struct {
	Conversation ConversationID
	Scope        Scope
	Summary      Summary
	// Exchanges are oldest first.
	Exchanges []Exchange
}

// Backlog returns up to limit exchanges of a summary lane's conversation, or nil if it has none.
func (tx *Tx) Backlog(claim *Claim, limit int) (*Backlog, error) {
	b, found := &Backlog{Conversation: ConversationID(strings.TrimPrefix(string(claim.Lane), string(SummaryLane.Lane(""))))}, false
	tx.CheckClaim(claim)
	tx.query(`SELECT r.bot_id, r.channel_id, coalesce(s.text, ''), coalesce(s.outside, ''), coalesce(s.local_only, false),
			ARRAY(`+exchanges+` ORDER BY h.finished_at LIMIT $2)
		FROM (SELECT * FROM runs WHERE conversation_id = $1 AND finished_at IS NOT NULL ORDER BY finished_at DESC LIMIT 1) r
		LEFT JOIN summaries s USING (conversation_id)`, b.Conversation, limit).
		QueryRow(optional(&found, &b.Scope.Bot, &b.Scope.Channel, &b.Summary.Text, &b.Summary.Outside, &b.Summary.LocalOnly, &b.Exchanges))
	if err := tx.Flush(); err != nil || !found {
		return nil, err
	}
	return b, nil
}

// Untouched reports whether a backlog's summary and its first exchanges are still as they were read:
// deleting a message takes it out of both. It keeps that from changing until the commit.
func (tx *Tx) Untouched(b *Backlog, exchanges int) (untouched bool, err error) {
	told := []RunID{}
	for _, exchange := range b.Exchanges[:exchanges] {
		if len(exchange.Messages) > 0 {
			told = append(told, exchange.RunID)
		}
	}
	tx.LockLane(b.Conversation.Lane())
	tx.query(`SELECT coalesce((SELECT text FROM summaries WHERE conversation_id = $1), '') = $2
		AND (SELECT count(*) FROM steps WHERE run_id = ANY ($3) AND seq = 0) = $4`, b.Conversation, b.Summary.Text, told, len(told)).QueryRow(into(&untouched))
	err = tx.Flush()
	return untouched, err
}

// SaveSummary replaces a conversation's summary. If the conversation was started afresh
// meanwhile, the summary instead becomes an empty one that reaches to that point.
func (tx *Tx) SaveSummary(id ConversationID, s Summary) {
	tx.exec(`INSERT INTO summaries SELECT $1, coalesce(reset, $2), CASE WHEN reset IS NULL THEN $3 ELSE '' END,
			CASE WHEN reset IS NULL THEN $4 ELSE '' END, reset IS NULL AND $5
		FROM (SELECT max(finished_at) - interval '1 microsecond' AS reset FROM runs WHERE conversation_id = $1 AND finished_at > $2 AND trigger = 'reset') r
		ON CONFLICT (conversation_id) DO UPDATE SET through = excluded.through, text = excluded.text, outside = excluded.outside, local_only = excluded.local_only`,
		id, s.Through, s.Text, s.Outside, s.LocalOnly)
	tx.exec(`INSERT INTO summary_versions SELECT conversation_id, $2, through, text FROM summaries WHERE conversation_id = $1 AND text <> ''
		ON CONFLICT (conversation_id, digest) DO UPDATE SET through = excluded.through`, id, SummaryDigest(Clean(s.Text)))
}
