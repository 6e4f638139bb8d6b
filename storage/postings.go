package storage

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"github.com/jackc/pgx/v5/stdlib"
)

// OutsideMark is the term that an entry has while it is labelled as outside content.
const OutsideMark = "!outside"

// The layout of memory_postings.
const (
	blockEntries = 1024
	postingBytes = 4
	lengthUnit   = 2
)

// Indexed is a new entry with what it is found by.
type Indexed struct {
	*Memory
	// Terms says how often each occurs, and Length how many the text has.
	Terms  map[string]int
	Length int
}

// AddMemories appends entries to a partition that is locked, and sets their IDs.
func (tx *Tx) AddMemories(p Partition, entries []Indexed) error {
	if len(entries) == 0 {
		return nil
	}
	var partition int64
	var first, length int
	var ids []int64
	for _, e := range entries {
		length += e.Length
	}
	tx.exec(`UPDATE memory_partitions SET next_seq = next_seq + $5, entries = entries + $5, length = length + $6 WHERE id = `+partitionID+`
		RETURNING id, next_seq - $5, ARRAY(SELECT nextval('memories_id_seq') FROM generate_series(1, $5))`, tx.args(p, len(entries), length)...).
		QueryRow(into(&partition, &first, &ids))
	if err := tx.Flush(); err != nil {
		return err
	}
	for i, e := range entries {
		e.ID, e.Partition, e.Seq = ids[i], p, first+i
	}
	columns := strings.Fields(strings.ReplaceAll(memoryColumns+", workspace_id, bot_id, partition_id, terms, length", ",", ""))
	tx.failed = tx.conn.Raw(func(conn any) error {
		_, err := conn.(*stdlib.Conn).Conn().CopyFrom(tx.ctx, pgx.Identifier{"memories"}, columns, pgx.CopyFromSlice(len(entries), func(i int) ([]any, error) {
			e := entries[i]
			return []any{e.ID, e.Seq, e.Digest, e.Text, e.Topic, e.AuthorName, string(e.Source), e.ExternalID, string(e.ConversationID), append([]int64{}, e.MessageIDs...),
				int64(e.AuthorID), int64(e.ChannelID), e.Outside, e.LocalOnly, e.Pinned, e.Confirmed, e.SupersededBy, zeronull.Timestamptz(e.ExpiresAt), e.CreatedAt,
				int64(tx.store.workspace), int64(p.Bot), partition, slices.AppendSeq([]string{}, maps.Keys(e.Terms)), e.Length}, nil
		}))
		return err
	})
	tx.addPostings(partition, entries)
	return tx.failed
}

// addPostings adds entries to the index.
func (tx *Tx) addPostings(partition int64, entries []Indexed) {
	type key struct {
		term  string
		block int
	}
	rows := map[key][]byte{}
	for _, e := range entries {
		for term, count := range e.Terms {
			k := key{term, e.Seq / blockEntries}
			rows[k] = append(binary.BigEndian.AppendUint16(rows[k], uint16(e.Seq%blockEntries)), byte(min(count, 255)), byte(min((e.Length+1)/lengthUnit, 255)))
		}
	}
	var terms []string
	var blocks []int
	var data [][]byte
	// In this order a term's rows share pages.
	for _, k := range slices.SortedFunc(maps.Keys(rows), func(a, b key) int { return cmp.Or(strings.Compare(a.term, b.term), a.block-b.block) }) {
		terms, blocks, data = append(terms, k.term), append(blocks, k.block), append(data, rows[k])
	}
	tx.exec(`INSERT INTO memory_postings AS p (partition_id, term, block, data) SELECT $1, * FROM unnest($2::text[], $3::int[], $4::bytea[])
		ON CONFLICT (partition_id, term, block) DO UPDATE SET data = p.data || excluded.data`, partition, terms, blocks, data)
}

// Posting says that the entry at Seq, which is about Length terms long, holds a term Count times.
type Posting struct{ Seq, Count, Length int }

// Postings are those of one term in one partition.
type Postings []postingBlock

type postingBlock struct {
	number int
	data   []byte
}

// Len is the number of entries that hold the term.
func (p Postings) Len() (n int) {
	for _, block := range p {
		n += len(block.data) / postingBytes
	}
	return n
}

// All yields the postings in no particular order.
func (p Postings) All() iter.Seq[Posting] {
	return func(yield func(Posting) bool) {
		for _, block := range p {
			for b := block.data; len(b) >= postingBytes; b = b[postingBytes:] {
				if !yield(Posting{block.number*blockEntries + int(binary.BigEndian.Uint16(b)), int(b[2]), int(b[3]) * lengthUnit}) {
					return
				}
			}
		}
	}
}

// Index is what a partition's index says of some terms.
type Index struct {
	Partition Partition
	// Size is greater than every Seq in Postings.
	Size int
	// Entries and Length count the partition's entries and their terms.
	Entries, Length int
	Postings        map[string]Postings
}

// Indexes looks terms up in partitions, in one round trip.
func (tx *Tx) Indexes(partitions []Partition, terms []string) ([]Index, error) {
	indexes := make([]Index, len(partitions))
	for i, p := range partitions {
		index := &indexes[i]
		index.Partition, index.Postings = p, map[string]Postings{}
		tx.query(`SELECT found.* FROM (SELECT `+partitionID+` AS id OFFSET 0) p, unnest($5::text[]) wanted,
			LATERAL (SELECT term, block, data FROM memory_postings WHERE partition_id = p.id AND term = wanted OFFSET 0) found`, tx.args(p, terms)...).
			Query(func(rows pgx.Rows) error {
				var term string
				var block postingBlock
				_, err := pgx.ForEachRow(rows, []any{&term, &block.number, &block.data}, func() error {
					index.Postings[term] = append(index.Postings[term], block)
					return nil
				})
				return err
			})
		// This comes second, so that it covers what was added meanwhile.
		tx.query(`SELECT next_seq, entries, length FROM memory_partitions WHERE id = `+partitionID, tx.args(p)...).QueryRow(func(row pgx.Row) error {
			var found bool
			err := optional(&found, &index.Size, &index.Entries, &index.Length)(row)
			if !found {
				clear(index.Postings)
			}
			return err
		})
	}
	return indexes, tx.Flush()
}
