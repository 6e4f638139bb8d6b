package policy

import (
	"encoding/json"
	"strings"
)

// At returns the argument with a name such as "repo" or "filter.repo". Where the name leads through lists,
// it is a list of all that is found. It is nil in doubt: when a member is missing in any element,
// or a reader could take another member for it.
func (a Args) At(name string) json.RawMessage {
	head, rest, nested := strings.Cut(name, ".")
	if _, literal := a[name]; nested && literal {
		if _, both := a[head]; both {
			return nil
		}
		head, nested = name, false
	}
	for other := range a {
		if other != head && strings.EqualFold(other, head) {
			return nil
		}
	}
	if !nested {
		return a[head]
	}
	return within(a[head], rest)
}

func within(raw json.RawMessage, name string) json.RawMessage {
	var object Args
	if json.Unmarshal(raw, &object) == nil {
		return object.At(name)
	}
	var elements, all []json.RawMessage
	if json.Unmarshal(raw, &elements) != nil || len(elements) == 0 {
		return nil
	}
	for _, element := range elements {
		found := within(element, name)
		var several []json.RawMessage
		if json.Unmarshal(found, &several) != nil {
			several = []json.RawMessage{found}
		}
		if found == nil || len(several) == 0 {
			return nil
		}
		all = append(all, several...)
	}
	return encode(all)
}
