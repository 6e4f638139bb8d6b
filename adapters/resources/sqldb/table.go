package sqldb

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"deputy/core/tool"
)

// form is how a column's values, which arrive as the server's text, are put in JSON.
type form int

const (
	text form = iota
	number
	boolean
	binary
)

// table collects a statement's result within the limits.
type table struct {
	Columns  []string          `json:"columns,omitempty"`
	Note     string            `json:"note,omitempty"`
	Affected *int64            `json:"rows_affected,omitempty"`
	Rows     []json.RawMessage `json:"rows,omitzero"`

	forms          []form
	maxRows, bytes int
	// drain lets the statement finish after the table is full, as a change must.
	drain bool
}

func (t *table) column(name string, f form) {
	t.Columns, t.forms, t.Rows = append(t.Columns, name), append(t.forms, f), []json.RawMessage{}
}

// add takes a row, in which nil is NULL, and reports whether to read on. Rows are kept whole or not at all.
func (t *table) add(values [][]byte) bool {
	if t.Note != "" {
		return t.drain
	}
	if len(t.Rows) == t.maxRows {
		t.Note = fmt.Sprintf("There are more rows than these %d.", t.maxRows)
		return t.drain
	}
	cells := make([]any, len(values))
	for i, value := range values {
		cells[i] = t.forms[i].cell(value)
	}
	row := tool.Encode(cells)
	if t.bytes += len(row) + 1; t.bytes > tool.MaxResultBytes {
		t.Note = "Further rows are left out, since the result would pass 4 MB."
		return t.drain
	}
	t.Rows = append(t.Rows, row)
	return true
}

func (f form) cell(value []byte) any {
	switch {
	case value == nil:
		return nil
	case f == number && json.Valid(value): // NaN and Infinity stay text.
		return json.RawMessage(value)
	case f == boolean:
		return string(value) == "t"
	case f == binary || !utf8.Valid(value) || slices.Contains(value, 0):
		return `\x` + hex.EncodeToString(value) // As Postgres writes bytea.
	}
	return string(value)
}
