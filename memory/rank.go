package memory

import (
	"cmp"
	"math"
	"slices"

	"deputy/storage"
)

// Only the start of a long message is searched for.
const maxQueryBytes = 4096

type hit struct {
	partition storage.Partition
	seq       int
	score     float32
}

func lexical(tx *storage.Tx, partitions []storage.Partition, q Query) ([]storage.Memory, error) {
	words := distinct(analyse(q.Text[:min(len(q.Text), maxQueryBytes)], false))
	indexes, err := tx.Indexes(partitions, words)
	if err != nil {
		return nil, err
	}
	var hits []hit
	for _, index := range indexes {
		scores := map[int]float32{}
		for _, postings := range index.Postings {
			for p := range postings.All() {
				scores[p.Seq] += float32(math.Log(1 + float64(index.Entries)/float64(postings.Len())))
			}
		}
		for seq, score := range scores {
			hits = append(hits, hit{index.Partition, seq, score})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), b.seq-a.seq) })
	var found []storage.Memory
	for _, h := range hits[:min(len(hits), 3*q.Limit)] {
		filter := q.filter()
		filter.Seqs = []int{h.seq}
		tx.QueueMemories(h.partition, filter, &found)
	}
	err = tx.Flush()
	return found[:min(len(found), q.Limit)], err
}
