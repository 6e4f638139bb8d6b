package storage

import (
	"crypto/sha256"
	"encoding/binary"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/model"
)

// ModelRequest is one request that a run made of a model, answered or not.
type ModelRequest struct {
	At time.Time
	// Step counts the steps that the run had by then.
	Step int
	// Check marks a request that checks the run's work. Its message is in no step, so it has no Layout.
	Check bool
	// Model is the name in the config, and ModelID the provider's.
	Model, ModelID string
	// Failure is empty if the model answered.
	Failure                   model.Failure
	InputTokens, OutputTokens int64
}

// Preamble is what comes before a request's messages.
type Preamble struct {
	System string
	Tools  []model.ToolSpec
}

// Layout says how a request's messages were made of what is stored. It copies nothing that was said.
type Layout struct {
	// Summary is the SummaryDigest of the summary that was sent, which was cut to SummaryLimit bytes.
	Summary      []byte `json:"summary,omitempty"`
	SummaryLimit int    `json:"summary_limit,omitempty"`
	// History is oldest first. LeftOut counts the older exchanges that did not fit.
	History []Retelling `json:"history,omitempty"`
	LeftOut int         `json:"left_out,omitempty"`
	Own     Fit         `json:"own,omitzero"`
	// Pictures are the blobs whose images were at hand.
	Pictures []int64 `json:"pictures,omitempty"`
	// Blind says that the model was only told of the images, and Masked that personal data was hidden from it.
	Blind  bool `json:"blind,omitempty"`
	Masked bool `json:"masked,omitempty"`
}

// Retelling is how an earlier run was told. A request has many, so their keys are short.
type Retelling struct {
	Run RunID `json:"r"`
	// Results are the steps of results that were told, each with the step of calls before it.
	Results []int `json:"s,omitempty"`
	// Gist, unless it is zero, is the limit within which only the question and the answer were told.
	Gist int `json:"g,omitempty"`
	// Bytes is what that came to.
	Bytes int `json:"b"`
}

// Fit is how a run's own steps were cut.
type Fit struct {
	// Limit bounds the last step and those with a briefing, and Older the others.
	Limit int `json:"limit"`
	Older int `json:"older"`
	// Dropped counts the oldest turns of calls that were left out with their results.
	Dropped int `json:"dropped,omitempty"`
	// Bytes is what the steps came to.
	Bytes int `json:"bytes"`
}

// Sending is a request with what it was made of. Read from the database, its Preamble is nil if that has gone.
type Sending struct {
	ModelRequest
	Preamble *Preamble
	Layout   Layout
}

// SummaryDigest identifies a version of a conversation's summary.
func SummaryDigest(text string) []byte { return new(sha256.Sum256([]byte(text)))[:] }

func (p *Preamble) digest(owner RunID) [sha256.Size]byte {
	sum := sha256.New()
	sum.Write(binary.AppendVarint(nil, int64(owner)))
	add := func(field []byte) {
		sum.Write(binary.AppendUvarint(nil, uint64(len(field))))
		sum.Write(field)
	}
	add([]byte(p.System))
	for _, tool := range p.Tools {
		add([]byte(tool.Name))
		add([]byte(tool.Description))
		add(tool.Schema)
	}
	return [sha256.Size]byte(sum.Sum(nil))
}

// A node takes a preamble to be stored for at most preambleMemory after it wrote it. Retention spares one
// for preambleGrace after that write, so it never removes one that a node still counts on.
const preambleMemory, preambleGrace = 10 * time.Minute, time.Hour

// storedPreambles holds the digests that this node has lately committed.
type storedPreambles struct {
	mu      sync.Mutex
	since   time.Time
	digests map[[sha256.Size]byte]bool
}

func (s *storedPreambles) has(digest [sha256.Size]byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// By the wall clock, which goes on while a machine sleeps.
	if now := time.Now().Round(0); now.Sub(s.since).Abs() > preambleMemory {
		s.since, s.digests = now, map[[sha256.Size]byte]bool{}
	}
	return s.digests[digest]
}

