package markup

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// face is a set of ways to draw text.
type face uint8

const (
	bold face = 1 << iota
	italic
	strike
	code    // inline code
	pre     // a code block
	link    // the label of a link
	address // a web address that is its own label
	quote   // combines with any face but pre

	emphasis = bold | italic | strike
	// verbatim faces exclude each other and emphasis, since not every platform can nest them.
	verbatim = code | pre | link | address
)

type style struct {
	face face
	// ref indexes styled.refs, for a link or a code block.
	ref int32
}

func (s style) has(f face) bool { return s.face&f != 0 }

// with adds a face, unless the style is already verbatim.
func (s style) with(f face) style {
	if s.has(verbatim) {
		return s
	}
	if f&verbatim != 0 {
		s.face &^= emphasis
	}
	s.face |= f
	return s
}

// styled is text as a reader should see it. Only a code block has one style across a line break.
type styled struct {
	text string
	// styles has an entry for each byte of text.
	styles []style
	// refs holds link destinations and the languages of code blocks.
	refs []string
}

func (t styled) slice(from, to int) styled {
	return styled{t.text[from:to], t.styles[from:to], t.refs}
}

// ref returns the destination or the language of a run.
func (t styled) ref() string { return t.refs[t.styles[0].ref] }

// isBlank reports whether a character leaves no mark. Platforms refuse a message of nothing else.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII &&
		(r == '\u2800' || unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point))
}

func isWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isASCIIWord(c byte) bool { return c < utf8.RuneSelf && isWord(rune(c)) }

func isPunct(r rune) bool { return '!' <= r && r <= '~' && !isWord(r) }

// trim drops blank lines at the start and space at the end. It keeps the first line's indentation,
// unless that would fill much of a message.
func (t styled) trim() styled {
	first := strings.IndexFunc(t.text, func(r rune) bool { return !isBlank(r) })
	if first < 0 {
		return styled{}
	}
	if line := strings.LastIndexByte(t.text[:first], '\n') + 1; first-line <= maxSentence {
		first = line
	}
	return t.slice(first, len(strings.TrimRightFunc(t.text, unicode.IsSpace)))
}

// runs yields the longest stretches of one style, with their offsets. A line break outside a code block
// is a run of its own.
func (t styled) runs() iter.Seq2[int, styled] {
	return func(yield func(int, styled) bool) {
		for from, to := 0, 1; from < len(t.text); from, to = to, to+1 {
			s := t.styles[from]
			for to < len(t.text) && t.styles[to] == s && (s.has(pre) || t.text[from] != '\n' && t.text[to] != '\n') {
				to++
			}
			if !yield(from, t.slice(from, to)) {
				return
			}
		}
	}
}

// opensQuotedLine reports whether a line of a quotation starts at this offset.
func (t styled) opensQuotedLine(at int) bool {
	return t.styles[at].has(quote) && (at == 0 || t.text[at-1] == '\n')
}

// paint adds a face to a stretch.
func (t styled) paint(from, to int, f face) {
	for i := from; i < to; i++ {
		t.styles[i] = t.styles[i].with(f)
	}
}

// anyAddress has a web scheme as its group, which may follow a word with no space.
var anyAddress = regexp.MustCompile("(?i:[a-z]*?(https?)|[a-z]+)://[^\\s\\pZ\\pC<>|`\"\\\\\u3000-\u303f\uff00-\uffef]+")

// withAddresses returns a copy that may be painted, in which web addresses are links. Those of other
// schemes, which a platform might link by itself, are code.
func (t styled) withAddresses() styled {
	found := styled{t.text, slices.Clone(t.styles), t.refs}
	for at, run := range t.runs() {
		if run.styles[0].has(verbatim) || !strings.Contains(run.text, "://") {
			continue
		}
		for _, match := range anyAddress.FindAllStringSubmatchIndex(run.text, -1) {
			from := max(match[0], match[2])
			url, f := trimAddress(run.text[from:match[1]]), code
			if isWeb(url) {
				f = address
			}
			found.paint(at+from, at+from+len(url), f)
		}
	}
	return found
}

// trimAddress drops the punctuation of the sentence around an address.
func trimAddress(url string) string {
	surplus := strings.Count(url, ")") - strings.Count(url, "(")
	return strings.TrimRightFunc(url, func(r rune) bool {
		if r == ')' {
			surplus--
			return surplus >= 0
		}
		return strings.ContainsRune(".,:;!?']*", r)
	})
}

// plain writes the text with no formatting, and links with their destinations.
func (t styled) plain() string {
	var out strings.Builder
	out.Grow(len(t.text))
	for at, run := range t.runs() {
		if t.opensQuotedLine(at) {
			out.WriteString("> ")
		}
		out.WriteString(run.text)
		if run.styles[0].has(link) && run.ref() != "mailto:"+run.text {
			out.WriteString(" (" + run.ref() + ")")
		}
	}
	return out.String()
}
