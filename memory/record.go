package memory

import (
	"cmp"
	"slices"
	"time"

	"deputy/storage"
)

// Record is an entry as a file holds it. Only Text is required.
type Record struct {
	ID           string                 `json:"id,omitempty"`
	Text         string                 `json:"text"`
	Author       string                 `json:"author,omitempty"`
	Time         time.Time              `json:"time,omitzero"`
	Topic        string                 `json:"topic,omitempty"`
	Source       storage.MemorySource   `json:"source,omitempty"`
	Pinned       bool                   `json:"pinned,omitempty"`
	Confirmed    bool                   `json:"confirmed,omitempty"`
	Outside      string                 `json:"outside,omitempty"`
	LocalOnly    bool                   `json:"local_only,omitempty"`
	Expires      time.Time              `json:"expires,omitzero"`
	Conversation storage.ConversationID `json:"conversation,omitempty"`
	Messages     []int64                `json:"messages,omitempty"`
	// History holds the entries that it superseded, the latest first.
	History []Record `json:"history,omitempty"`
}

// RecordOf returns an entry's record, without its history.
func RecordOf(m storage.Memory) Record {
	return Record{
		ID: m.ExternalID, Text: m.Text, Author: m.AuthorName, Time: m.CreatedAt.UTC(), Topic: m.Topic, Source: m.Source,
		Pinned: m.Pinned, Confirmed: m.Confirmed, Outside: m.Outside, LocalOnly: m.LocalOnly, Expires: m.ExpiresAt.UTC(),
		Conversation: m.ConversationID, Messages: m.MessageIDs,
	}
}

func (r Record) entry(labels storage.Labels) *storage.Memory {
	labels.Outside, labels.LocalOnly = cmp.Or(storage.Clean(r.Outside), labels.Outside), labels.LocalOnly || r.LocalOnly
	return &storage.Memory{
		ExternalID: r.ID, Text: r.Text, AuthorName: r.Author, CreatedAt: r.Time, Topic: r.Topic, Source: cmp.Or(r.Source, storage.FromImport),
		Pinned: r.Pinned, Confirmed: r.Confirmed, Labels: labels, ExpiresAt: r.Expires,
		ConversationID: storage.ConversationID(storage.Clean(string(r.Conversation))), MessageIDs: r.Messages,
	}
}

// importBatch is few enough to analyse before the server ends a transaction for being idle.
const importBatch = 8192

// Import adds the records that are neither there already nor expired, in order and with these labels, and counts them.
func Import(tx *storage.Tx, p storage.Partition, labels storage.Labels, records []Record) (added int, err error) {
	records = slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !r.Expires.IsZero() && time.Until(r.Expires) <= 0 })
	for batch := range slices.Chunk(records, importBatch) {
		entries := make([]*storage.Memory, len(batch))
		for i, r := range batch {
			entries[i] = r.entry(labels)
		}
		n, err := Add(tx, p, entries...)
		for i := 0; i < len(batch) && err == nil; i++ {
			err = importHistory(tx, entries[i], labels, batch[i].History)
		}
		if err != nil {
			return 0, err
		}
		added += n
	}
	return added, nil
}

// importHistory gives an entry a history unless it has one.
func importHistory(tx *storage.Tx, m *storage.Memory, labels storage.Labels, history []Record) error {
	if len(history) == 0 {
		return nil
	}
	if known, err := History(tx, m.Partition, m.ID); err != nil || len(known) > 0 {
		return err
	}
	var older []storage.Indexed
	for _, r := range slices.Backward(history) {
		old := r.entry(labels)
		if err := tidy(old); err != nil {
			return err
		}
		old.SupersededBy, old.Pinned, old.CreatedAt = m.ID, false, cmp.Or(old.CreatedAt, m.CreatedAt)
		older = append(older, storage.Indexed{Memory: old})
	}
	return tx.AddMemories(m.Partition, older)
}

// Export returns the records of all of a partition's current entries, in the order in which they were stored.
func Export(tx *storage.Tx, p storage.Partition) ([]Record, error) {
	all, err := tx.Memories(p, storage.MemoryFilter{Episodes: true, Outside: true, Superseded: true})
	older := map[int64][]storage.Memory{}
	for _, m := range all {
		older[m.SupersededBy] = append(older[m.SupersededBy], m)
	}
	var records []Record
	for _, m := range slices.Backward(older[0]) {
		r := RecordOf(m)
		for queue := slices.Clone(older[m.ID]); len(queue) > 0; queue = append(queue[1:], older[queue[0].ID]...) {
			r.History = append(r.History, RecordOf(queue[0]))
		}
		records = append(records, r)
	}
	return records, err
}
