package storage

import (
	"cmp"
	"time"

	"deputy/core/chat"
)

// Trigger is what started a run.
type Trigger string

const (
	// ByMessage has the model answer a message.
	ByMessage Trigger = "message"
	// ByCommand makes one call and shows its result, with no model.
	ByCommand Trigger = "command"
	// ByAskingAgain repeats a call whose card expired, and then lets the model go on.
	ByAskingAgain Trigger = "again"
	// ByReset does no work: it marks where the conversation's history begins.
	ByReset Trigger = "reset"
)

// RunState is how far a run has come. It stays Pending until its first commit.
type RunState string

// A Waiting run lets later ones pass, and a Retrying one does not.
const (
	Pending   RunState = "pending"
	Running   RunState = "running"
	Waiting   RunState = "waiting"
	Retrying  RunState = "retrying"
	Done      RunState = "done"
	Failed    RunState = "failed"
	Cancelled RunState = "cancelled"
)

// Origin is the part of a text's Labels that restricts what may be done with it and with anything derived from it.
type Origin struct {
	Outside   string
	LocalOnly bool
}

// Origin returns the labels' origin.
func (l Labels) Origin() Origin { return Origin{Outside: l.Outside, LocalOnly: l.LocalOnly} }

// Inherit makes o cover text of another origin too. It keeps the first outside source.
func (o *Origin) Inherit(from Origin) {
	o.Outside, o.LocalOnly = cmp.Or(o.Outside, from.Outside), o.LocalOnly || from.LocalOnly
}

// Labels returns the labels of what the run writes now.
func (r *Run) Labels() Labels {
	return Labels{AuthorID: r.RequesterID, ChannelID: r.ChannelID, Outside: r.Outside, LocalOnly: r.LocalOnly}
}

// Run is the durable work on one trigger.
type Run struct {
	ID             RunID
	WorkspaceID    WorkspaceID
	LaneID         LaneID
	ConversationID ConversationID
	BotID          BotID
	// ChannelID, Direct, Thread and ReplyTo are the reply address.
	ChannelID   ChannelID
	Direct      bool
	Thread      string
	ReplyTo     string
	Trigger     Trigger
	MessageID   int64
	RequesterID PersonID
	// Account is the requester's. Their current authority applies, for as long as they hold it.
	Account chat.Account
	// Language is that of the gateway's own sentences in this run.
	Language string
	// ParentID is the run that began this one, or zero.
	ParentID RunID
	Layers   []Narrowing `gorm:"serializer:json"`
	Bond
	// Origin covers all that the run has read so far.
	Origin
	// Borrowed means that it has read another channel's memory, so that nothing it wrote may be kept or retold.
	Borrowed bool
	State    RunState
	// Attempts counts the failures of the current model call.
	Attempts                  int
	InputTokens, OutputTokens int64
	FinishedAt                *time.Time
}

// NewRun returns a pending run for a person in a seat.
func NewRun(seat *Seat, requester *Person, to Target, trigger Trigger) *Run {
	conversation := seat.Scope().Conversation(to.Thread)
	return &Run{
		LaneID: conversation.Lane(), ConversationID: conversation, BotID: seat.Bot.ID, ChannelID: seat.Channel.ID,
		Direct: to.Direct, Thread: to.Thread, ReplyTo: to.ReplyTo, Trigger: trigger,
		RequesterID: requester.ID, Account: requester.Account, State: Pending,
	}
}

// Scope is the audience of all that the run reads and writes.
func (r *Run) Scope() Scope { return Scope{Bot: r.BotID, Channel: r.ChannelID} }

// AddRun stores a run whose message is stored, and sets its ID.
func (tx *Tx) AddRun(run *Run) error {
	run.WorkspaceID = tx.store.workspace
	err := tx.write().Create(run).Error
	if run.Trigger == ByReset {
		// History is ordered by the database's clock.
		tx.Finish(run, Done)
		tx.exec(`DELETE FROM conversations WHERE id = $1`, run.ConversationID)
		tx.exec(`DELETE FROM summaries WHERE conversation_id = $1`, run.ConversationID)
	} else {
		tx.Wake(run.LaneID)
	}
	return err
}

// Run returns a run.
func (tx *Tx) Run(id RunID) (*Run, error) {
	run := &Run{}
	return run, tx.read().Take(run, "id = ? AND workspace_id = ?", id, tx.store.workspace).Error
}

// ReplyTo returns where the run's messages go now.
func (tx *Tx) ReplyTo(run *Run) (Target, error) {
	channel, err := tx.Channel(run.ChannelID)
	if err != nil {
		return Target{}, err
	}
	return Target{Address: channel.Address, Direct: run.Direct, Thread: run.Thread, ReplyTo: run.ReplyTo}, nil
}

// OpenRuns lists a conversation's unfinished runs, oldest first.
func (tx *Tx) OpenRuns(id ConversationID) ([]Run, error) { return tx.openRunsOn(id.Lane()) }

