package policy

import (
	"encoding/json"
	"errors"
)

func parseBoolean(raw json.RawMessage) (value, error) {
	_, err := compileBoolean(string(raw))
	return value{normal: raw, key: string(raw)}, err
}

func compileBoolean(text string) (pattern, error) {
	if text != "true" && text != "false" {
		return nil, errors.New("must be true or false")
	}
	return glob{text}, nil
}
