package toolbox

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"deputy/core/tool"
	"deputy/memory"
)

const (
	// BM25's k1 and b. As in memory, a longer description mostly says more.
	saturation, lengthWeight = 1.2, 0.4
	// The heads of words find "financial" from "finance", and their pieces "forecast" in "weatherforecast".
	headLength, headWeight   = 4, 0.3
	pieceLength, pieceWeight = 3, 0.1
	fillerWeight             = 0.3
	// The best few matches lend their score to the tools that are described like them.
	lenders = 3
	// maxIndexed is how many bytes of a description are searched.
	maxIndexed = 2000
	// habitBoost favours a matching tool that the channel has used.
	habitBoost = 1.25
	// fused is how deep each ranking is read, and fusionDamping the k of reciprocal rank fusion.
	fused, fusionDamping = 30, 60
)

// filler is the words of asking for anything. They are rare in descriptions, which would make them count for much.
var filler = sync.OnceValue(func() []string {
	return memory.Terms(`please help assist need want like would could may might must also really let us hi hey thanks try able
		give get provide tell show know find look use make take go see way thing something anything one
		good best great new specific particular certain different various information details`)
})

var hump = regexp.MustCompile(`(\p{Ll}|\pN)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll})`)

// spaced splits a name into words.
func spaced(name string) string {
	return strings.NewReplacer("_", " ", ".", " ", "-", " ").Replace(hump.ReplaceAllString(name, "$1$3 $2$4"))
}

// text is what a tool is found by.
func text(t *tool.Tool) string {
	return spaced(t.Name) + ": " + tool.Fit(t.Spec.Description, maxIndexed)
}

func meaningful(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(filler(), word) })
}

func heads(words []string) (all []string) {
	for _, word := range words {
		letters := []rune(word)
		all = append(all, string(letters[:min(len(letters), headLength)]))
	}
	return all
}

func pieces(words []string) (all []string) {
	for _, word := range words {
		for letters := []rune(" " + word + " "); len(letters) >= pieceLength; letters = letters[1:] {
			all = append(all, string(letters[:pieceLength]))
		}
	}
	return all
}

type posting struct{ tool, count int32 }

// field is an inverted index of one kind of term.
type field struct {
	postings map[string][]posting
	lengths  []int
}

func (f *field) add(terms []string) {
	n := int32(len(f.lengths))
	if f.lengths = append(f.lengths, len(terms)); n == 0 {
		f.postings = map[string][]posting{}
	}
	for _, term := range terms {
		if list := f.postings[term]; len(list) > 0 && list[len(list)-1].tool == n {
			list[len(list)-1].count++
		} else {
			f.postings[term] = append(list, posting{n, 1})
		}
	}
}

// score adds BM25 scores as if only the tools in among existed, so that no others can be told from a ranking.
func (f *field) score(scores []float64, among []*tool.Tool, terms []string, weight float64) {
	var tools, length float64
	for n, t := range among {
		if t != nil {
			tools, length = tools+1, length+float64(f.lengths[n])
		}
	}
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms))) {
		holders := slices.DeleteFunc(slices.Clone(f.postings[term]), func(p posting) bool { return among[p.tool] == nil })
		rarity := math.Log(1 + (tools-float64(len(holders))+0.5)/(float64(len(holders))+0.5))
		for _, p := range holders {
			count, relative := float64(p.count), float64(f.lengths[p.tool])*tools/length
			scores[p.tool] += weight * rarity * count * (saturation + 1) / (count + saturation*(1-lengthWeight+lengthWeight*relative))
		}
	}
}

// Index ranks tools by their names and descriptions. It is read-only and safe for concurrent use.
type Index struct {
	numbers              map[string]int
	words, heads, pieces field
	// about holds each tool's meaningful words.
	about [][]string
}

// NewIndex indexes tools whose names differ.
func NewIndex(tools []*tool.Tool) *Index {
	x := &Index{numbers: map[string]int{}}
	for n, t := range tools {
		words := memory.Words(spaced(t.Name) + " " + text(t)) // A name counts twice.
		x.numbers[t.Name], x.about = n, append(x.about, meaningful(words))
		x.words.add(words)
		x.heads.add(heads(words))
		x.pieces.add(pieces(words))
	}
	return x
}

// lend is relevance feedback, which finds a tool that suits a request but has none of its words.
func (x *Index) lend(scores []float64, among []*tool.Tool) {
	own, likeness := slices.Clone(scores), make([]float64, len(scores))
	for _, lender := range top(own, lenders) {
		clear(likeness)
		x.words.score(likeness, among, x.about[lender], 1)
		for n, like := range likeness {
			if like > 0 {
				scores[n] += own[lender] * min(like/likeness[lender], 1)
			}
		}
	}
}

// Query is a search for tools.
type Query struct {
	Text string
	// Among is all that may be found.
	Among []*tool.Tool
	// Habits names the tools that the channel has used.
	Habits []string
	// Similarity, if set, says how near a tool is to the text in meaning.
	Similarity func(*tool.Tool) float32
}

// Search returns the best five matches, best first.
func (x *Index) Search(q Query) (best []*tool.Tool) {
	among, scores := make([]*tool.Tool, len(x.numbers)), make([]float64, len(x.numbers))
	for _, t := range q.Among {
		if n, known := x.numbers[t.Name]; known {
			among[n] = t
		}
	}
	words := memory.QueryWords(q.Text)
	x.words.score(scores, among, words, fillerWeight)
	words = meaningful(words)
	x.words.score(scores, among, words, 1-fillerWeight)
	x.heads.score(scores, among, heads(words), headWeight)
	x.pieces.score(scores, among, pieces(words), pieceWeight)
	x.lend(scores, among)
	for _, name := range q.Habits {
		if n, known := x.numbers[name]; known {
			scores[n] *= habitBoost
		}
	}
	if q.Similarity != nil {
		near := make([]float64, len(among))
		for n, t := range among {
			if t != nil {
				near[n] = float64(q.Similarity(t))
			}
		}
		scores = fuse(scores, near)
	}
	for _, n := range top(scores, foundTools) {
		best = append(best, among[n])
	}
	return best
}

func fuse(rankings ...[]float64) []float64 {
	sum := make([]float64, len(rankings[0]))
	for _, scores := range rankings {
		for rank, n := range top(scores, fused) {
			sum[n] += 1 / float64(fusionDamping+rank+1)
		}
	}
	return sum
}

// top returns the places of the highest positive scores.
func top(scores []float64, most int) (places []int) {
	for n, score := range scores {
		if score > 0 && (len(places) < most || score > scores[places[most-1]]) {
			places = append(places, n)
			slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
			places = places[:min(len(places), most)]
		}
	}
	return places
}
