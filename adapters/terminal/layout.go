package terminal

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"deputy/core/chat"
)

// margin starts the first line of a row, and each line that it wraps onto. Every printed line has
// one, so no text can start where a card or the prompt does.
type margin struct{ first, wrapped string }

type row struct {
	margin margin
	text   string
}

var (
	botPrefix  = margin{"bot: ", "bot: "}
	filePrefix = margin{"file: ", "file… "}
	notePrefix = margin{"note: ", "note: "}
	editPrefix = margin{"── ", "   "}
	boxTop     = margin{"╭─ ", "│    "}
	boxField   = margin{"│ ", "│    "}
	boxDetails = margin{"│ ┃ ", "│ ┋ "}
	boxBottom  = margin{"╰─ ", "   "}
)

var spacing = strings.NewReplacer("\t", "    ", "\r\n", "\n")

func prose(margin margin, text string) []row {
	return rowsOf(margin, spacing.Replace(strings.TrimSuffix(text, "\n")))
}

func rowsOf(margin margin, text string) (rows []row) {
	for line := range strings.SplitSeq(text, "\n") {
		rows = append(rows, row{margin, line})
	}
	return rows
}

// cardBody leaves the mentions out: there is nobody else to call.
func cardBody(card chat.Card) []row {
	rows := []row{{boxTop, card.Title}}
	if card.Details != "" {
		rows = append(rows, rowsOf(boxDetails, card.Details)...)
	}
	for _, field := range card.Fields {
		rows = append(rows, row{boxField, field.Label + ": " + field.Value})
	}
	return rows
}

func outcome(status string, offers []string) string {
	if len(offers) == 0 {
		return status
	}
	return strings.TrimSpace(status + "  " + strings.Join(offers, "  ") + "  (type a number)")
}

// layout wraps rows itself, since the terminal's own wrapping would start a line with no margin.
func layout(rows []row, width int) string {
	var out strings.Builder
	for _, row := range rows {
		for margin, rest := row.margin.first, visible(row.text); ; margin = row.margin.wrapped {
			end := fit(rest, width-utf8.RuneCountInString(margin))
			out.WriteString(margin + rest[:end] + "\n")
			if rest = rest[end:]; rest == "" {
				break
			}
		}
	}
	return out.String()
}

// fit returns how many bytes of text go on one line: up to a space if there is one, and never none.
// Any character that might be wide counts as wide.
func fit(text string, columns int) int {
	afterSpace := 0
	for i, r := range text {
		if columns--; r >= 0x1100 {
			columns--
		}
		if columns < 0 && i > 0 {
			return cmp.Or(afterSpace, i)
		}
		if r == ' ' {
			afterSpace = i + 1
		}
	}
	return len(text)
}

// visible writes as Go escapes all that a terminal would act on or hide: control characters,
// changes of direction and bytes that are not UTF-8. The joiners of emoji and of Persian stay.
func visible(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; r != utf8.RuneError && unicode.In(r, shownAsIs...) {
			out.WriteString(char)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

var shownAsIs = append([]*unicode.RangeTable{unicode.Join_Control}, unicode.GraphicRanges...)
