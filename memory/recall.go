package memory

import (
	"cmp"
	"slices"
	"strings"

	"deputy/storage"
)

const (
	defaultLimit = 10
	// A run with fewer entries than this also gets the newest.
	leastRecalled         = 5
	maxPinned, maxProfile = 100, 30
	// entryOverhead is about what an entry's id, date and punctuation take in a prompt.
	entryOverhead = 40
)

// Query is a search.
type Query struct {
	Text string
	// Meaning adds semantic search. It comes from Embedder.Meaning, and may be zero.
	Meaning Meaning
	// Limit is 10 if zero.
	Limit int
	// Episodes and Outside let episodes and unconfirmed outside content in.
	Episodes, Outside bool
}

// Meaning is a text's vector, by one embedder.
type Meaning struct {
	Embedder string
	Vector   []float32
}

func (q Query) filter() storage.MemoryFilter {
	return storage.MemoryFilter{Episodes: q.Episodes, Outside: q.Outside}
}

// Search returns the entries of partitions that match a query, best first, or the newest if its text is blank.
func Search(tx *storage.Tx, partitions []storage.Partition, q Query) ([]storage.Memory, error) {
	q.Limit = cmp.Or(max(q.Limit, 0), defaultLimit)
	if strings.TrimSpace(q.Text) == "" {
		filter := q.filter()
		filter.Limit = q.Limit
		return List(tx, partitions, filter)
	}
	if q.Meaning.Vector != nil {
		return hybrid(tx, distinct(partitions), q)
	}
	return lexical(tx, distinct(partitions), q)
}

// Recall returns what a run should see, in at most allowance bytes: the pinned entries, the newest of the profile
// and of the task's notes, then the best matches. An entry that is merely recent fills up a short list,
// unless it would make a run of this origin local-only.
func Recall(tx *storage.Tx, partitions []storage.Partition, q Query, origin storage.Origin, allowance int) ([]storage.Memory, error) {
	var pinned, profile, newest []storage.Memory
	for _, p := range distinct(partitions) {
		tx.QueueMemories(p, storage.MemoryFilter{Pinned: true, Limit: maxPinned}, &pinned)
		switch p.Kind {
		case storage.PersonMemory, storage.TaskMemory:
			tx.QueueMemories(p, storage.MemoryFilter{Limit: maxProfile}, &profile)
			// What people typed themselves is not crowded out by what is learned about them.
			tx.QueueMemories(p, storage.MemoryFilter{Source: storage.FromPerson, Limit: maxProfile}, &profile)
		case storage.ChannelMemory:
			tx.QueueMemories(p, storage.MemoryFilter{Limit: leastRecalled}, &newest)
		}
	}
	matches, err := Search(tx, partitions, q)
	if err != nil {
		return nil, err
	}
	typed := slices.DeleteFunc(slices.Clone(profile), func(m storage.Memory) bool { return m.Source != storage.FromPerson })
	newest = slices.DeleteFunc(newest, func(m storage.Memory) bool { return m.LocalOnly && !origin.LocalOnly })

	var chosen []storage.Memory
	take := func(entries []storage.Memory, room, most int) {
		for _, m := range entries {
			size := Size(m)
			if size <= room && len(chosen) < most && !slices.ContainsFunc(chosen, func(c storage.Memory) bool { return c.ID == m.ID }) {
				chosen, room, allowance = append(chosen, m), room-size, allowance-size
			}
		}
	}
	take(pinned, allowance, len(pinned))
	take(append(typed, profile...), allowance/2, len(chosen)+maxProfile)
	take(matches, allowance, len(chosen)+len(matches))
	take(newest, allowance, leastRecalled)
	return chosen, nil
}

// Size is how much of Recall's allowance an entry takes.
func Size(m storage.Memory) int {
	return len(m.Text) + len(m.AuthorName) + len(m.Topic) + entryOverhead
}
