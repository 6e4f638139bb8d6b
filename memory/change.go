package memory

import (
	"slices"

	"deputy/storage"
)

// held returns an entry that nobody else can change until the transaction ends.
func held(tx *storage.Tx, p storage.Partition, id int64) (*storage.Memory, error) {
	tx.LockPartition(p)
	return Get(tx, []storage.Partition{p}, id)
}

func revise(tx *storage.Tx, p storage.Partition, id int64, change func(*storage.Memory)) (*storage.Memory, error) {
	m, err := held(tx, p, id)
	if err == nil {
		change(m)
		tx.ReviseMemory(m)
	}
	return m, err
}

// Pin sets whether an entry enters every run in its audience. Outside content does so only once it is confirmed.
func Pin(tx *storage.Tx, p storage.Partition, id int64, pinned bool) (*storage.Memory, error) {
	return revise(tx, p, id, func(m *storage.Memory) { m.Pinned = pinned })
}

// Confirm records that a person vouches for an entry: it is outside content no longer, and no extraction replaces it.
func Confirm(tx *storage.Tx, p storage.Partition, id int64) (*storage.Memory, error) {
	return revise(tx, p, id, func(m *storage.Memory) { m.Outside, m.Confirmed = "", true })
}

// Supersede adds an entry in place of an older one, which stays as its history and hands on its pin.
// Its topic is handed on too, unless that would clear it of being outside content. The newer one may be stored already.
func Supersede(tx *storage.Tx, p storage.Partition, older int64, newer *storage.Memory) error {
	old, err := held(tx, p, older)
	if err != nil {
		return err
	}
	newer.Pinned = newer.Pinned || old.Pinned
	if newer.Topic == "" && (old.Outside == "" || newer.Outside != "") {
		newer.Topic = old.Topic
	}
	if _, err := Add(tx, p, newer); err != nil || newer.ID == old.ID {
		return err
	}
	old.SupersededBy, old.Pinned = newer.ID, false
	tx.ReviseMemory(old)
	return nil
}

// History returns the entries that an entry superseded, and those before them, the latest first.
func History(tx *storage.Tx, p storage.Partition, id int64) (history []storage.Memory, err error) {
	filter := current
	for filter.SupersededBy = []int64{id}; len(filter.SupersededBy) > 0; {
		older, err := tx.Memories(p, filter)
		if err != nil {
			return nil, err
		}
		history, filter.SupersededBy = append(history, older...), ids(older)
	}
	return history, nil
}

func ids(entries []storage.Memory) (all []int64) {
	for _, m := range entries {
		all = append(all, m.ID)
	}
	return all
}

// Forget deletes an entry and its history at a person's wish, and leaves tombstones for Forgotten.
func Forget(tx *storage.Tx, p storage.Partition, id int64) (*storage.Memory, error) {
	m, err := held(tx, p, id)
	if err != nil {
		return nil, err
	}
	gone, err := History(tx, p, id)
	gone = append(gone, *m)
	for _, m := range gone {
		tx.AddTombstone(p, tombstone(m.Text))
		tx.Disregard(&m)
	}
	tx.DeleteMemories(p, ids(gone)...)
	return m, err
}

func tombstone(text string) storage.Tombstone {
	t := storage.Tombstone{Digest: Digest(text)}
	for _, term := range Terms(text) {
		t.Terms = append(t.Terms, Digest(term)[:12])
	}
	return t
}

// Forgotten reports whether a text says what a person had forgotten in any of the partitions:
// it is the same, or it holds three quarters of the forgotten terms, or the other way round.
func Forgotten(tx *storage.Tx, partitions []storage.Partition, text string) (bool, error) {
	mine := tombstone(text)
	for _, p := range partitions {
		like, err := tx.TombstonesLike(p, mine)
		if err != nil {
			return false, err
		}
		for _, t := range like {
			fewer := min(len(t.Terms), len(mine.Terms))
			shared := len(slices.DeleteFunc(t.Terms, func(term string) bool { return !slices.Contains(mine.Terms, term) }))
			if t.Digest == mine.Digest || 4*shared >= 3*fewer {
				return true, nil
			}
		}
	}
	return false, nil
}
