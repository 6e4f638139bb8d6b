package storage

import (
	"github.com/jackc/pgx/v5"

	"deputy/core/model"
	"deputy/core/tool"
)

// Step is one turn of a run's transcript, which only grows.
type Step struct {
	// Briefing is what the gateway told the model with this turn. Other runs do not see it.
	Briefing string
	// Notes follow the briefing.
	Notes   []StepNote
	Message model.Message
	Labels
}

// CallState is how far a call has come.
type CallState string

// A call is Started, durably, before it is sent anywhere.
const (
	Proposed CallState = "proposed"
	Asked    CallState = "asked"
	Started  CallState = "started"
	Finished CallState = "finished"
)

// Call is one use of a tool.
type Call struct {
	ID    int64
	RunID RunID
	// Step is the index of the step that made the call, or NoStep.
	Step       int
	ProviderID string
	Tool       string
	// Arguments is the model's text until the call has been checked, and from then on exactly what runs.
	Arguments string
	State     CallState
	Result    *tool.Result `gorm:"serializer:json"`
	// CardID is the card that asks about the call, or zero.
	CardID CardID
	// DelegateID is the run that the call started, or zero.
	DelegateID RunID
	// Origin is the result's.
	Origin
}

// Finish gives the call its result. SaveCall stores that.
func (c *Call) Finish(result tool.Result) { c.State, c.Result = Finished, &result }

// NoStep marks a call that a person made.
const NoStep = -1

// Work is a run with all that it needs to go on.
type Work struct {
	Run
	// Message is the one that started the run.
	Message Message
	Steps   []Step
	Calls   []*Call
	// History is the conversation's last finished runs before this one and after its Summary, newest first. An errand has neither.
	History []Exchange
	Summary Summary
	// These save a plain message from looking for notes, other runs, overheard messages and tasks.
	HasMemories, OthersWaiting, HasOverheard, HasTasks bool
}

// "key BETWEEN x AND x ORDER BY key, id" is an order that only the index on both can give. With "key = x",
// Postgres walks the whole primary key instead whenever its statistics saw mostly one key.
const (
	firstQueued  = `FROM runs WHERE lane_id BETWEEN $1 AND $1 AND state IN ('pending', 'running', 'retrying') ORDER BY lane_id, id LIMIT 1`
	firstWaiting = `FROM runs WHERE lane_id = $1 AND state = 'waiting' ORDER BY due_at LIMIT 1`
	runsDue      = `least((SELECT due_at ` + firstQueued + `), (SELECT due_at ` + firstWaiting + `))`
	nextRun      = `(SELECT * FROM ((SELECT * ` + firstWaiting + `) UNION ALL (SELECT * ` + firstQueued + `)) firsts
		WHERE due_at <= clock_timestamp() ORDER BY id LIMIT 1)`
)

// historyRuns is the most exchanges that a Work holds.
const historyRuns = "40"

func (w *Work) source() (string, []any) {
	return `SELECT r.id, r.lane_id, r.conversation_id, r.bot_id, r.channel_id, r.direct, r.thread, r.reply_to, r.trigger, r.message_id,
			r.requester_id, r.account, r.language, r.outside, r.local_only, r.borrowed, r.state, r.attempts, r.input_tokens, r.output_tokens, r.parent_id, r.layers,
			r.within_id, r.delegated, r.child,
			m.author_name, m.text, m.extras, m.outside, m.local_only,
			` + hasMemories + `,
			EXISTS (SELECT FROM runs WHERE lane_id = $1 AND state = 'waiting' AND id <> r.id),
			EXISTS (SELECT FROM messages WHERE conversation_id = r.conversation_id AND kind = 'overheard'), ` + hasTasks + `,
			coalesce(s.text, ''), coalesce(s.outside, ''), coalesce(s.local_only, false),
			ARRAY(` + exchanges + ` AND h.id < r.id AND m.kind <> 'order' ORDER BY h.finished_at DESC LIMIT ` + historyRuns + `)
		FROM ` + nextRun + ` r JOIN messages m ON m.id = r.message_id LEFT JOIN summaries s ON s.conversation_id = r.conversation_id`,
		[]any{&w.ID, &w.LaneID, &w.ConversationID, &w.BotID, &w.ChannelID, &w.Direct, &w.Thread, &w.ReplyTo, &w.Trigger, &w.MessageID,
			&w.RequesterID, &w.Account, &w.Language, &w.Outside, &w.LocalOnly, &w.Borrowed, &w.State, &w.Attempts, &w.InputTokens, &w.OutputTokens, &w.ParentID, &w.Layers,
			&w.WithinID, &w.Delegated, &w.Child,
			&w.Message.AuthorName, &w.Message.Text, &w.Message.Extras, &w.Message.Outside, &w.Message.LocalOnly, &w.HasMemories, &w.OthersWaiting, &w.HasOverheard, &w.HasTasks,
			&w.Summary.Text, &w.Summary.Outside, &w.Summary.LocalOnly, &w.History}
}

