package policy

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest returns the known word that is spelt most like word, or "" if none is close.
// Case is ignored, and of equally close words the first in the alphabet wins.
func Suggest(word string, known []string) string {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	best, least := "", min(length-1, max(2, length/4))
	for _, candidate := range known {
		if length-utf8.RuneCountInString(candidate) > least {
			continue
		}
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if distance < least || distance == least && (best == "" || candidate < best) {
			best, least = candidate, distance
		}
	}
	return best
}

// didYouMean ends a message with a suggestion, if there is one.
func didYouMean(word string, known []string) string {
	if suggestion := Suggest(word, known); suggestion != "" {
		return fmt.Sprintf("; did you mean %q?", suggestion)
	}
	return ""
}
