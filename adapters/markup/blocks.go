package markup

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// builder lays a syntax tree out as styled text.
type builder struct {
	source []byte
	text   []byte
	styles []style
	refs   []string

	// owed is the number of line breaks to write before any more text.
	owed int
	// indent starts each line, but for the first of a list item, which starts with bullets.
	indent, bullets string
	// quoted is the quote face inside a quotation.
	quoted face
	lists  int
	inCell bool
}

func parse(markdown string) styled {
	markdown = printable(lineEnds.Replace(markdown))
	b := builder{source: []byte(markdown), text: make([]byte, 0, len(markdown)), styles: make([]style, 0, len(markdown))}
	b.blocks(syntaxTree(b.source), 2)
	if b.styled().trim().text == "" { // The answer is only markers, such as "#".
		b.write(markdown, style{})
	}
	return b.styled()
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\v", "\n", "\f", "\n")

// printable replaces invalid UTF-8, and control characters, which a terminal would obey.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

func (b *builder) styled() styled { return styled{string(b.text), b.styles, b.refs} }

func (b *builder) append(text string, s style) {
	b.text = append(b.text, text...)
	for range len(text) {
		b.styles = append(b.styles, s)
	}
}

func (b *builder) addRef(ref string) int32 {
	b.refs = append(b.refs, ref)
	return int32(len(b.refs) - 1)
}

// gap has the next text start after at least this many line breaks, unless a bullet is waiting for it.
func (b *builder) gap(breaks int) {
	if b.bullets == "" {
		b.owed = max(b.owed, breaks)
	}
}

// settle writes the line breaks that are owed.
func (b *builder) settle(f face) {
	if len(b.text) > 0 && b.text[len(b.text)-1] != '\n' {
		f &= b.styles[len(b.styles)-1].face
		b.append(strings.Repeat("\n", b.owed), style{face: f})
	}
	b.owed = 0
}

// write adds text outside a code block.
func (b *builder) write(text string, s style) {
	s.face |= b.quoted
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		if line != "" {
			b.startLine()
			b.append(line, s)
		}
		if ended {
			b.owed++
		}
	}
}

func (b *builder) startLine() {
	if b.owed == 0 && len(b.text) > 0 && b.text[len(b.text)-1] != '\n' {
		return
	}
	b.settle(b.quoted)
	if b.bullets == "" {
		b.bullets = b.indent
	}
	b.append(b.bullets, style{face: b.quoted})
	b.bullets = ""
}

// flushBullets writes a bullet that no text will follow on its line.
func (b *builder) flushBullets() {
	if b.bullets != "" {
		b.startLine()
		b.gap(1)
	}
}

// blocks lays out the children of parent, with this many line breaks between them.
func (b *builder) blocks(parent ast.Node, breaks int) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n != parent.FirstChild() {
			b.gap(breaks)
		}
		switch n := n.(type) {
		case *ast.Heading:
			b.inlines(n, style{face: bold})
		case *ast.ThematicBreak:
			b.write("──────────", style{})
		case *ast.Blockquote:
			b.quotation(n)
		case *ast.List:
			b.list(n)
		case *ast.CodeBlock:
			b.codeBlock("", string(n.Lines().Value(b.source)))
		case *ast.FencedCodeBlock:
			b.fencedBlock(n)
		case *gfm.Table:
			b.table(n)
		default:
			b.inlines(n, style{})
		}
	}
}

// quotation draws a bar for the inner ones, since platforms have one level of quotation.
func (b *builder) quotation(n *ast.Blockquote) {
	b.flushBullets()
	indent, quoted := b.indent, b.quoted
	if quoted != 0 {
		b.indent += "│ "
	} else {
		b.indent = ""
		b.settle(0) // Two quotations in a row stay apart.
	}
	b.quoted = quote
	b.blocks(n, 2)
	b.indent, b.quoted = indent, quoted
}

var bullets = []string{"• ", "◦ ", "▪ "}

func (b *builder) list(n *ast.List) {
	b.flushBullets()
	indent, breaks := b.indent, 2
	if n.IsTight {
		breaks = 1
	}
	bullet := bullets[b.lists%len(bullets)]
	b.lists++
	for item, i := n.FirstChild(), 0; item != nil; item, i = item.NextSibling(), i+1 {
		if i > 0 {
			b.gap(breaks)
		}
		if n.IsOrdered() {
			bullet = itemNumber(n, item, i) + string(n.Marker) + " "
		}
		b.bullets, b.indent = indent+bullet, indent+"    "
		b.blocks(item, breaks)
		b.flushBullets()
	}
	b.lists--
	b.indent = indent
}

// itemNumber is the number as written, but counts on where every item repeats the first one's 1.
func itemNumber(list *ast.List, item ast.Node, index int) string {
	written, _ := item.AttributeString(numberAttribute)
	if last, _ := list.LastChild().AttributeString(numberAttribute); list.Start == 1 && written == "1" && last == "1" {
		return strconv.Itoa(1 + index)
	}
	return written.(string)
}

var languageName = regexp.MustCompile(`^[\w+#.-]{0,20}$`)

// fencedBlock keeps whatever follows the opening fence as a line of code, unless it names a language.
func (b *builder) fencedBlock(n *ast.FencedCodeBlock) {
	info, body := "", string(n.Lines().Value(b.source))
	if n.Info != nil {
		info = string(n.Info.Value(b.source))
	}
	if !languageName.MatchString(info) || strings.TrimSpace(body) == "" {
		info, body = "", info+"\n"+body
	}
	b.codeBlock(info, body)
}

// codeBlock starts at the margin, even in a list or a quotation, so that the code can be copied.
func (b *builder) codeBlock(language, body string) {
	if body = strings.TrimRightFunc(strings.TrimLeft(body, "\n"), unicode.IsSpace); body == "" {
		return
	}
	b.flushBullets()
	b.settle(0)
	b.append(body, style{pre, b.addRef(language)})
	b.gap(1)
}