func (s *storedPreambles) add(digest [sha256.Size]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.digests[digest] = true
}

// AddRequests records a run's requests. It may lock a preamble that other runs share, so it comes last in a transaction.
func (tx *Tx) AddRequests(run *Run, sent []Sending) {
	var owner RunID
	if len(run.Layers) > 0 {
		owner = run.ID // Its tools' descriptions repeat limits that a model wrote, which must go when its steps do.
	}
	for _, s := range sent {
		digest := s.Preamble.digest(owner)
		tx.exec(`INSERT INTO requests (run_id, at, step, is_check, model, model_id, failure, input_tokens, output_tokens, preamble, layout)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
			run.ID, s.At, s.Step, s.Check, s.Model, s.ModelID, s.Failure, s.InputTokens, s.OutputTokens, digest[:], s.Layout)
		if !tx.store.preambles.has(digest) {
			tx.exec(`INSERT INTO preambles VALUES ($1, $2, $3, now(), $4) ON CONFLICT (workspace_id, digest) DO UPDATE SET used_at = excluded.used_at`,
				tx.store.workspace, digest[:], owner, s.Preamble)
			tx.AfterCommit(func() { tx.store.preambles.add(digest) })
		}
	}
}

const requestColumns = `at, step, is_check, model, model_id, failure, input_tokens, output_tokens`

// Requests lists a run's in order.
func (tx *Tx) Requests(run *Run) (requests []ModelRequest, err error) {
	tx.query(`SELECT `+requestColumns+` FROM requests WHERE run_id = $1 ORDER BY id`, run.ID).Query(appendRows(&requests))
	err = tx.Flush()
	return requests, err
}

// Sending returns the one of a run's Requests that has an index, or ErrNotFound.
func (tx *Tx) Sending(run *Run, index int) (*Sending, error) {
	s, found := &Sending{}, false
	tx.query(`SELECT `+requestColumns+`, layout, (SELECT content FROM preambles WHERE workspace_id = $3 AND digest = preamble)
		FROM (SELECT * FROM requests WHERE run_id = $1 ORDER BY id OFFSET $2 LIMIT 1) r`, run.ID, index, tx.store.workspace).
		QueryRow(optional(&found, &s.At, &s.Step, &s.Check, &s.Model, &s.ModelID, &s.Failure, &s.InputTokens, &s.OutputTokens, &s.Layout, &s.Preamble))
	err := tx.Flush()
	if err == nil && !found {
		err = ErrNotFound
	}
	return s, err
}

// SummaryVersion returns the summary of a run's conversation that has a digest. It is empty if that has gone.
func (tx *Tx) SummaryVersion(run *Run, digest []byte) (text string, err error) {
	tx.query(`SELECT text FROM summary_versions WHERE conversation_id = $1 AND digest = $2`, run.ConversationID, digest).QueryRow(optional(new(bool), &text))
	err = tx.Flush()
	return text, err
}

// PastRun is an earlier run with what is left of its messages.
type PastRun struct {
	Run
	Messages []model.Message
}

// PastRuns returns those of the retold runs that are still there.
func (tx *Tx) PastRuns(told []Retelling) (map[RunID]*PastRun, error) {
	ids := make([]RunID, len(told))
	for i, t := range told {
		ids[i] = t.Run
	}
	var runs []Run
	if err := tx.read().Raw(`SELECT * FROM runs WHERE id = ANY ($1) AND workspace_id = $2`, ids, tx.store.workspace).Scan(&runs).Error; err != nil {
		return nil, err
	}
	past := map[RunID]*PastRun{}
	for _, run := range runs {
		p := &PastRun{Run: run}
		past[run.ID] = p
		tx.query(`SELECT message FROM steps WHERE run_id = $1 AND (seq = 0 OR NOT $2) ORDER BY seq`, run.ID, run.Borrowed).Query(func(rows pgx.Rows) (err error) {
			p.Messages, err = pgx.CollectRows(rows, pgx.RowTo[model.Message])
			return err
		})
	}
	return past, tx.Flush()
}
