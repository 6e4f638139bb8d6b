package storage

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/chat"
)

// Target is where a message goes.
type Target struct {
	Address chat.Address
	Direct  bool
	Thread  string
	ReplyTo string
}

func (tx *Tx) laneTo(t Target) LaneID { return tx.sendLanes() + LaneID(string(t.Address)+"/"+t.Thread) }

// Content is what is sent. Exactly one field is set.
type Content struct {
	Markdown string     `json:"markdown,omitempty"`
	Card     *chat.Card `json:"card,omitempty"`
	File     *chat.File `json:"file,omitempty"`
	// SignIn and Buttons go with Markdown.
	SignIn  *SignIn       `json:"sign_in,omitempty"`
	Buttons []chat.Button `json:"buttons,omitempty"`
}

// Outgoing is a row of the outbox.
type Outgoing struct {
	ID int64
	Target
	Content Content
	// CardID is set on a card, on its attachment and on its edits.
	CardID CardID
	// Edit says that the content replaces the message MessageID, which is empty if that was never sent.
	Edit      bool
	MessageID string
	// Superseded says that a later edit of the same message is waiting.
	Superseded bool
	// Behind says that an earlier edit of the same message has been set aside, and is waiting.
	Behind bool
	// Draft is the lane of the draft that the message takes over from, if any.
	Draft LaneID
	// DraftID is that draft's message, from TakeDraft until the first part has gone. Rewrites says that it is edited into that part.
	DraftID  string
	Rewrites bool
	// MaybeSent says that an attempt at its next part may have arrived.
	MaybeSent bool
	PartsSent int
	Attempts  int
	CreatedAt time.Time
	// queue stays the same when the channel moves.
	queue LaneID
}

// Send puts Markdown in the outbox. Messages to one conversation leave in order.
func (tx *Tx) Send(to Target, markdown string) { tx.Post(to, Content{Markdown: markdown}, 0) }

// Post puts any content in the outbox, as part of a card if one is given.
func (tx *Tx) Post(to Target, content Content, card CardID) { tx.post(to, content, card, "") }

// SendFinal is Send for the answer that a draft has been leading up to.
func (tx *Tx) SendFinal(to Target, markdown string, draft LaneID) {
	tx.post(to, Content{Markdown: markdown}, 0, draft)
}

func (tx *Tx) post(to Target, content Content, card CardID, draft LaneID) {
	tx.exec(insertOutgoing, tx.laneTo(to), to.Address, to.Direct, to.Thread, to.ReplyTo, content, card, "", "pending", draft)
	tx.Wake(tx.laneTo(to))
}

// AdoptCard records a message that shows a card, so that Redraw reaches it too.
func (tx *Tx) AdoptCard(at Target, message string, id CardID, view chat.Card) {
	tx.exec(insertOutgoing, tx.laneTo(at), at.Address, at.Direct, at.Thread, "", Content{Card: &view}, id, message, "sent", "")
}

const insertOutgoing = `INSERT INTO outbox (lane_id, address, direct, thread, reply_to, content, card_id, message_id, state, draft, replaces)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 0)`

// The content is matched as text because Postgres's JSON operators fail on a document that holds a NUL.
const cardPosts = `FROM outbox WHERE card_id = $1 AND card_id <> 0 AND replaces = 0 AND state <> 'failed' AND starts_with(content::text, '{"card":')`

// Redraw replaces every message that shows a card, sent or still to be sent.
func (tx *Tx) Redraw(id CardID, view chat.Card) error {
	tx.exec(`INSERT INTO outbox (lane_id, address, direct, thread, reply_to, content, card_id, message_id, replaces)
		SELECT lane_id, address, direct, thread, '', $2, card_id, '', id `+cardPosts+` RETURNING lane_id`, id, Content{Card: &view}).
		Query(func(rows pgx.Rows) error {
			lanes, err := pgx.CollectRows(rows, pgx.RowTo[LaneID])
			tx.wakes = append(tx.wakes, lanes...)
			return err
		})
	return tx.Flush()
}

// CardPosts lists where a card was or will be shown. MessageID is empty where it has not been sent yet.
func (tx *Tx) CardPosts(id CardID) (posts []Outgoing, err error) {
	tx.query(`SELECT id, address, direct, thread, message_id `+cardPosts, id).Query(func(rows pgx.Rows) (err error) {
		posts, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (o Outgoing, err error) {
			err = row.Scan(&o.ID, &o.Address, &o.Direct, &o.Thread, &o.MessageID)
			return o, err
		})
		return err
	})
	err = tx.Flush()
	return posts, err
}

// See firstQueued for the BETWEEN.
const (
	firstOutgoing = `FROM outbox WHERE lane_id BETWEEN $1 AND $1 AND state = 'pending' ORDER BY lane_id, id LIMIT 1`
	outboxDue     = `(SELECT due_at ` + firstOutgoing + `)`
)

