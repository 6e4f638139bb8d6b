package memory

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A term longer than this is noise, such as an encoded blob, and would not fit an index.
const maxTermBytes = 100

var (
	identifier = regexp.MustCompile(`[a-z0-9]+(?:[-._@][a-z0-9]+)+`)
	// Unicode does not take these letters apart into a base and an accent.
	plainLetters = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe")
)

// Terms returns the distinct words that a text is found by: folded, without accents and stemmed.
// An identifier such as 10.0.1.5 counts whole as well as in parts. Scripts in which spaces
// do not set words apart give their pairs of characters, and Han and Hangul each character too.
func Terms(text string) []string { return distinct(analyse(text, true)) }

// analyse returns a text's terms, repeats included. Without singles it is for queries, where a longer word should not match on one of its characters.
func analyse(text string, singles bool) []string {
	text = fold(text)
	found := identifier.FindAllString(text, -1)
	var word []rune
	flush := func() {
		switch {
		case len(word) == 0:
		case unspaced(word[0]):
			for i, r := range word {
				if len(word) == 1 || singles && unicode.In(r, unicode.Han, unicode.Hangul) {
					found = append(found, string(r))
				}
				if i > 0 {
					found = append(found, string(word[i-1:i+1]))
				}
			}
		case len(word) <= maxTermBytes && !english.IsStopWord(string(word)):
			found = append(found, stem(string(word)))
		}
		word = word[:0]
	}
	for _, r := range text {
		if !unicode.In(r, unicode.L, unicode.N, unicode.Mc) {
			flush()
			continue
		}
		if len(word) > 0 && unspaced(r) != unspaced(word[0]) {
			flush()
		}
		word = append(word, r)
	}
	flush()
	return slices.DeleteFunc(found, func(term string) bool { return len(term) > maxTermBytes })
}

// fold removes differences of case, width and accent.
func fold(text string) string {
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text)))
	return plainLetters.Replace(norm.NFC.String(bare))
}

func unspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}
