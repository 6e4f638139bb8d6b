package markup

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Goldmark is quadratic in the depth of nesting, in a paragraph's markers and in a table's missing
// cells. The wrappers in this file decline past a bound, which leaves the markup as text.
const (
	maxDepth = 16
	// Each inline marker may cause a scan of its paragraph. An input may have this many bytes scanned.
	baseWork, workPerByte = 1 << 27, 32
)

// grammar is GFM without raw HTML and link definitions, which would hide text: both stay as written.
var grammar = parser.NewParser(
	parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(shallow{parser.NewListParser()}, 300),
		util.Prioritized(numbered{parser.NewListItemParser()}, 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(shallow{parser.NewBlockquoteParser()}, 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	),
	parser.WithInlineParsers(
		util.Prioritized(extension.NewTaskCheckBoxParser(), 0),
		util.Prioritized(metered{parser.NewCodeSpanParser()}, 100),
		util.Prioritized(metered{parser.NewLinkParser()}, 200),
		util.Prioritized(metered{parser.NewAutoLinkParser()}, 300),
		util.Prioritized(metered{parser.NewEmphasisParser()}, 500),
		util.Prioritized(metered{doubled{extension.NewStrikethroughParser()}}, 500),
	),
	parser.WithParagraphTransformers(util.Prioritized(dense{extension.NewTableParagraphTransformer()}, 200)),
)

// workKey holds the work that is left, as an *int.
var workKey = parser.NewContextKey()

func syntaxTree(source []byte) ast.Node {
	pc := parser.NewContext()
	pc.Set(workKey, new(baseWork+workPerByte*len(source)))
	return grammar.Parse(text.NewReader(source), parser.WithContext(pc))
}

// extent is the number of source bytes that a block spans.
func extent(block ast.Node) int {
	lines := block.Lines()
	if lines.Len() == 0 {
		return 0
	}
	return lines.At(lines.Len()-1).Stop - lines.At(0).Start
}

// shallow opens no container past maxDepth.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		if n.Kind() == ast.KindListItem || n.Kind() == ast.KindBlockquote {
			depth++
		}
	}
	if depth >= maxDepth && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// numbered keeps the digits that a list item was written with, in its numberAttribute.
type numbered struct{ parser.BlockParser }

const numberAttribute = "number"

func (p numbered) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	item, state := p.BlockParser.Open(parent, reader, pc)
	if item != nil {
		line = util.TrimLeftSpace(line)
		item.SetAttributeString(numberAttribute, string(line[:len(line)-len(bytes.TrimLeft(line, "0123456789"))]))
	}
	return item, state
}

// metered parses markers while there is work left.
type metered struct{ parser.InlineParser }

func (p metered) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	work, cost := pc.Get(workKey).(*int), extent(parent)
	if cost > *work {
		return nil
	}
	*work -= cost
	return p.InlineParser.Parse(parent, block, pc)
}

func (p metered) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// doubled strikes through only with two tildes, since one means "about", a range or a home directory.
type doubled struct{ parser.InlineParser }

func (p doubled) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	if line, _ := block.PeekLine(); !bytes.HasPrefix(line, []byte("~~")) {
		return nil
	}
	return p.InlineParser.Parse(parent, block, pc)
}

// dense makes no table that could have more cells than its source has bytes.
type dense struct{ parser.ParagraphTransformer }

func (p dense) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	lines, columns := paragraph.Lines(), 0
	for i := range lines.Len() {
		line := lines.At(i)
		columns = max(columns, bytes.Count(line.Value(reader.Source()), []byte("|")))
	}
	if columns > 0 && columns*lines.Len() <= extent(paragraph) {
		p.ParagraphTransformer.Transform(paragraph, reader, pc)
	}
}
