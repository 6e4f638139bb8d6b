package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxPathBytes = 4096

func parsePath(raw json.RawMessage) (value, error) {
	given, err := unquote(raw)
	if err != nil {
		return value{}, err
	}
	key, err := pathKey(given)
	if err != nil {
		return value{}, err
	}
	// Both slashes are kept, since many web APIs tell /issues from /issues/.
	normal := key
	if key != "" && strings.HasSuffix(given, "/") {
		normal += "/"
	}
	if strings.HasPrefix(given, "/") {
		normal = "/" + normal
	} else if key == "" {
		normal = "."
	}
	return value{normal: encode(normal), key: key}, nil
}

// pathKey cleans a path and drops the slashes around it. The root is "".
func pathKey(given string) (string, error) {
	if len(given) > maxPathBytes {
		return "", fmt.Errorf("is longer than %d bytes", maxPathBytes)
	}
	switch key := path.Clean(strings.TrimLeft(given, "/")); {
	case strings.Contains(given, "\x00"):
		return "", errors.New("must not contain NUL")
	case strings.Contains(given, `\`):
		return "", errors.New("must not contain a backslash: separate folders with /")
	case key == ".." || strings.HasPrefix(key, "../"):
		return "", errors.New(`must not climb above the root with ".."`)
	case key == ".":
		return "", nil
	default:
		return key, nil
	}
}

// pathGlob matches in time linear in the path's length, however many stars it has.
type pathGlob struct {
	key string
	// expression sees the path with a slash before each segment.
	expression *regexp.Regexp
}

var stars = strings.NewReplacer(`\*\*`, `.*`, `\*`, `[^/]*`)

func compilePath(text string) (pattern, error) {
	switch {
	case text == "":
		return nil, errors.New(`is empty: write "/" for the root or "**" for everything`)
	case slices.Contains(strings.Split(text, "/"), ".."):
		return nil, errors.New(`must not contain ".."`)
	case strings.ContainsAny(text, "?[]{}"):
		// Taken literally, a deny on *.{key,pem} would quietly refuse nothing.
		return nil, errors.New("must not contain ? [ ] { or }: the wildcards are * and **, and alternatives go in a list")
	}
	key, err := pathKey(text)
	if err != nil {
		return nil, err
	}
	var source strings.Builder
	for segment := range strings.SplitSeq(key, "/") {
		if segment == "**" {
			source.WriteString("(?:/.*)?")
		} else {
			source.WriteString("/" + stars.Replace(regexp.QuoteMeta(segment)))
		}
	}
	expression, err := regexp.Compile("(?s)^" + source.String() + "$")
	if err != nil {
		return nil, errors.New("is not valid text")
	}
	return pathGlob{key, expression}, nil
}

func (g pathGlob) match(key string) bool    { return g.expression.MatchString("/" + key) }
func (g pathGlob) everything() bool         { return g.key == "**" }
func (g pathGlob) apart(other pattern) bool { return prefixesDiffer(g, other) }

func (g pathGlob) prefix() string {
	literal, _, _ := strings.Cut(g.key, "*")
	return strings.TrimSuffix(literal, "/") // "docs/**" matches "docs"
}
