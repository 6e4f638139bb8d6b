package policy

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// These kinds are for what a server finds under several spellings, so that no spelling slips past a deny.
const (
	// Name is a path in ASCII whose case does not count, such as a repository's owner/name.
	Name Kind = "name"
	// UUID is the same in either case, with or without its dashes.
	UUID Kind = "uuid"
)

// notASCII finds what servers fold, each in its own way.
var notASCII = regexp.MustCompile(`[^ -~]`)

func parseName(raw json.RawMessage) (value, error) {
	given, err := unquote(raw)
	if err != nil {
		return value{}, err
	}
	if notASCII.MatchString(given) {
		return value{}, errors.New("must be printable ASCII")
	}
	key, err := pathKey(strings.ToLower(given))
	return value{normal: encode(key), key: key}, err
}

func compileName(text string) (pattern, error) {
	if notASCII.MatchString(text) {
		return nil, errors.New("must be printable ASCII")
	}
	return compilePath(strings.ToLower(text))
}

var uuidGroups = regexp.MustCompile(`^([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})$`)

func uuidKey(text string) (string, error) {
	groups := uuidGroups.FindStringSubmatch(strings.ToLower(text))
	if groups == nil {
		return "", errors.New("must be an id of 32 hex digits, with or without dashes")
	}
	return strings.Join(groups[1:], "-"), nil
}

func parseUUID(raw json.RawMessage) (value, error) {
	given, err := unquote(raw)
	if err != nil {
		return value{}, err
	}
	key, err := uuidKey(given)
	return value{normal: encode(key), key: key}, err
}

func compileUUID(text string) (pattern, error) {
	if text == "*" {
		return newGlob(text), nil
	}
	key, err := uuidKey(text)
	return newGlob(key), err
}