// NextWork returns the run whose turn it is on a lane, or nil.
func (tx *Tx) NextWork(claim *Claim) (*Work, error) {
	w, err := next(tx, claim, &Work{})
	if w == nil {
		return nil, err
	}
	w.Message.AuthorID, w.Message.ChannelID = w.RequesterID, w.ChannelID
	w.HasMemories = w.HasMemories || w.Delegated // It reads the notes of another bot than its own.
	if w.IsErrand() {
		w.Summary, w.OthersWaiting, w.HasOverheard = Summary{}, false, false
	}
	if w.State == Pending && w.Trigger == ByMessage {
		return w, nil
	}
	tx.querySteps(w.ID, &w.Steps)
	w.Calls, err = tx.Calls(w.ID)
	return w, err
}

func (tx *Tx) querySteps(run RunID, steps *[]Step) {
	tx.query(`SELECT briefing, notes, message, author_id, channel_id, outside, local_only FROM steps WHERE run_id = $1 ORDER BY seq`, run).
		Query(func(rows pgx.Rows) (err error) {
			*steps, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Step])
			return err
		})
}

// NextRun returns only the run whose turn it is on a lane, or nil.
func (tx *Tx) NextRun(claim *Claim) (run *Run, err error) {
	err = tx.read().Raw(`SELECT * FROM `+nextRun+` r`, claim.Lane).Scan(&run).Error
	return run, err
}

// AddSteps appends to a run's transcript, which has from steps so far.
func (tx *Tx) AddSteps(run RunID, from int, steps []Step) {
	for i, step := range steps {
		tx.exec(`INSERT INTO steps (run_id, seq, briefing, message, author_id, channel_id, outside, local_only, notes) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			run, from+i, step.Briefing, step.Message, step.AuthorID, step.ChannelID, step.Outside, step.LocalOnly, step.Notes)
	}
}

// AddCall stores a Proposed call. Its ID is set by the commit.
func (tx *Tx) AddCall(call *Call) {
	call.State = Proposed
	tx.exec(`INSERT INTO calls (run_id, step, provider_id, tool, arguments, state) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
		call.RunID, call.Step, call.ProviderID, call.Tool, call.Arguments, call.State).QueryRow(into(&call.ID))
}

// SaveCall stores a call's arguments, state and result.
func (tx *Tx) SaveCall(call *Call) {
	tx.exec(`UPDATE calls SET arguments = $2, state = $3, result = $4, outside = $5, local_only = $6 WHERE id = $1`,
		call.ID, call.Arguments, call.State, call.Result, call.Outside, call.LocalOnly)
}

// Call returns a call.
func (tx *Tx) Call(id int64) (*Call, error) {
	call := &Call{}
	return call, tx.read().Take(call, "id = ?", id).Error
}

// Calls lists a run's calls in order.
func (tx *Tx) Calls(run RunID) (calls []*Call, err error) {
	err = tx.read().Where("run_id = ?", run).Order("id").Find(&calls).Error
	return calls, err
}
