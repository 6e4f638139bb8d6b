package plugin

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"deputy/core/tool"
	"deputy/policy"
)

// Filter says how an argument fills a placeholder.
type Filter string

// The filters. Without one, a value goes in as it is, and in a path as one segment.
const (
	// AsPath lets a value span segments of a path.
	AsPath Filter = "path"
	// Words quotes each word of a search and drops the rest, so that none is an operator or a qualifier.
	Words Filter = "words"
	// CSV joins a list with commas.
	CSV Filter = "csv"
	// Each repeats the item of a Body's list that it is in, once for each element of the argument.
	Each Filter = "each"
)

// Slot is a placeholder: {name} or {name|filter}.
type Slot struct {
	Argument string
	Filter   Filter
}

// Template is JSON with placeholders. It is filled as a tree, so no value can add to its structure.
type Template interface {
	// Slots lists the placeholders within.
	Slots() []Slot
	// fill returns nil when all of the value comes from arguments that were left out.
	fill(args policy.Args) json.RawMessage
}

// The kinds of Template.
type (
	// Text is a string. One that is a lone placeholder stands for the argument, whatever its type.
	Text string
	// Constant is a number, a boolean or null.
	Constant string
	// List is a JSON array.
	List []Template
	// Object is a JSON object.
	Object map[string]Template
)

var (
	placeholder = regexp.MustCompile(`\{[\w-]+(\|\w*)?\}`)
	searchWord  = regexp.MustCompile(`[\pL\pN_][\pL\pM\pN_./'-]*`)
)

func slotOf(placeholder string) Slot {
	name, filter, _ := strings.Cut(strings.Trim(placeholder, "{}"), "|")
	return Slot{name, Filter(filter)}
}

// Slots implements Template.
func (t Text) Slots() (slots []Slot) {
	for _, found := range placeholder.FindAllString(string(t), -1) {
		slots = append(slots, slotOf(found))
	}
	return slots
}

// Lone reports whether the text is one placeholder and nothing else.
func (t Text) Lone() bool { return t != "" && placeholder.FindString(string(t)) == string(t) }

// Replace puts text in the place of each placeholder. What it puts there is not read again.
func (t Text) Replace(with func(Slot) string) string {
	return placeholder.ReplaceAllStringFunc(string(t), func(found string) string { return with(slotOf(found)) })
}

func (t Text) fill(args policy.Args) json.RawMessage {
	if t.Lone() {
		if slot := slotOf(string(t)); args[slot.Argument] == nil || slot.Filter == "" || slot.Filter == Each {
			return args[slot.Argument]
		}
	}
	return tool.Encode(t.Replace(func(slot Slot) string {
		text := strings.Join(texts(args[slot.Argument]), ",")
		if slot.Filter == Words {
			return `"` + strings.Join(searchWord.FindAllString(text, -1), `" "`) + `"`
		}
		return text
	}))
}

// elements reads a list, or another value as a list of one.
func elements(value json.RawMessage) (list []json.RawMessage) {
	if len(value) > 0 && json.Unmarshal(value, &list) != nil {
		return []json.RawMessage{value}
	}
	return list
}

// texts gives the elements of a value as a URL has them: strings without their quotes.
func texts(value json.RawMessage) (list []string) {
	for _, element := range elements(value) {
		text := string(element)
		_ = json.Unmarshal(element, &text) // A number or a boolean stays as it is written.
		list = append(list, text)
	}
	return list
}

// Slots implements Template.
func (Constant) Slots() []Slot { return nil }

func (c Constant) fill(policy.Args) json.RawMessage { return json.RawMessage(c) }

// Slots implements Template.
func (l List) Slots() (slots []Slot) {
	for _, item := range l {
		slots = append(slots, item.Slots()...)
	}
	return slots
}

func (l List) fill(args policy.Args) json.RawMessage {
	filled := []json.RawMessage{}
	for _, item := range l {
		for _, args := range repetitions(item, args) {
			if value := item.fill(args); value != nil {
				filled = append(filled, value)
			}
		}
	}
	if len(filled) == 0 && len(l) > 0 {
		return nil
	}
	return tool.Encode(filled)
}

// repetitions gives the arguments for each time that an item of a list is filled.
// The outermost list around an Each repeats, as those within it see one element.
func repetitions(item Template, args policy.Args) (all []policy.Args) {
	slots := item.Slots()
	index := slices.IndexFunc(slots, func(s Slot) bool { return s.Filter == Each })
	if index < 0 {
		return []policy.Args{args}
	}
	name := slots[index].Argument
	for _, element := range elements(args[name]) {
		one := maps.Clone(args)
		one[name] = element
		all = append(all, one)
	}
	return all
}

// Slots implements Template.
func (o Object) Slots() []Slot { return List(slices.Collect(maps.Values(o))).Slots() }

func (o Object) fill(args policy.Args) json.RawMessage {
	filled := map[string]json.RawMessage{}
	for name, member := range o {
		if value := member.fill(args); value != nil {
			filled[name] = value
		}
	}
	if len(filled) == 0 && len(o) > 0 {
		return nil
	}
	return tool.Encode(filled)
}
