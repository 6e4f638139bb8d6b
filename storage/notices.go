package storage

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"deputy/core/chat"
)

// A person has one lane of each of these kinds: for what a model is to judge, and for all else that they are to be told.
const (
	JudgeLane  LaneKind = "judge"
	NoticeLane LaneKind = "notice"
)

// For names a person's lane of this kind.
func (k LaneKind) For(tx *Tx, person PersonID) LaneID {
	return k.Lane(fmt.Sprintf("%d/%d", tx.store.workspace, person))
}

// NoticeCard holds the buttons of a notice.
const NoticeCard CardKind = "notice"

// Level is how much a notice may interrupt.
type Level string

// The third level, confirm, is an approval card.
const (
	Drop   Level = "drop"
	Digest Level = "digest"
	Info   Level = "info"
)

// NoticeState is how far a notice has come.
type NoticeState string

// A notice is Held through quiet hours, Collected until its digest, and Grouped if an earlier one stands for it.
const (
	NoticeNew       NoticeState = "new"
	NoticeHeld      NoticeState = "held"
	NoticePlanning  NoticeState = "planning"
	NoticeSent      NoticeState = "sent"
	NoticeCollected NoticeState = "collected"
	NoticeDigested  NoticeState = "digested"
	NoticeGrouped   NoticeState = "grouped"
	NoticeFiltered  NoticeState = "filtered"
	// NoticeErased is all that stays after erasure or retention.
	NoticeErased NoticeState = "erased"
)

// Cause names a rule that bore on a notice.
type Cause string

// Reason is one rule's part in what became of a notice.
type Reason struct {
	Cause  Cause   `json:"cause"`
	Detail string  `json:"detail,omitempty"`
	Points float64 `json:"points,omitempty"`
}

// Topic is a kind of event, as one person hears of it in one channel.
type Topic struct {
	PersonID  PersonID  `json:"-"`
	ChannelID ChannelID `json:"-"`
	Source    string    `json:"source"`
	Kind      string    `json:"kind"`
}

// Notice is something that a person may be told, with what was decided about it.
type Notice struct {
	ID          int64       `json:"id"`
	WorkspaceID WorkspaceID `json:"-"`
	Key         string      `json:"-"`
	LaneID      LaneID      `json:"-"`
	Topic
	Account chat.Account `json:"account"`
	// Channel is the current address. Only a listing sets it.
	Channel chat.Address `json:"channel" gorm:"->"`
	Direct  bool         `json:"-"`
	Thread  string       `json:"-"`
	ReplyTo string       `json:"-"`
	// Series is the same for repeats.
	Series string      `json:"-"`
	Level  Level       `json:"level"`
	State  NoticeState `json:"state"`
	// Score is nil for what skips scoring.
	Score   *float64 `json:"score,omitempty"`
	Reasons []Reason `json:"reasons" gorm:"serializer:json"`
	// Text is Markdown by the model or the gateway. Title, Sender, URL and Data may be outside content.
	Title  string `json:"title"`
	Text   string `json:"text,omitempty"`
	Sender string `json:"from,omitempty"`
	URL    string `json:"url,omitempty"`
	Prompt string `json:"-"`
	Data   string `json:"-"`
	Origin `json:"-"`
	// Passes exempts it from quiet hours, the cap and what was learned.
	Passes   bool `json:"passes,omitempty"`
	Resolved bool `json:"resolved,omitempty"`
	// Unplanned says that a run has yet to look at it.
	Unplanned bool `json:"-"`
	Repeats   int  `json:"repeats,omitempty"`
	// ParentID is the notice that it follows, or the digest that it went out in.
	ParentID int64  `json:"parent,omitempty"`
	CardID   CardID `json:"-"`
	// Proposes is the approved card from which it proposes a standing approval.
	Proposes  CardID     `json:"-"`
	CreatedAt time.Time  `json:"created_at"`
	DueAt     *time.Time `json:"due_at,omitempty"`
	JudgedAt  *time.Time `json:"-"`
	// InvitedAt is when the event starts that a mail invites to.
	InvitedAt *time.Time `json:"-"`
	// ToldAt is when it was allowed to interrupt.
	ToldAt *time.Time `json:"-"`
}

