package tool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/policy"
)

const (
	maxArgumentBytes = 1 << 20
	// maxMessageRunes keeps an error from repeating a huge value.
	maxMessageRunes = 500
)

var errTooLarge = errors.New("the arguments are larger than 1 MiB; send less at a time")

// Errorf makes a definite failure.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsentf is Errorf for a call that was refused before anything was sent or read.
func Unsentf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Unsent: true}
}

// Parse turns a model's argument text into the arguments that are checked, shown and run.
// It mends what is unambiguous, such as "5" for 5, and refuses the rest as InvalidArguments.
// An omitted argument that has a kind and a default gets the default, so that grants see it.
// Parsing the result's String changes nothing.
func (t *Tool) Parse(arguments string) (policy.Args, *Error) {
	args, err := t.parse(arguments)
	if err == nil {
		return args, nil
	}
	message := []rune(err.Error())
	if len(message) > maxMessageRunes {
		message = slices.Concat(message[:maxMessageRunes/2], []rune("…"), message[len(message)-maxMessageRunes/2:])
	}
	return nil, Errorf(InvalidArguments, "Invalid arguments: %s", string(message))
}

func (t *Tool) parse(arguments string) (policy.Args, error) {
	if len(arguments) > maxArgumentBytes {
		return nil, errTooLarge
	}
	if arguments = strings.TrimSpace(arguments); arguments == "" || arguments == "null" {
		arguments = "{}"
	}
	tree, err := decode(arguments, 0)
	if err != nil {
		return nil, err
	}
	if tree, err = conform(tree, t.Spec.Schema, place{}); err != nil {
		return nil, err
	}
	object := tree.(map[string]any) // the schema's type is "object"
	for _, name := range slices.Sorted(maps.Keys(t.Kinds)) {
		if err := normalize(object, t.Spec.Schema, name, t.Kinds[name]); err != nil {
			return nil, fmt.Errorf("%s %w", name, err)
		}
	}
	if err := t.resolved.Validate(withGoNumbers(object)); err != nil {
		return nil, errors.New(schemaJargon.Replace(err.Error()))
	}
	args := make(policy.Args, len(object))
	for name, value := range object {
		args[name] = Encode(value)
	}
	// Escaping can add bytes, and the result must parse again.
	if len(Encode(args)) > maxArgumentBytes {
		return nil, errTooLarge
	}
	return args, nil
}

var schemaJargon = strings.NewReplacer("validating root: ", "", "validating /properties/", "")

// normalize puts the argument with a dotted name in the normal form of its kind, wherever it is in a tree.
func normalize(tree any, schema *jsonschema.Schema, name string, kind policy.Kind) error {
	schema = cmp.Or(schema, &jsonschema.Schema{})
	if list, ok := tree.([]any); ok {
		for _, element := range list {
			if err := normalize(element, schema.Items, name, kind); err != nil {
				return err
			}
		}
	}
	object, ok := tree.(map[string]any)
	if !ok {
		return nil
	}
	if head, rest, nested := strings.Cut(name, "."); nested && object[name] == nil && schema.Properties[name] == nil {
		return normalize(object[head], schema.Properties[head], rest, kind)
	}
	raw := cmp.Or(schema.Properties[name], &jsonschema.Schema{}).Default
	if object[name] != nil {
		raw = Encode(object[name])
	}
	if raw == nil || string(raw) == "null" {
		return nil
	}
	normal, err := policy.Normalize(kind, raw)
	if err == nil {
		object[name], err = decode(string(normal), 1)
	}
	return err
}

// withGoNumbers copies a tree for the validator, which takes a json.Number for a string.
func withGoNumbers(tree any) any {
	switch v := tree.(type) {
	case json.Number:
		if integer, err := v.Int64(); err == nil {
			return integer
		}
		float, _ := v.Float64() // infinite when out of range
		return max(-math.MaxFloat64, min(float, math.MaxFloat64))
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = withGoNumbers(element)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for name, member := range v {
			object[name] = withGoNumbers(member)
		}
		return object
	}
	return tree
}
