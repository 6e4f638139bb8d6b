// Package memory keeps and finds a bot's entries. Every function takes the partitions that it works in,
// which come from a run or a command's channel and never from a model.
package memory

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"deputy/storage"
)

// MaxNote is the length of the longest entry, and MaxField that of its topic, author and outside id, in characters.
const (
	MaxNote  = 4000
	MaxField = 200
)

var (
	// ErrLength refuses an entry that is empty or longer than MaxNote.
	ErrLength = errors.New("a note must hold between 1 and 4,000 characters")
	// ErrNotFound means that the partitions hold no such entry.
	ErrNotFound = errors.New("there is no such entry")
)

// current picks every entry that is neither superseded nor expired.
var current = storage.MemoryFilter{Episodes: true, Outside: true}

// Add stores entries in order and returns how many were new. Each needs a Text and a Source; its time defaults to now.
// Afterwards each is the stored entry, which for a duplicate is the one that was there.
func Add(tx *storage.Tx, p storage.Partition, entries ...*storage.Memory) (added int, err error) {
	same := current
	same.Digests = make([]string, len(entries))
	for i, m := range entries {
		if err := tidy(m); err != nil {
			return 0, err
		}
		same.Digests[i] = m.Digest
	}
	var stored, last []storage.Memory
	tx.LockPartition(p)
	tx.QueueMemories(p, same, &stored)
	tx.QueueMemories(p, storage.MemoryFilter{Episodes: true, Outside: true, Superseded: true, Limit: 1}, &last)
	if err := tx.Flush(); err != nil {
		return 0, err
	}
	known := map[identity]*storage.Memory{}
	for i := range stored {
		register(known, &stored[i])
	}
	previous := &storage.Memory{}
	if len(last) > 0 {
		previous = &last[0]
	}
	var fresh []storage.Indexed
	twins := map[*storage.Memory]*storage.Memory{}
	now := time.Now().Truncate(time.Microsecond)
	for _, m := range entries {
		switch twin := known[identify(m)]; {
		case twin == nil:
		case twin.ID != 0 && twin.Outside != "" && m.Outside == "" && m.Source == storage.FromBot && !twin.Pinned:
			tx.DeleteMemories(p, twin.ID) // The clean note takes its place, since its topic is outside content too.
		default:
			if twins[m] = twin; twin.ID != 0 && strengthen(twin, m) {
				tx.ReviseMemory(twin)
			}
			continue
		}
		m.ID, m.CreatedAt = 0, cmp.Or(m.CreatedAt, now)
		register(known, m)
		fresh, previous = append(fresh, index(m, follows(previous, m))), m
	}
	err = tx.AddMemories(p, fresh)
	for m, twin := range twins {
		*m = *twin
	}
	return len(fresh), err
}

func tidy(m *storage.Memory) error {
	m.Text = strings.TrimSpace(storage.Clean(m.Text))
	if m.Text == "" || utf8.RuneCountInString(m.Text) > MaxNote {
		return ErrLength
	}
	for _, field := range []*string{&m.Topic, &m.AuthorName, &m.ExternalID} {
		*field = clip(storage.Clean(*field), MaxField)
	}
	m.Digest, m.SupersededBy, m.CreatedAt = Digest(m.Text), 0, m.CreatedAt.Truncate(time.Microsecond)
	return nil
}

func clip(text string, characters int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), characters)])
}

// Digest is the same for texts that differ only in case, spacing or a final full stop.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(strings.TrimRight(strings.Join(strings.Fields(strings.ToLower(text)), " "), ".。")))
	return hex.EncodeToString(sum[:16])
}

// identity is what an entry must share with a stored one to be its duplicate. For a fact that is the text.
// In a record of what was said, the same words may come again, so the id, author and time count where it gives them.
type identity struct {
	digest, id, author string
	at                 int64
	episode            bool
}

func identify(m *storage.Memory) identity {
	key := identity{digest: m.Digest, id: m.ExternalID, episode: m.Source == storage.FromEpisode}
	if isRecord(m) {
		key.author = m.AuthorName
		if !m.CreatedAt.IsZero() {
			key.at = m.CreatedAt.UnixMicro()
		}
	}
	return key
}

func isRecord(m *storage.Memory) bool {
	return m.Source == storage.FromImport || m.Source == storage.FromEpisode
}

// register files an entry under every identity that a duplicate of it may have.
func register(known map[identity]*storage.Memory, m *storage.Memory) {
	for _, id := range []string{"", m.ExternalID} {
		for _, author := range []string{"", m.AuthorName} {
			for _, at := range []int64{0, m.CreatedAt.UnixMicro()} {
				known[identity{m.Digest, id, author, at, m.Source == storage.FromEpisode}] = m
			}
		}
	}
}

// strengthen gives a stored entry the standing of its duplicate, where that is higher, and reports any change.
func strengthen(stored, again *storage.Memory) (changed bool) {
	if again.Source == storage.FromPerson && again.Outside == "" && stored.Source != storage.FromPerson {
		stored.Source, stored.AuthorID, stored.AuthorName, changed = again.Source, again.AuthorID, again.AuthorName, true
	}
	if again.Source == storage.FromPerson && again.Outside == "" && stored.Outside != "" {
		stored.Topic = again.Topic // They have said the text, not the topic.
	}
	if again.Source == storage.FromPerson && again.Outside == "" && (stored.Outside != "" || !stored.ExpiresAt.Equal(again.ExpiresAt)) {
		stored.Outside, stored.ExpiresAt, changed = "", again.ExpiresAt, true
	}
	if again.Pinned && !stored.Pinned {
		stored.Pinned, changed = true, true
	}
	return changed
}

// List returns the entries of partitions that pass a filter, newest first.
func List(tx *storage.Tx, partitions []storage.Partition, filter storage.MemoryFilter) ([]storage.Memory, error) {
	var found []storage.Memory
	offset, limit := min(filter.Offset, math.MaxInt32), filter.Limit // Their sum must not overflow.
	if filter.Offset = 0; limit > 0 {
		filter.Limit += offset
	}
	for _, p := range distinct(partitions) {
		tx.QueueMemories(p, filter, &found)
	}
	err := tx.Flush()
	slices.SortFunc(found, func(a, b storage.Memory) int { return cmp.Compare(b.ID, a.ID) })
	if found = found[min(offset, len(found)):]; limit > 0 {
		found = found[:min(limit, len(found))]
	}
	return found, err
}

// Get returns the current entry with an id, or ErrNotFound if none of the partitions holds it.
func Get(tx *storage.Tx, partitions []storage.Partition, id int64) (*storage.Memory, error) {
	filter := current
	filter.IDs = []int64{id}
	found, err := List(tx, partitions, filter)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, ErrNotFound)
	}
	return &found[0], nil
}

func distinct[T comparable](all []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool {
		again := seen[v]
		seen[v] = true
		return again
	})
}
