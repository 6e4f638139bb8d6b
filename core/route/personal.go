package route

import (
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind string

const (
	email kind = "email"
	phone kind = "phone"
	card  kind = "card"
)

// finding is a piece of personal data. It holds nothing that JSON would escape.
type finding struct {
	kind       kind
	start, end int
	// quoted is whether it lies in a string, if the text is JSON.
	quoted bool
}

// personalData finds values that start a word, and so are not part of a longer id. It steps over
// JSON's escapes, since the n of \n does not belong to the address after it.
func personalData(text string) iter.Seq[finding] {
	return func(yield func(finding) bool) {
		quoted := false
		for at := 0; at < len(text); {
			r, step := utf8.DecodeRuneInString(text[at:])
			switch {
			case r == '"':
				quoted = !quoted
			case r == '\\':
				step, quoted = escapeAt(text[at:], quoted)
			case isWord(r) || r == '+' || r == '(':
				of, length := valueAt(text, at)
				if of != "" && !yield(finding{of, at, at + length, quoted}) {
					return
				}
				step = max(step, length)
			}
			at += step
		}
	}
}

// escapeAt measures a run of backslashes with what it escapes, at any depth of JSON within JSON.
func escapeAt(text string, quoted bool) (length int, stillQuoted bool) {
	rest := strings.TrimLeft(text, `\`)
	length = len(text) - len(rest)
	switch {
	case rest == "":
	case rest[0] == '"':
		return length + 1, quoted != (length%2 == 0)
	case strings.IndexByte("bfnrt", rest[0]) >= 0:
		length++
	case rest[0] == 'u' && len(rest) >= 5 && strings.Trim(rest[1:5], "0123456789abcdefABCDEF") == "":
		length += 5
	}
	return length, quoted
}

// valueAt returns the value that starts at the offset, or no kind and the length of the word there.
func valueAt(text string, at int) (kind, int) {
	rest := text[at:]
	word := span(rest, "._%+-")
	if after, ok := strings.CutPrefix(rest[word:], "@"); ok && word > 0 {
		if domain := domainAt(after); domain > 0 {
			return email, word + 1 + domain
		}
	}
	if of, length := numberAt(text[:at], rest); of != "" {
		return of, length
	}
	return "", word
}

// domainAt measures the longest domain with a dot and an alphabetic end, or returns 0.
func domainAt(text string) int {
	domain := text[:span(text, ".-")]
	for {
		dot := strings.LastIndexByte(domain, '.')
		if dot <= 0 {
			return 0
		}
		top := domain[dot+1:]
		if letters := len(top) - len(strings.TrimLeftFunc(top, unicode.IsLetter)); letters >= 2 {
			return dot + 1 + letters
		}
		domain = domain[:dot]
	}
}

// span measures the leading run of word characters and marks.
func span(text, marks string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return isWord(r) || strings.ContainsRune(marks, r) }))
}

// isWord covers Latin, Greek and Cyrillic. Scripts without spaces must not join the value they touch.
func isWord(r rune) bool { return r < 0x530 && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

const (
	// maxNumber bounds the bytes looked at for one number, and maxCue those before it.
	maxNumber = 28
	maxCue    = 24
	// The digits in a phone number.
	minPhone, maxPhone = 7, 15
)

var (
	// Only the issuers' prefixes and lengths: one id in ten passes Luhn's check too.
	cardDigits = regexp.MustCompile(`^(?:(?:[46]\d|5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{17})$`)
	cardShape  = regexp.MustCompile(`^\d{4}(?:\d+|(?:[ -]\d{4,6})+(?:[ -]\d{3})?)$`)
	phoneShape = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`\+[1-9][\d ().-]{7,}`,                            // international
		`(?:1[ -])?\(\d{2,5}\) ?\d{3,5}[ -]?\d{3,4}`,      // area code in brackets
		`(?:1[.-])?[2-9]\d\d(?:-\d{3}-|\.\d{3}\.)\d{4}`,   // North America
		`1[3-9]\d[ -]\d{4}[ -]\d{4}`,                      // China, mobile
		`0[1-9]\d{0,3}[ -](?:\d{3,4}[ -]\d{3,4}|\d{6,8})`, // trunk prefix
		`0[1-9](?:[ .]\d\d){4}`,                           // France
	}, "|") + `)$`)
	// After such a word, any number of a phone's length is one.
	phoneCue = regexp.MustCompile(`(?i)(?:phone|\btel|mobile|\bcell|\bfax|whatsapp|\bcall (?:me|us)|电话|手机)(?:[ _]?(?:number|no|is|at|on)|号码?|[是为：])*$`)
	// Dates, IP addresses and decimals, which can follow a cue or the + of a diff.
	notPhone = regexp.MustCompile(`^\+?(?:\d{4}[.-]\d\d[.-]\d\d(?: |$)|\d\d?[.-]\d\d?[.-]\d{4}(?: |$)|\d{1,3}(?:\.\d{1,3}){3}(?: |$)|\d+\.\d+(?: |$))`)
)

// numberAt returns the longest card or phone number that text starts with.
func numberAt(before, text string) (kind, int) {
	if !isDigit(text[0]) && text[0] != '+' && text[0] != '(' || continues(before) {
		return "", 0
	}
	end := 1
	for end < min(len(text), maxNumber) && (isDigit(text[end]) || strings.IndexByte(" ().-", text[end]) >= 0) {
		end++
	}
	cued := end >= minPhone && endsInCue(before)
	for ; end >= minPhone; end-- {
		if isDigit(text[end-1]) && endsNumber(text[end:]) {
			if of := classify(text[:end], cued); of != "" {
				return of, end
			}
		}
	}
	return "", 0
}

// continues reports whether a number after this text is negative, or the end of a time.
func continues(before string) bool {
	n := len(before)
	return n > 0 && before[n-1] == '-' || n > 1 && before[n-1] == ':' && isDigit(before[n-2])
}

func endsInCue(before string) bool {
	before = strings.TrimRight(before[max(0, len(before)-maxCue):], `\"':=. `)
	return before != "" && !isDigit(before[len(before)-1]) && phoneCue.MatchString(before)
}

func endsNumber(after string) bool {
	if after != "" && strings.IndexByte("._-", after[0]) >= 0 {
		after = after[1:]
	}
	r, _ := utf8.DecodeRuneInString(after)
	return !isWord(r)
}

func classify(number string, cued bool) kind {
	digits := make([]byte, 0, maxNumber)
	for i := range len(number) {
		if isDigit(number[i]) {
			digits = append(digits, number[i])
		}
	}
	switch {
	case len(digits) >= 14 && luhn(digits) && cardDigits.Match(digits) && cardShape.MatchString(number):
		return card
	case len(digits) < minPhone || len(digits) > maxPhone:
		return ""
	case (cued || phoneShape.MatchString(number)) && !notPhone.MatchString(number):
		return phone
	}
	return ""
}

func luhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		n := int(digit - '0')
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}
