package policy

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
)

// Matches reports whether a grant's tool pattern takes in a tool. "*" stands for any characters.
func Matches(pattern, toolName string) bool { return newGlob(pattern).match(toolName) }

// Covers reports whether the tool pattern wide matches every name that narrow matches.
func Covers(wide, narrow string) bool {
	// Read as a name, a star in narrow can be matched only by a star in wide.
	return Matches(wide, narrow)
}

func parseText(raw json.RawMessage) (value, error) {
	text, err := unquote(raw)
	return value{normal: encode(text), key: text}, err
}

func unquote(raw json.RawMessage) (string, error) {
	var text *string
	if json.Unmarshal(raw, &text) != nil || text == nil {
		return "", errors.New("must be a string")
	}
	return *text, nil
}

// glob is the literal text around a pattern's stars.
type glob []string

func newGlob(text string) glob { return strings.Split(text, "*") }

func compileText(text string) (pattern, error) {
	if strings.Contains(text, "/") {
		return slashed{glob: newGlob(text)}, nil
	}
	return newGlob(text), nil
}

// slashed is a text pattern that may be meant for a path, in an argument that nobody declared as one.
// A value with a ".." in it is then in doubt: it is never permitted, and always caught.
type slashed struct {
	unindexed
	glob glob
}

func climbs(text string) bool {
	return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

func (s slashed) match(text string) bool { return s.glob.match(text) && !climbs(text) }
func (s slashed) catch(text string) bool { return climbs(text) || s.glob.match(path.Clean(text)) }
func (slashed) everything() bool         { return false }

func (g glob) match(text string) bool {
	text, ok := strings.CutPrefix(text, g[0])
	if !ok || len(g) == 1 {
		return ok && text == ""
	}
	for _, part := range g[1 : len(g)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, g[len(g)-1])
}

func (g glob) prefix() string           { return g[0] }
func (g glob) everything() bool         { return len(g) > 1 && strings.Join(g, "") == "" }
func (g glob) apart(other pattern) bool { return prefixesDiffer(g, other) }

func prefixesDiffer(a, b pattern) bool {
	return !strings.HasPrefix(a.prefix(), b.prefix()) && !strings.HasPrefix(b.prefix(), a.prefix())
}
