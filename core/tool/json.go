package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"deputy/policy"
)

const maxDepth = 32

// Encode gives compact JSON without HTML escaping, which would cost a model tokens.
// It panics on a value that has no JSON form, as that is a mistake in the program.
func Encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// decode reads JSON that sits at the given depth of the arguments. Numbers keep their digits.
// It refuses what two readers could understand differently: repeated keys and NUL.
func decode(text string, depth int) (any, error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("they are not valid JSON (%w); send one JSON object", err)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decodeValue(decoder, depth)
}

func decodeValue(decoder *json.Decoder, depth int) (any, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch v := token.(type) {
	case string:
		if strings.Contains(v, "\x00") {
			return nil, errors.New(`text must not contain NUL (\u0000)`)
		}
	case json.Number:
		if !isNumber(string(v)) {
			return nil, errors.New("a number is too large or too long; send it as a string")
		}
	case json.Delim:
		if depth >= maxDepth {
			return nil, fmt.Errorf("they are nested more than %d deep", maxDepth)
		}
		if v == '{' {
			return decodeObject(decoder, depth+1)
		}
		return decodeArray(decoder, depth+1)
	}
	return token, nil
}

func decodeObject(decoder *json.Decoder, depth int) (any, error) {
	object := map[string]any{}
	for decoder.More() {
		key, err := decodeValue(decoder, depth)
		if err != nil {
			return nil, err
		}
		name := key.(string) // the text is valid JSON
		if _, repeated := object[name]; repeated {
			return nil, fmt.Errorf("%q is given twice; give it once", name)
		}
		if object[name], err = decodeValue(decoder, depth); err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return object, err
}

func decodeArray(decoder *json.Decoder, depth int) (any, error) {
	list := []any{}
	for decoder.More() {
		element, err := decodeValue(decoder, depth)
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	_, err := decoder.Token()
	return list, err
}

// isNumber reports whether text is a JSON number small enough for exact arithmetic.
func isNumber(text string) bool {
	_, err := policy.Normalize(policy.Number, json.RawMessage(text))
	return err == nil && !strings.Contains(text, "[")
}
