package storage

import (
	"fmt"
	"time"
)

// Draft is what the progress of a run may have left on a platform. It has a lane of its own,
// so that someone clears it away even if the node that showed it dies.
type Draft struct {
	Key string
	Target
	// Sign says that the message ReplyTo may bear a sign of work that does not fade.
	Sign bool
	// Posting says that a message may have been posted whose id is not known.
	Posting   bool
	MessageID string
	Attempts  int
	CreatedAt time.Time
}

// Lane is the lane that clears the draft away.
func (d *Draft) Lane() LaneID { return DraftLane.Lane(d.Key) }

// SaveDraft records a draft as it is now, and has its lane worked on.
func (tx *Tx) SaveDraft(d *Draft) {
	tx.exec(`INSERT INTO drafts (lane_id, key, address, direct, thread, reply_to, sign, posting, message_id) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (lane_id) DO UPDATE SET sign = $7, posting = $8, message_id = $9`,
		d.Lane(), d.Key, d.Address, d.Direct, d.Thread, d.ReplyTo, d.Sign, d.Posting, d.MessageID)
	tx.Wake(d.Lane())
}

// Draft returns the draft of a lane. It is zero if nothing is left.
func (tx *Tx) Draft(claim *Claim) (*Draft, error) {
	d := &Draft{}
	tx.CheckClaim(claim)
	tx.query(`SELECT key, address, direct, thread, reply_to, sign, posting, message_id, attempts, created_at FROM drafts WHERE lane_id = $1`, claim.Lane).
		QueryRow(optional(new(bool), &d.Key, &d.Address, &d.Direct, &d.Thread, &d.ReplyTo, &d.Sign, &d.Posting, &d.MessageID, &d.Attempts, &d.CreatedAt))
	return d, tx.Flush()
}

// TakeDraft moves the message of a draft to the row that is to rewrite it, unless the conversation
// has had another message since the outbox's row after, or has moved. The caller holds both lanes.
func (tx *Tx) TakeDraft(o *Outgoing, d *Draft, after int64) {
	var taken bool
	tx.exec(`WITH taken AS (UPDATE outbox SET draft_id = $5, rewrites = true WHERE id = $2 AND address = $4
				AND NOT EXISTS (SELECT FROM outbox WHERE id > $1 AND id < $2 AND lane_id = $3 AND replaces = 0) RETURNING id),
			given AS (UPDATE drafts SET posting = false, message_id = '' WHERE lane_id = $6 AND EXISTS (TABLE taken))
		SELECT EXISTS (TABLE taken)`, after, o.ID, o.queue, o.Address, d.MessageID, d.Lane()).QueryRow(into(&taken))
	tx.AfterCommit(func() {
		if taken {
			o.DraftID, o.Rewrites = d.MessageID, true
		}
	})
}

// GiveUpRewrite records that the first part goes as a new message, which has not been tried yet.
func (tx *Tx) GiveUpRewrite(o *Outgoing) {
	tx.exec(`UPDATE outbox SET rewrites = false, maybe_sent = false WHERE id = $1`, o.ID)
	tx.AfterCommit(func() { o.Rewrites, o.MaybeSent = false, false })
}

// returnDraft has the draft that a message took cleared away, unless it is or may be the first part.
// A platform that finds a message by its text may give the draft as the one that was sent.
func (tx *Tx) returnDraft(o *Outgoing) {
	if o.DraftID == "" {
		return
	}
	tx.exec(`UPDATE outbox SET draft_id = '', rewrites = false WHERE id = $1`, o.ID)
	if !o.Rewrites && o.DraftID != o.MessageID {
		tx.SaveDraft(&Draft{Key: fmt.Sprint("outbox/", o.ID), Target: o.Target, MessageID: o.DraftID})
	}
	tx.AfterCommit(func() { o.DraftID, o.Rewrites = "", false })
}

// ClearLater releases a held draft after a failed attempt to clear it away.
func (tx *Tx) ClearLater(claim *Claim, d *Draft, wait time.Duration) {
	tx.exec(`UPDATE drafts SET sign = $2, posting = $3, message_id = $4, attempts = attempts + 1 WHERE lane_id = $1`, claim.Lane, d.Sign, d.Posting, d.MessageID)
	tx.exec(`UPDATE lanes SET node_id = NULL, due_at = now() + $2::interval WHERE id = $1`, claim.Lane, wait)
	tx.wakeAt(claim.Lane, time.Now().Add(wait))
	tx.AfterCommit(func() { claim.released = true })
}

// DropDraft forgets a held draft, and its lane.
func (tx *Tx) DropDraft(claim *Claim) {
	tx.exec(`DELETE FROM drafts WHERE lane_id = $1`, claim.Lane)
	tx.exec(`DELETE FROM lanes WHERE id = $1`, claim.Lane)
	tx.AfterCommit(func() { claim.released = true })
}

// OutboxEnd returns the id of the outbox's last row, and whether a conversation has something waiting to be sent.
func (tx *Tx) OutboxEnd(to Target) (last int64, waiting bool, err error) {
	tx.query(`SELECT (SELECT coalesce(max(id), 0) FROM outbox), EXISTS (SELECT `+firstOutgoing+`)`, tx.laneTo(to)).QueryRow(into(&last, &waiting))
	err = tx.Flush()
	return last, waiting, err
}
