package storage

import "github.com/jackc/pgx/v5"

// StepNote refers to an entry of memory that went with a step. What the entry
// says is not stored with the step, so no copy is left there, however it is deleted.
type StepNote struct {
	ID int64 `json:"id"`
	// By, On and In are its author, day and place as the model was told them, and Outside says that it was quoted as outside content.
	By      string `json:"by,omitempty"`
	On      string `json:"on"`
	In      string `json:"in,omitempty"`
	Outside bool   `json:"outside,omitempty"`
	// Text and Topic are as of the last QueueNotes. Text is empty if the entry has gone.
	Text  string `json:"-"`
	Topic string `json:"-"`
}

// QueueNotes has the next Flush read anew what the notes of some steps say. Steps without notes cost no statement.
func (tx *Tx) QueueNotes(steps []Step) {
	var notes []*StepNote
	var ids []int64
	for _, step := range steps {
		for i, n := range step.Notes {
			notes, ids = append(notes, &step.Notes[i]), append(ids, n.ID)
		}
	}
	if len(notes) == 0 {
		return
	}
	var at int
	var text, topic string
	tx.query(`SELECT at - 1, coalesce(text, ''), coalesce(topic, '') FROM unnest($1::bigint[]) WITH ORDINALITY wanted (item, at)
		LEFT JOIN LATERAL (SELECT text, topic FROM memories WHERE id = item AND workspace_id = $2 OFFSET 0) m ON true`, ids, tx.store.workspace).
		Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, []any{&at, &text, &topic}, func() error {
				notes[at].Text, notes[at].Topic = text, topic
				return nil
			})
			return err
		})
}

// stepNotes is what the notes of a row of steps say.
const stepNotes = `(SELECT string_agg((SELECT text || ' ' || topic FROM memories WHERE id = (note ->> 'id')::bigint), ' ') FROM json_array_elements(notes) note)`
