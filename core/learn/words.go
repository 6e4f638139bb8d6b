package learn

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"deputy/memory"
	"deputy/storage"
)

var (
	smallTalk = memory.Terms(`hi hello hey yo thanks thank thx ty ok okay k yes yeah yep nope sure please cool nice great good fine awesome perfect
		morning afternoon evening night bye goodbye cheers lol haha got see later much lot welcome sorry sounds today I'm it's that's what's you're
		你好 您好 谢谢你 好的 再见 早上好 晚安 收到 哈哈 嗯嗯 明白了 ありがとう こんにちは`)
	// framing is what turns "I take my tea black" into a fact about someone, and needs no support.
	framing = memory.Terms(`user person team prefers likes wants says said uses named called one's 用户 的 是`)

	negation  = regexp.MustCompile(`(?i)\b(?:no|not|never|cannot|nor|without|avoids?|dislikes?|stopped)\b|n['’]t\b|[不没别]|ない|ません`)
	forgetIt  = regexp.MustCompile(`(?i)(?:^\W*|\b(?:please|you|and|now|just|actually),? )forget\b|\b(?:don['’]t|do not) (?:remember|keep|store|save)\b|忘掉|请忘记|别记|不要记`)
	sentences = regexp.MustCompile(`[.!?]+\s+|[\n。！？]+`)
	clauses   = regexp.MustCompile(`[.!?,;]+\s+|[\n。！？，；]+|\s(?:but|and)\s`)
)

// without returns the terms that are not among the others.
func without(terms []string, others ...[]string) []string {
	return slices.DeleteFunc(slices.Clone(terms), func(term string) bool {
		return slices.ContainsFunc(others, func(other []string) bool { return slices.Contains(other, term) })
	})
}

func sameTerms(a, b []string) bool { return len(a) > 0 && len(a) == len(b) && len(without(a, b)) == 0 }

// mayHoldFact is false for a stranger's words, a single word and small talk, none of which is worth a call.
func mayHoldFact(u storage.Unread) bool {
	several := len(strings.Fields(u.Text)) > 1 || utf8.RuneCountInString(u.Text) > 2 && utf8.RuneCountInString(u.Text)*2 < len(u.Text)
	return several && (u.Outside == "" || u.Answer != nil) && len(without(memory.Terms(u.Text), smallTalk)) > 0
}

// claimOf returns the terms of a text that need support: all but its framing and the names of its speakers.
func claimOf(text string, speakers ...string) []string {
	return without(memory.Terms(text), framing, memory.Terms(strings.Join(speakers, " ")))
}

// closest returns the part of the passages that holds most of a claim, the latest if several do.
func closest(claim []string, passages []passage, parts *regexp.Regexp) (best string, in passage) {
	fewest := len(claim)
	for _, p := range passages {
		for _, part := range parts.Split(p.Text, -1) {
			if missing := len(without(claim, memory.Terms(part))); missing <= fewest {
				best, in, fewest = part, p, missing
			}
		}
	}
	return best, in
}

func termsIn(passages []passage) (terms []string) {
	for _, p := range passages {
		terms = append(terms, memory.Terms(p.Text)...)
	}
	return terms
}

// supports reports whether passages say what a text does: they hold two thirds of its claim,
// every number and address in it, and do not differ from it by a negation.
func supports(passages []passage, text string, claim []string) bool {
	missing := without(claim, termsIn(passages))
	exact := func(term string) bool {
		return strings.ContainsFunc(term, unicode.IsDigit) || strings.ContainsAny(term, ".@_")
	}
	if len(claim) == 0 || 3*len(missing) > len(claim) || slices.ContainsFunc(missing, exact) {
		return false
	}
	if negation.MatchString(text) {
		sentence, _ := closest(claim, passages, sentences)
		return negation.MatchString(sentence)
	}
	clause, _ := closest(claim, passages, clauses)
	return !negation.MatchString(clause)
}

// restsOnOwn reports whether a text rests on a person's own words alone: they support it, and it has no other word
// from outside content, whatever it cites. tainting are the outside passages that it has such a word from.
func restsOnOwn(text string, claim []string, own, outside []passage) (alone bool, tainting []passage) {
	strays := without(claim, termsIn(own))
	tainting = those(outside, func(c passage) bool { return len(without(strays, memory.Terms(c.Text))) < len(strays) })
	return len(tainting) == 0 && supports(own, text, claim), tainting
}
