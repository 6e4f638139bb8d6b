package memory

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// A term longer than this is noise, such as an encoded blob, and would not fit an index.
const maxTermBytes = 100

// Terms returns the distinct words that a text is found by: folded, without accents and stemmed.
// Scripts written without spaces give their pairs of characters.
func Terms(text string) []string {
	var terms []string
	var word []rune
	flush := func() {
		switch {
		case len(word) == 0:
		case unspaced(word[0]):
			for i := range max(len(word)-1, 1) {
				terms = append(terms, string(word[i:min(i+2, len(word))]))
			}
		case len(string(word)) <= maxTermBytes && !english.IsStopWord(string(word)):
			terms = append(terms, english.Stem(string(word), false))
		}
		word = word[:0]
	}
	for _, r := range norm.NFKD.String(strings.ToLower(text)) {
		switch {
		case unicode.Is(unicode.Mn, r):
		case unicode.In(r, unicode.L, unicode.N, unicode.Mc):
			if len(word) > 0 && unspaced(r) != unspaced(word[0]) {
				flush()
			}
			word = append(word, r)
		default:
			flush()
		}
	}
	flush()
	slices.Sort(terms)
	return slices.Compact(terms)
}

func unspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
}
