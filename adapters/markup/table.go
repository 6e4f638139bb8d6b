package markup

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

const (
	// maxTableWidth is the widest grid, in columns of a fixed-width font. Wider ones wrap and cannot be read.
	maxTableWidth = 60
	// maxLabel is the longest heading, in bytes, that is repeated in every record.
	maxLabel  = 80
	columnGap = " | "
)

// table draws a grid in a code block, or a record for each row if that would be too wide.
func (b *builder) table(n *gfm.Table) {
	var rows [][]styled
	var widths []int
	for row := n.FirstChild(); row != nil; row = row.NextSibling() {
		cells := b.cells(row)
		for i, cell := range cells {
			if i == len(widths) {
				widths = append(widths, 1)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell.plain()))
		}
		rows = append(rows, cells)
	}
	total := -len(columnGap)
	for _, width := range widths {
		total += width + len(columnGap)
	}
	if total > maxTableWidth {
		b.records(rows)
		return
	}
	b.codeBlock("", grid(rows, widths, n.Alignments))
}

// cells includes those past the last heading, which Markdown drops.
func (b *builder) cells(row ast.Node) []styled {
	var cells []styled
	for n := row.FirstChild(); n != nil; n = n.NextSibling() {
		cell := builder{source: b.source, inCell: true}
		cell.inlines(n, style{})
		cells = append(cells, cell.styled())
	}
	if last := row.LastChild(); last != nil && last.Lines().Len() > 0 {
		rest, _, _ := bytes.Cut(b.source[last.Lines().At(0).Stop:], []byte("\n"))
		if surplus := strings.Trim(string(rest), " \t|"); surplus != "" {
			var cell builder
			cell.write(unescape(surplus), style{})
			cells = append(cells, cell.styled())
		}
	}
	return cells
}

func grid(rows [][]styled, widths []int, alignments []gfm.Alignment) string {
	var lines []string
	for _, row := range rows {
		texts := make([]string, len(row))
		for i, cell := range row {
			text := cell.plain()
			space, left := widths[i]-uniseg.StringWidth(text), 0
			if i < len(alignments) && alignments[i] == gfm.AlignRight {
				left = space
			} else if i < len(alignments) && alignments[i] == gfm.AlignCenter {
				left = space / 2
			}
			texts[i] = strings.Repeat(" ", left) + text + strings.Repeat(" ", space-left)
		}
		lines = append(lines, strings.TrimRight(strings.Join(texts, columnGap), " "))
	}
	rules := make([]string, len(widths))
	for i, width := range widths {
		rules[i] = strings.Repeat("-", width)
	}
	return strings.Join(slices.Insert(lines, 1, strings.Join(rules, "-+-")), "\n")
}

// records writes each cell on a line after its heading. Headings that are long, or that no row follows,
// are a record of their own.
func (b *builder) records(rows [][]styled) {
	var labels []string
	for _, heading := range rows[0] {
		labels = append(labels, heading.plain())
	}
	if len(rows) == 1 || slices.ContainsFunc(labels, func(label string) bool { return len(label) > maxLabel }) {
		labels = nil
	} else {
		rows = rows[1:]
	}
	for r, row := range rows {
		if r > 0 {
			b.gap(2)
		}
		for i, cell := range row {
			b.gap(1)
			if i < len(labels) && labels[i] != "" {
				b.write(labels[i]+":", style{face: bold})
				b.write(" ", style{})
			}
			for _, run := range cell.runs() {
				s := run.styles[0]
				if s.has(link) {
					s.ref = b.addRef(run.ref())
				}
				b.write(run.text, s)
			}
		}
	}
}