// OpenRunsOf is OpenRuns for a line of errands.
func (tx *Tx) OpenRunsOf(line string) ([]Run, error) { return tx.openRunsOn(tx.ErrandLane(line)) }

func (tx *Tx) openRunsOn(lane LaneID) (runs []Run, err error) {
	err = tx.read().Where("lane_id = ? AND (state IN ('pending', 'running', 'retrying') OR state = 'waiting')", lane).Order("id").Find(&runs).Error
	return runs, err
}

// CheckRun fails the transaction with ErrEnded if someone has stopped the run.
func (tx *Tx) CheckRun(run *Run) { tx.query(`SELECT check_run($1)`, run.ID) }

func (tx *Tx) saveRun(run *Run, state RunState, attempts int, wait time.Duration) {
	tx.exec(`UPDATE runs SET state = $2, attempts = $3, due_at = now() + $4::interval, input_tokens = $5, output_tokens = $6, outside = $7, local_only = $8,
		finished_at = CASE WHEN $2 IN ('done', 'failed', 'cancelled') THEN clock_timestamp() END WHERE id = $1`,
		run.ID, state, attempts, wait, run.InputTokens, run.OutputTokens, run.Outside, run.LocalOnly)
}

// Proceed records that a run is at work.
func (tx *Tx) Proceed(run *Run) { tx.saveRun(run, Running, 0, 0) }

// Retry sets a run aside, and those behind it, after one more failed attempt.
func (tx *Tx) Retry(run *Run, wait time.Duration) {
	tx.saveRun(run, Retrying, run.Attempts+1, wait)
	tx.wakeAt(run.LaneID, time.Now().Add(wait))
}

// Park has a run wait until one of its cards is decided or is due, or one of its delegates has ended.
func (tx *Tx) Park(run *Run) {
	tx.exec(`UPDATE runs SET state = 'waiting', due_at = (
			SELECT coalesce(least(min(CASE cards.state WHEN 'open' THEN cards.due_at ELSE now() END), `+delegatesDue+`), now())
			FROM calls JOIN cards ON cards.id = calls.card_id WHERE calls.run_id = $1 AND calls.state = 'asked')
		WHERE id = $1`, run.ID)
}

// Resume has a run look at its cards again. The caller has locked the run's lane.
func (tx *Tx) Resume(run *Run) {
	tx.exec(`UPDATE runs SET due_at = now() WHERE id = $1 AND state = 'waiting'`, run.ID)
	tx.Wake(run.LaneID)
}

// Finish ends a run as Done, Failed or Cancelled, and queues it for an episode.
func (tx *Tx) Finish(run *Run, state RunState) {
	if tx.saveRun(run, state, run.Attempts, 0); state == Cancelled {
		tx.alertNodes() // One of them may be at work on it.
	}
	if run.WithinID == 0 { // Nothing is learned from what one bot says to another.
		tx.exec(`INSERT INTO ended_runs VALUES ($1, $2) ON CONFLICT DO NOTHING`, tx.store.workspace, run.ID)
	} else if run.Trigger == ByDelegation {
		tx.ResumeDelegator(run)
	}
}

// Shown returns an origin that covers anything the bot has shown in a channel: the work
// of its own runs, the notes that commands listed, and the cards of other channels' runs that were sent to an approver there.
func (tx *Tx) Shown(channel *Channel) (origin Origin, err error) {
	const carded = `FROM outbox o JOIN cards ON cards.id = o.card_id JOIN runs ON runs.id = cards.run_id WHERE o.address = $2 AND o.card_id <> 0 AND cards.workspace_id = $3`
	tx.query(`SELECT coalesce((SELECT outside FROM runs WHERE channel_id = $1 AND outside <> '' LIMIT 1), (SELECT outside `+carded+` AND outside <> '' LIMIT 1),
			(SELECT outside FROM shown_origins WHERE channel_id = $1), ''),
		EXISTS (SELECT FROM shown_origins WHERE channel_id = $1 AND local_only) OR
		EXISTS (SELECT FROM runs WHERE channel_id = $1 AND local_only) OR EXISTS (SELECT `+carded+` AND local_only)`,
		channel.ID, channel.Address, tx.store.workspace).QueryRow(into(&origin.Outside, &origin.LocalOnly))
	err = tx.Flush()
	return origin, err
}

// Settled reports whether a conversation has no run to work on and nothing to send.
func (tx *Tx) Settled(id ConversationID, to Target) (settled bool, err error) {
	tx.query(`SELECT NOT EXISTS (SELECT FROM lanes WHERE id IN ($1, $2) AND (node_id IS NOT NULL OR due_at <= now()))
		AND NOT EXISTS (SELECT `+firstQueued+`)`, id.Lane(), tx.laneTo(to)).QueryRow(into(&settled))
	err = tx.Flush()
	return settled, err
}
