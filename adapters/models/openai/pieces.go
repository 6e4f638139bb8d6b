package openai

import (
	"bytes"
	"cmp"
	"encoding/json"

	"deputy/adapters/models"
)

// callDelta is a call, or a piece of one.
type callDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string        `json:"name"`
		Arguments models.Scalar `json:"arguments"`
	} `json:"function"`
	ExtraContent *json.RawMessage `json:"extra_content"`
}

type call struct {
	id, name  string
	arguments []byte
	extra     *json.RawMessage
}

func (c *call) add(piece callDelta) {
	c.id, c.name, c.extra = cmp.Or(c.id, piece.ID), cmp.Or(c.name, piece.Function.Name), cmp.Or(piece.ExtraContent, c.extra)
	c.arguments = append(c.arguments, piece.Function.Arguments...)
}

// endsBefore reports whether a piece starts another call. Some servers give every call the same index
// or none, and some repeat the name, or make up a new id, in every piece.
func (c *call) endsBefore(piece callDelta) bool {
	name, arguments := piece.Function.Name, piece.Function.Arguments
	switch {
	case name == "" || c.name == "":
		return false
	case name != c.name, piece.ID != "" && c.id != "" && piece.ID != c.id:
		return true
	}
	opens := arguments != "" && arguments[0] == '{' || arguments == "" && piece.Index == nil && piece.ID == ""
	return opens && bytes.HasSuffix(c.arguments, []byte("}")) && json.Valid(c.arguments)
}

// calls puts streamed calls together.
type calls struct {
	all     []*call
	byIndex map[int]*call
}

func (cs *calls) start(index *int) *call {
	c := &call{}
	cs.all = append(cs.all, c)
	if index != nil {
		if cs.byIndex == nil {
			cs.byIndex = map[int]*call{}
		}
		cs.byIndex[*index] = c
	}
	return c
}

func (cs *calls) find(piece callDelta) *call {
	var open *call
	if piece.Index != nil {
		open = cs.byIndex[*piece.Index]
	} else if cs.all != nil {
		open = cs.all[len(cs.all)-1]
	}
	if open == nil || open.endsBefore(piece) {
		return cs.start(piece.Index)
	}
	return open
}

// details puts OpenRouter's reasoning_details together. A block of text or summary streams in pieces
// with one index, and its signature, which comes last, holds only for the whole.
type details []*detail

type detail struct {
	// raw is set for a block that came whole, and the rest for one in pieces.
	raw    json.RawMessage
	kind   string
	index  int
	text   []byte
	signed bool
	fields map[string]json.RawMessage
}

// textField names the field that grows, by a block's type.
var textField = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

func (ds *details) merge(raw json.RawMessage) {
	var piece struct {
		Type, Text, Summary, Signature string
		Index                          int
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &piece) != nil || textField[piece.Type] == "" || json.Unmarshal(raw, &fields) != nil {
		*ds = append(*ds, &detail{raw: raw})
		return
	}
	if n := len(*ds) - 1; n < 0 || (*ds)[n].kind != piece.Type || (*ds)[n].index != piece.Index || (*ds)[n].signed {
		*ds = append(*ds, &detail{kind: piece.Type, index: piece.Index, fields: fields})
	}
	d := (*ds)[len(*ds)-1]
	d.text, d.signed = append(d.text, cmp.Or(piece.Text, piece.Summary)...), piece.Signature != ""
	for name, value := range fields {
		if string(value) != "null" && string(value) != `""` {
			d.fields[name] = value
		}
	}
}

// json returns nil when there are no details.
func (ds details) json() *json.RawMessage {
	if ds == nil {
		return nil
	}
	// All of it was just read from JSON, so writing it cannot fail.
	list := make([]json.RawMessage, len(ds))
	for i, d := range ds {
		if list[i] = d.raw; d.raw == nil {
			d.fields[textField[d.kind]], _ = json.Marshal(string(d.text))
			list[i], _ = json.Marshal(d.fields)
		}
	}
	data, _ := json.Marshal(list)
	return new(json.RawMessage(data))
}
