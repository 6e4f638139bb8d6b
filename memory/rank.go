package memory

import (
	"cmp"
	"math"
	"slices"

	"deputy/storage"
)

const (
	// Only the start of a long message is searched for, and of that its longest words.
	maxQueryBytes, maxQueryWords = 4096, 48

	// BM25's k1 and b. In chat a longer entry mostly says more, so length counts for less than is usual.
	saturation, lengthWeight = 1.2, 0.4

	// An entry in an exchange gets a share of a word that is said near it: an answer seldom repeats its question.
	answerShare, nearShare = 0.7, 0.3
	reach                  = 2
	// exchangeShare is for how much the whole exchange is about a word.
	exchangeShare = 0.3

	// A speaker's name in the query favours what they said, more than the entries that greet them by it.
	speakerBoost, speakerScore, nameWeight = 1.6, 0.01, 0.2
	dateWeight                             = 1.5
)

// hit is an entry's score.
type hit struct {
	partition storage.Partition
	seq       int
	score     float32
}

// lexical ranks the entries of partitions by BM25, as if they were one collection.
func lexical(tx *storage.Tx, partitions []storage.Partition, q Query) ([]storage.Memory, error) {
	text := q.Text[:min(len(q.Text), maxQueryBytes)]
	words, periods := distinct(analyse(text, false)), periodsIn(text)
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	if words = words[:min(len(words), maxQueryWords)]; len(words) == 0 {
		return nil, nil
	}
	var barred []string
	for mark, allowed := range map[string]bool{episodeMark: q.Episodes, storage.OutsideMark: q.Outside} {
		if !allowed {
			barred = append(barred, mark)
		}
	}
	terms := slices.Concat(words, barred, slices.Concat(periods...), []string{followsMark, questionMark})
	for _, word := range words {
		terms = append(terms, authorMark+word)
	}
	indexes, err := tx.Indexes(partitions, distinct(terms))
	if err != nil {
		return nil, err
	}
	all := collection(indexes)
	sheets := make([]*sheet, len(all))
	for i, index := range all {
		sheets[i] = newSheet(index, barred)
		sheets[i].score(all, words, periods)
	}
	// The index does not know what has expired, so the best may not all be there.
	for most := q.Limit + q.Limit/2; ; most *= 4 {
		hits := best(sheets, most)
		found, err := fetch(tx, hits, q.filter())
		if err != nil || len(found) >= q.Limit || len(hits) < most {
			return found[:min(len(found), q.Limit)], err
		}
	}
}

// collection gives the statistics of several partitions together.
type collection []storage.Index

func (c collection) holders(terms ...string) (n int) {
	for _, index := range c {
		for _, term := range terms {
			n += index.Postings[term].Len()
		}
	}
	return n
}

func (c collection) size() (entries, length int) {
	for _, index := range c {
		entries, length = entries+index.Entries, length+index.Length
	}
	return max(entries, 1), max(length, 1)
}

// rarity is the inverse document frequency of having one of the terms.
func (c collection) rarity(terms ...string) float32 {
	entries, _ := c.size()
	holders := float64(c.holders(terms...))
	return float32(math.Log(1 + (max(float64(entries)-holders, 0)+0.5)/(holders+0.5)))
}

// sheet holds the scores of one partition's entries, by Seq.
type sheet struct {
	storage.Index
	scores       []float32
	barred, asks []bool
	// exchange is the Seq of the first entry of each entry's exchange.
	exchange []int32
}

func newSheet(index storage.Index, barred []string) *sheet {
	s := &sheet{Index: index, scores: make([]float32, index.Size), exchange: make([]int32, index.Size)}
	s.barred, s.asks = s.having(barred...), s.having(questionMark)
	for seq, follows := range s.having(followsMark) {
		if s.exchange[seq] = int32(seq); follows && seq > 0 {
			s.exchange[seq] = s.exchange[seq-1]
		}
	}
	return s
}

func (s *sheet) having(terms ...string) []bool {
	has := make([]bool, s.Size)
	for _, term := range terms {
		for p := range s.Postings[term].All() {
			has[p.Seq] = true
		}
	}
	return has
}

func (s *sheet) score(all collection, words []string, periods [][]string) {
	entries, length := all.size()
	perTerm := lengthWeight * float32(entries) / float32(length)
	// near is the most that each entry has had of the present word, and mentions how often each exchange has it.
	near, mentions, about := make([]float32, s.Size), make([]float32, s.Size), make([]float32, s.Size)
	var speakers []string
	for _, word := range words {
		weight := all.rarity(word)
		if all.holders(authorMark+word) > 0 {
			speakers, weight = append(speakers, authorMark+word), weight*nameWeight
		}
		for p := range s.Postings[word].All() {
			if s.barred[p.Seq] {
				continue
			}
			count, exchange := float32(p.Count), s.exchange[p.Seq]
			score := weight * count * (saturation + 1) / (count + saturation*(1-lengthWeight+perTerm*float32(p.Length)))
			for seq := max(p.Seq-reach, int(exchange)); seq <= p.Seq+reach && seq < s.Size && s.exchange[seq] == exchange; seq++ {
				if share := score * s.share(p.Seq, seq); share > near[seq] {
					s.scores[seq], near[seq] = s.scores[seq]+share-near[seq], share
				}
			}
			mentions[exchange]++
			about[exchange] += weight / (mentions[exchange] * (mentions[exchange] + 1)) // The sum is n/(n+1).
		}
		clear(near)
		clear(mentions)
	}
	for _, period := range periods {
		weight := dateWeight * all.rarity(period...)
		for _, mark := range period {
			for p := range s.Postings[mark].All() {
				s.scores[p.Seq] += weight
			}
		}
	}
	for seq, spoke := range s.having(speakers...) {
		if s.scores[seq] > 0 {
			s.scores[seq] += exchangeShare * about[s.exchange[seq]]
		}
		if spoke {
			s.scores[seq] = s.scores[seq]*speakerBoost + speakerScore
		}
	}
}

// share is how much of a word in one entry counts for another that is within reach.
func (s *sheet) share(from, to int) float32 {
	switch {
	case to == from:
		return 1
	case to == from+1 && s.asks[from]:
		return answerShare
	}
	return nearShare
}

// best returns the highest scores. Of equal ones in a partition, the later entry comes first.
func best(sheets []*sheet, most int) (hits []hit) {
	var floor float32
	trim := func() {
		slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
		if len(hits) > most {
			hits, floor = hits[:most], hits[most-1].score
		}
	}
	for _, s := range sheets {
		for seq, score := range slices.Backward(s.scores) {
			if score > floor && !s.barred[seq] {
				if hits = append(hits, hit{s.Partition, seq, score}); len(hits) > 2*most {
					trim()
				}
			}
		}
	}
	trim()
	return hits
}

// fetch returns the entries of those hits that pass a filter, in order.
func fetch(tx *storage.Tx, hits []hit, filter storage.MemoryFilter) (found []storage.Memory, err error) {
	seqs, rank := map[storage.Partition][]int{}, map[hit]int{}
	for i, h := range hits {
		seqs[h.partition], rank[hit{h.partition, h.seq, 0}] = append(seqs[h.partition], h.seq), i
	}
	for p := range seqs {
		filter.Seqs = seqs[p]
		tx.QueueMemories(p, filter, &found)
	}
	err = tx.Flush()
	slices.SortFunc(found, func(a, b storage.Memory) int {
		return rank[hit{a.Partition, a.Seq, 0}] - rank[hit{b.Partition, b.Seq, 0}]
	})
	return found, err
}
