package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// kinds holds every Kind. A new one needs an entry here and nothing else.
var kinds = map[Kind]kind{
	Text:    {parse: parseText, compile: compileText, verb: wordMatch},
	Path:    {parse: parsePath, compile: compilePath, verb: wordMatch},
	Name:    {parse: parseName, compile: compileName, verb: wordMatch},
	UUID:    {parse: parseUUID, compile: compileUUID, verb: wordMatch},
	Number:  {parse: parseNumber, compile: compileRange, verb: wordRange},
	Boolean: {parse: parseBoolean, compile: compileBoolean, verb: wordMatch},
	Host:    {parse: parseHost, compile: compileHost, verb: wordMatch},
	URL:     {parse: parseURL, compile: compileURL, verb: wordMatch},
	Command: {parse: parseCommand, compile: compileCommand, verb: wordMatch},
	Address: {parse: parseAddress, compile: compileAddress, verb: wordMatch},
}

type kind struct {
	parse   func(json.RawMessage) (value, error)
	compile func(string) (pattern, error)
	// verb joins an argument to its patterns in a sentence.
	verb func(w Wording, arg, patterns string) string
}

// value is one parsed argument, or one element of a list.
type value struct {
	// normal is what runs.
	normal json.RawMessage
	// key is the same for all spellings of the value. Patterns are matched against it.
	key string
	// parts, if there are any, are matched in its place like the elements of a list: the stages of a pipeline.
	parts []value
}

// pattern is one compiled element of Patterns.
type pattern interface {
	match(key string) bool
	// prefix starts every key that matches.
	prefix() string
	// everything reports that every key matches. False is always safe.
	everything() bool
	// apart reports that no key matches both this and another of its kind. False is always safe.
	apart(other pattern) bool
}

// wary is a pattern that takes in more when it restricts than when it permits.
type wary interface {
	// catch reports that a key which does not match may yet come to the same. Such a pattern has no prefix.
	catch(key string) bool
}

// unindexed gives a pattern the answers that are always safe.
type unindexed struct{}

func (unindexed) prefix() string     { return "" }
func (unindexed) apart(pattern) bool { return false }

// KindNames lists every Kind, in no order.
func KindNames() (names []string) {
	for kind := range kinds {
		names = append(names, string(kind))
	}
	return names
}

// Known reports whether arguments of this kind can be constrained.
func (k Kind) Known() bool {
	_, ok := kinds[k]
	return ok
}

// Normalize returns the form of a value, or of a list of values, that is checked, shown and run.
// Text and numbers stay as they are. A path is cleaned, but keeps a leading or trailing slash.
// A host is as NormalHost and a URL as NormalURL gives it, and an address has no display name.
// A command is quoted so that any POSIX shell runs exactly the words that were checked.
// An error's text continues a sentence that starts with the argument's name.
func Normalize(kind Kind, value json.RawMessage) (json.RawMessage, error) {
	values, list, err := parse(kind, value)
	if err != nil {
		return nil, err
	}
	if !list {
		return values[0].normal, nil
	}
	elements := make([]json.RawMessage, len(values))
	for i, v := range values {
		elements[i] = v.normal
	}
	return encode(elements), nil
}

func parse(name Kind, raw json.RawMessage) (values []value, list bool, err error) {
	kind, ok := kinds[name]
	if !ok {
		return nil, false, fmt.Errorf("is of the unknown kind %q", name)
	}
	raw = bytes.TrimSpace(raw)
	elements := []json.RawMessage{raw}
	if list = bytes.HasPrefix(raw, []byte("[")); list {
		elements = nil
		if json.Unmarshal(raw, &elements) != nil {
			return nil, true, errors.New("is not valid JSON")
		}
	}
	values = make([]value, len(elements))
	for i, element := range elements {
		if values[i], err = kind.parse(element); err != nil {
			return nil, list, err
		}
	}
	return values, list, nil
}

// String gives compact JSON with sorted keys and no HTML escaping.
// A value that is not JSON is shown as a string.
func (a Args) String() string {
	tree := make(map[string]any, len(a))
	for name, raw := range a {
		var v any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if !json.Valid(raw) || decoder.Decode(&v) != nil {
			v = string(raw)
		}
		tree[name] = v
	}
	return string(encode(tree))
}

// encode is for strings and for what came from valid JSON, which always encode.
func encode(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