// Fold makes one short key of any texts.
func Fold(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// AddNotice stores a notice unless its key is taken, and wakes its lane. The next Flush sets the ID of one that is new.
func (tx *Tx) AddNotice(n *Notice) {
	n.WorkspaceID, n.CreatedAt = tx.store.workspace, time.Now()
	tx.exec(`INSERT INTO notices (workspace_id, key, lane_id, person_id, account, channel_id, direct, thread, reply_to, source, kind, series, level, state,
			score, reasons, title, text, sender, url, prompt, data, outside, local_only, passes, resolved, unplanned, parent_id, proposes, created_at, due_at, repeats, card_id, invited_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30,
			CASE WHEN $14 = 'new' THEN now() END, 0, 0, $31) ON CONFLICT (workspace_id, key) DO NOTHING RETURNING id`,
		n.WorkspaceID, Fold(n.Key), n.LaneID, n.PersonID, n.Account, n.ChannelID, n.Direct, n.Thread, n.ReplyTo, n.Source, n.Kind, n.Series, n.Level, n.State,
		n.Score, n.Reasons, n.Title, n.Text, n.Sender, n.URL, n.Prompt, n.Data, n.Outside, n.LocalOnly,
		n.Passes, n.Resolved, n.Unplanned, n.ParentID, n.Proposes, n.CreatedAt, n.InvitedAt).QueryRow(optional(new(bool), &n.ID))
	if n.State == NoticeNew {
		tx.Wake(n.LaneID)
	}
}

// SaveNotice stores what has been decided about a notice. The caller has locked its lane.
func (tx *Tx) SaveNotice(n *Notice) {
	tx.exec(`UPDATE notices SET lane_id = $2, direct = $3, thread = $4, reply_to = $5, level = $6, state = $7, score = $8, reasons = $9, title = $10, text = $11,
			outside = $12, local_only = $13, passes = $14, resolved = $15, unplanned = $16, repeats = $17, parent_id = $18, card_id = $19, due_at = $20, judged_at = $21, told_at = $22
		WHERE id = $1 AND state <> 'erased'`, n.ID, n.LaneID, n.Direct, n.Thread, n.ReplyTo, n.Level, n.State, n.Score, n.Reasons, n.Title, n.Text,
		n.Outside, n.LocalOnly, n.Passes, n.Resolved, n.Unplanned, n.Repeats, n.ParentID, n.CardID, n.DueAt, n.JudgedAt, n.ToldAt)
}

const (
	noticesDue = `(SELECT min(due_at) FROM notices WHERE lane_id = $1 AND due_at IS NOT NULL)`
	dueOnLane  = `lane_id = ? AND due_at <= clock_timestamp()`
)

// DueNotices returns the first of a lane's notices that are due.
func (tx *Tx) DueNotices(lane LaneID, limit int) (due []*Notice, err error) {
	err = tx.read().Where(dueOnLane, lane).Order("due_at, id").Limit(limit).Find(&due).Error
	return due, err
}

// ReleaseNotices is Release for a lane of notices. It has the lane woken when the next is due.
func (tx *Tx) ReleaseNotices(claim *Claim) error {
	var next *time.Time
	// The lane still has the time of its last release, for which there is a job already.
	tx.query(`SELECT next FROM lanes, `+noticesDue+` AS n (next) WHERE id = $1 AND next > clock_timestamp() AND next IS DISTINCT FROM due_at`, claim.Lane).
		QueryRow(optional(new(bool), &next))
	tx.Release(claim)
	err := tx.Flush()
	if next != nil {
		tx.wakeAt(claim.Lane, *next)
	}
	return err
}

func (tx *Tx) firstNotice(condition string, args ...any) (n *Notice, err error) {
	err = tx.read().Raw(`SELECT * FROM notices WHERE workspace_id = ? AND state <> 'erased' AND `+condition+` LIMIT 1`, append([]any{tx.store.workspace}, args...)...).Scan(&n).Error
	return n, err
}

// Notice returns a notice, or nil.
func (tx *Tx) Notice(id int64) (*Notice, error) { return tx.firstNotice(`id = ?`, id) }

// LockNotice is Notice for a transaction that may change it without holding its lane.
func (tx *Tx) LockNotice(id int64) (*Notice, error) {
	tx.exec(`SELECT FROM lanes WHERE id = (SELECT lane_id FROM notices WHERE id = $1) FOR UPDATE`, id)
	return tx.Notice(id)
}

// NoticeOn returns the notice that a card shows, or nil.
func (tx *Tx) NoticeOn(card CardID) (*Notice, error) {
	return tx.firstNotice(`card_id = ? AND card_id <> 0`, card)
}

// FirstOfSeries returns the unresolved notice that began the series which n continues, or nil. One that has gone out in a digest is over.
func (tx *Tx) FirstOfSeries(n *Notice) (*Notice, error) {
	return tx.firstNotice(`series = ? AND state <> 'grouped' AND state IN ('held', 'sent', 'collected') AND id < ? AND parent_id = 0 AND NOT resolved ORDER BY id DESC`, n.Series, n.ID)
}

// SeriesTold reports whether a notice of n's series has interrupted since a time.
func (tx *Tx) SeriesTold(n *Notice, since time.Time) (told bool, err error) {
	tx.query(`SELECT EXISTS (SELECT FROM notices WHERE channel_id = $1 AND told_at > $2 AND series = $3)`, n.ChannelID, since, n.Series).QueryRow(into(&told))
	err = tx.Flush()
	return told, err
}

// Interruptions counts the notices since a time that share an allowance with n. A person has one in each channel for
// what passes the cap, one for other alerts, and one for the rest, so that none of these can crowd out another.
func (tx *Tx) Interruptions(n *Notice, since time.Time) (count int, err error) {
	tx.query(`SELECT count(*) FROM notices WHERE channel_id = $1 AND told_at > $2 AND person_id = $3 AND passes = $4 AND (kind = 'alert') = ($5::text = 'alert')`,
		n.ChannelID, since, n.PersonID, n.Passes, n.Kind).QueryRow(into(&count))
	err = tx.Flush()
	return count, err
}

// Judged counts a person's notices that a model has judged since a time.
func (tx *Tx) Judged(person PersonID, since time.Time) (count int, err error) {
	tx.query(`SELECT count(*) FROM notices WHERE person_id = $1 AND judged_at > $2`, person, since).QueryRow(into(&count))
	err = tx.Flush()
	return count, err
}

// AddNoticeCard gives a notice a card with a button for each choice. The card holds no text: it is drawn from the notice.
func (tx *Tx) AddNoticeCard(n *Notice, choices ...Choice) error {
	card := &Card{WorkspaceID: tx.store.workspace, Kind: NoticeCard, ChannelID: n.ChannelID, State: CardShown}
	err := tx.write().Create(card).Error
	n.CardID = card.ID
	tx.AddButtons(card.ID, choices...)
	return err
}

// CardSent has a notice looked at again whose run waits for the id of its message.
// Notices and their lanes are locked before a sender's, so it comes before Hold, and wakes through a job.
func (tx *Tx) CardSent(o *Outgoing) error {
	if o.CardID == 0 || o.Edit {
		return nil
	}
	var lane LaneID
	var waits bool
	tx.exec(`UPDATE notices SET due_at = now() WHERE card_id = $1 AND card_id <> 0 AND unplanned RETURNING lane_id`, o.CardID).QueryRow(optional(&waits, &lane))
	err := tx.Flush()
	if waits {
		tx.wakeAt(lane, time.Now())
	}
	return err
}

// TriageRuns counts the runs that a person's alerts in a channel have started, among those told since a time.
func (tx *Tx) TriageRuns(person PersonID, channel ChannelID, since time.Time) (count int, err error) {
	tx.query(`SELECT count(*) FROM notices n WHERE channel_id = $1 AND told_at > $2 AND person_id = $3 AND kind = 'alert'
		AND EXISTS (SELECT FROM messages WHERE workspace_id = n.workspace_id AND key = $4::text || n.id)`, channel, since, person, ErrandKey(NoticeLine)).QueryRow(into(&count))
	err = tx.Flush()
	return count, err
}

// NoticeLine starts the line and the key of the run that plans a notice. The notice's id follows.
const NoticeLine = "notice/"
