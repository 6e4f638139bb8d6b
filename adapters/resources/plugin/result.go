package plugin

import (
	"encoding/json"
	"net/http"
	"strings"

	"deputy/adapters/resources/httpapi"
	"deputy/core/tool"
	"deputy/policy"
)

type page struct {
	Items []any  `json:"items"`
	Next  string `json:"next,omitempty"`
}

// withoutNUL replaces the one escape that Postgres cannot store.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`)

func (t *Tool) result(answer httpapi.Answer, args policy.Args) (json.RawMessage, error) {
	isList := t.Paging.Style != "" || t.Items != ""
	if !isList && len(t.Keep) == 0 {
		if answer.Note == "" && answer.Body != nil {
			return answer.Body, nil
		}
		return tool.Encode(answer), nil
	}
	body := json.RawMessage(withoutNUL.Replace(answer.Text))
	var items []json.RawMessage
	if answer.Note != "" || !json.Valid(body) || isList && json.Unmarshal(field(body, t.Items), &items) != nil {
		return t.unexpected(answer)
	}
	if !isList {
		return tool.Encode(t.kept(body)), nil
	}
	out := page{Items: []any{}, Next: t.Paging.next(args, answer.Links, body, len(items))}
	for _, item := range items {
		out.Items = append(out.Items, t.kept(item))
	}
	return tool.Encode(out), nil
}

// unexpected reports an answer that has not the declared shape, without the body that Keep would have cut down.
// A change has been accepted all the same, and must not look as if it had failed.
func (t *Tool) unexpected(answer httpapi.Answer) (json.RawMessage, error) {
	if t.Effect == policy.Read && answer.Status != http.StatusNoContent {
		return nil, tool.Errorf(tool.Failed, "%s", strings.TrimSpace("The API answered "+http.StatusText(answer.Status)+", but not with the JSON that this tool expects. "+answer.Note))
	}
	return tool.Encode(httpapi.Answer{Status: answer.Status, Note: answer.Note}), nil
}

// field returns what a dotted name leads to through objects, or nil. The empty name is the value itself.
func field(value json.RawMessage, name string) json.RawMessage {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' }) {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return nil
		}
		value = object[part]
	}
	return value
}

func (t *Tool) kept(value json.RawMessage) any {
	if len(t.Keep) == 0 {
		return value
	}
	if kept := keep(value, t.Keep); kept != nil {
		return kept
	}
	return struct{}{}
}

// keep cuts a value down to the dotted names, which lead through lists, and in which * is any member.
// It returns nil when nothing is left, or only null.
func keep(value json.RawMessage, names []string) any {
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil {
		var kept []any
		for _, element := range list {
			if element := keep(element, names); element != nil {
				kept = append(kept, element)
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	}
	var object map[string]json.RawMessage
	_ = json.Unmarshal(value, &object) // Any other value has no members.
	kept := map[string]any{}
	for key, member := range object {
		whole, below := selects(names, key)
		if whole && string(member) != "null" {
			kept[key] = member
		} else if below != nil {
			if member := keep(member, below); member != nil {
				kept[key] = member
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return kept
}

// selects says whether the names take in all of a member, and which of them go on below it.
func selects(names []string, key string) (whole bool, below []string) {
	for _, name := range names {
		switch head, rest, nested := strings.Cut(name, "."); {
		case head != key && head != "*":
		case nested:
			below = append(below, rest)
		default:
			whole = true
		}
	}
	return whole, below
}