func (o *Outgoing) source() (string, []any) {
	return `SELECT id, lane_id, address, direct, thread, reply_to, content, card_id, replaces <> 0,
			CASE WHEN replaces > 0 THEN (SELECT message_id FROM outbox WHERE id = o.replaces) ELSE '' END,
			replaces > 0 AND EXISTS (SELECT FROM outbox WHERE card_id = o.card_id AND card_id <> 0 AND replaces = o.replaces AND id > o.id),
			replaces > 0 AND EXISTS (SELECT FROM outbox WHERE card_id = o.card_id AND card_id <> 0 AND replaces = o.replaces AND id < o.id AND state = 'pending'),
			draft, draft_id, rewrites, maybe_sent, parts_sent, attempts, created_at
		FROM (SELECT * ` + firstOutgoing + `) o WHERE due_at <= clock_timestamp()`,
		[]any{&o.ID, &o.queue, &o.Address, &o.Direct, &o.Thread, &o.ReplyTo, &o.Content, &o.CardID, &o.Edit,
			&o.MessageID, &o.Superseded, &o.Behind, &o.Draft, &o.DraftID, &o.Rewrites, &o.MaybeSent, &o.PartsSent, &o.Attempts, &o.CreatedAt}
}

// NextOutgoing returns the message whose turn it is on a lane, or nil.
func (tx *Tx) NextOutgoing(claim *Claim) (*Outgoing, error) {
	o, err := next(tx, claim, &Outgoing{})
	if o != nil && claim.pauses > 0 {
		o.MaybeSent = true
	}
	return o, err
}

// SentPart records how many parts of a long message have gone.
func (tx *Tx) SentPart(o *Outgoing) {
	tx.exec(`UPDATE outbox SET parts_sent = $2, maybe_sent = false WHERE id = $1`, o.ID, o.PartsSent)
	tx.returnDraft(o)
}

// Sent records that all of a message has gone.
func (tx *Tx) Sent(o *Outgoing) {
	tx.exec(`UPDATE outbox SET state = 'sent', message_id = $2 WHERE id = $1`, o.ID, o.MessageID)
	tx.returnDraft(o)
}

// SendLater holds back a message, and those behind it, after a failed attempt.
func (tx *Tx) SendLater(o *Outgoing, wait time.Duration, cause error) {
	tx.exec(`UPDATE outbox SET attempts = attempts + 1, due_at = now() + $2::interval, error = $3, maybe_sent = $4 WHERE id = $1`,
		o.ID, wait, cause.Error(), o.MaybeSent)
	tx.wakeAt(o.queue, time.Now().Add(wait))
}

// doubtSends marks what waits on lanes whose owner has vanished, perhaps in the middle of a send.
func (tx *Tx) doubtSends(lanes []LaneID) {
	tx.exec(`UPDATE outbox SET maybe_sent = true WHERE lane_id = ANY ($1::text[]) AND state = 'pending'`, lanes)
}

const asideSuffix = "/edits"

// Aside reports whether SetAside has moved the message.
func (o *Outgoing) Aside() bool { return strings.HasSuffix(string(o.queue), asideSuffix) }

// SetAside moves an edit to a lane where it holds up no new message.
func (tx *Tx) SetAside(o *Outgoing, wait time.Duration) {
	tx.exec(`UPDATE outbox SET lane_id = $2, due_at = now() + $3::interval WHERE id = $1`, o.ID, o.queue+asideSuffix, wait)
	tx.Wake(o.queue + asideSuffix)
	if wait > 0 {
		tx.wakeAt(o.queue+asideSuffix, time.Now().Add(wait))
	}
}

// Outdated reports whether, since a message was read, its channel has moved or a later edit has come.
func (tx *Tx) Outdated(o *Outgoing) (outdated bool, err error) {
	tx.query(`SELECT address <> $2 OR replaces > 0 AND EXISTS (SELECT FROM outbox WHERE card_id = o.card_id AND card_id <> 0 AND replaces = o.replaces AND id > o.id)
		FROM outbox o WHERE id = $1`, o.ID, o.Address).QueryRow(into(&outdated))
	err = tx.Flush()
	return outdated, err
}

// SendFailed gives a message up. A card whose attachment is given up is not shown there without it.
func (tx *Tx) SendFailed(o *Outgoing, cause error) {
	tx.exec(`UPDATE outbox SET state = 'failed', error = $2
		WHERE lane_id = $3 AND state = 'pending' AND (id = $1 OR card_id = $4 AND card_id <> 0 AND NOT $5)`,
		o.ID, cause.Error(), o.queue, o.CardID, o.Edit)
	tx.returnDraft(o)
}
