package markup

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// maxDestination is the longest address that hides behind a label: with it, a character of the label
// still fits in any message. A longer one follows its label.
const maxDestination = 700

func (b *builder) inlines(parent ast.Node, s style) {
	// Goldmark cuts text at every marker, and unescape needs whole words.
	var raw []byte
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if text, ok := n.(*ast.Text); ok {
			raw = append(raw, text.Value(b.source)...)
			if text.HardLineBreak() && b.source[text.Segment.Stop] == '\\' {
				raw = append(raw, '\\')
			}
			if text.SoftLineBreak() || text.HardLineBreak() {
				raw = append(raw, '\n')
			}
			continue
		}
		b.write(unescape(string(raw)), s)
		raw = raw[:0]
		b.inline(n, s)
	}
	b.write(unescape(string(raw)), s)
}

func (b *builder) inline(n ast.Node, s style) {
	switch n := n.(type) {
	case *ast.Emphasis:
		b.emphasis(n, s)
	case *gfm.Strikethrough:
		b.inlines(n, s.with(strike))
	case *ast.CodeSpan:
		b.codeSpan(n, s)
	case *ast.Link:
		b.link(n, string(n.Destination), string(n.Title), s)
	case *ast.Image:
		b.link(n, string(n.Destination), string(n.Title), s)
	case *ast.AutoLink:
		label := string(n.Label(b.source))
		if !isWeb(label) {
			label = "<" + label + ">"
		}
		b.write(label, s)
	case *gfm.TaskCheckBox:
		box := "☐ "
		if n.IsChecked {
			box = "☑ "
		}
		b.write(box, s)
	}
}

func (b *builder) emphasis(n *ast.Emphasis, s style) {
	switch {
	case b.isNotation(n):
		marker := strings.Repeat(string(b.source[n.Pos()]), n.Level)
		b.write(marker, s)
		b.inlines(n, s)
		b.write(marker, s)
	case n.Level == 1:
		b.inlines(n, s.with(italic))
	default:
		b.inlines(n, s.with(bold))
	}
}

var afterIdentifier = regexp.MustCompile(`^(\(|\.\w)`)

// isNotation reports whether what Markdown takes for emphasis is arithmetic, a pattern or a name:
// 2*3*4, src/*/lib/*, __init__.py.
func (b *builder) isNotation(n *ast.Emphasis) bool {
	at, before := n.Pos(), byte(' ')
	if at > 0 {
		before = b.source[at-1]
	}
	inPath := strings.IndexByte(`/\.=`, before) >= 0
	if b.source[at] == '_' {
		next, ok := n.NextSibling().(*ast.Text)
		return inPath || ok && afterIdentifier.Match(next.Value(b.source))
	}
	return inPath && n.Level == 1 || (isASCIIWord(before) || before == ')') && b.source[at+n.Level] < utf8.RuneSelf
}

func (b *builder) codeSpan(n *ast.CodeSpan, s style) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		text := strings.ReplaceAll(string(child.(*ast.Text).Value(b.source)), "\n", " ")
		if b.inCell {
			text = strings.ReplaceAll(text, `\|`, "|")
		}
		b.write(text, s.with(code))
	}
}

// link shows the destination after the label where it cannot be a link, or the label poses as an address.
func (b *builder) link(n ast.Node, destination, title string, s style) {
	destination = unescape(destination)
	href := encodeAddress(destination)
	from := len(b.text)
	if b.owed > 0 || from == 0 || b.text[from-1] == '\n' {
		b.startLine()
		from = len(b.text)
	}
	b.inlines(n, s)
	label := string(b.text[from:])
	switch {
	case label == destination || destination == "":
	case strings.TrimFunc(label, isBlank) == "":
		b.write(destination, s)
	case len(href) > maxDestination || !isWeb(href) && !hasScheme(href, "mailto:") ||
		strings.Contains(label, "://") || strings.Contains(label, "\n") || hasLink(b.styles[from:]):
		b.write(" ("+destination+")", s)
	default:
		linked := style{link | b.quoted, b.addRef(href)}
		for i := from; i < len(b.styles); i++ {
			b.styles[i] = linked
		}
	}
	if title != "" {
		b.write(` "`+unescape(title)+`"`, s)
	}
}

func hasLink(styles []style) bool {
	return slices.ContainsFunc(styles, func(s style) bool { return s.has(link) })
}

func hasScheme(address, scheme string) bool {
	return len(address) > len(scheme) && strings.EqualFold(address[:len(scheme)], scheme)
}

func isWeb(address string) bool {
	if !hasScheme(address, "http://") && !hasScheme(address, "https://") {
		return false
	}
	parsed, err := url.Parse(address)
	return err == nil && parsed.Hostname() != ""
}

// encodeAddress percent-encodes what would end a link in some dialect.
func encodeAddress(address string) string {
	var out strings.Builder
	for _, r := range address {
		if !isBlank(r) && !strings.ContainsRune("<>|`\"\\", r) {
			out.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]\n]|&#?\w{1,32};`)

// unescape resolves backslash escapes and entities, except in Windows paths.
func unescape(raw string) string {
	if !strings.ContainsAny(raw, `\&`) {
		return raw
	}
	var out strings.Builder
	for raw != "" {
		end := strings.IndexAny(raw, " \n") + 1
		if end == 0 {
			end = len(raw)
		}
		word := raw[:end]
		if raw = raw[end:]; strings.ContainsAny(word, `\&`) && !isPath(word) {
			word = escapeOrEntity.ReplaceAllStringFunc(word, resolve)
		}
		out.WriteString(word)
	}
	return out.String()
}

func resolve(escape string) string {
	if escape[0] == '\\' {
		return escape[1:]
	}
	if escape[1] == '#' {
		return printable(string(util.ResolveNumericReferences([]byte(escape))))
	}
	return string(util.ResolveEntityNames([]byte(escape)))
}

// isPath reports whether a word has a lone backslash before a letter or a digit. Escaped text never has,
// so the word's other backslashes are not escapes either, as in C:\Users\kim\.ssh.
func isPath(word string) bool {
	escaped := false
	for _, r := range word {
		if escaped && isWord(r) {
			return true
		}
		escaped = r == '\\' && !escaped
	}
	return false
}
