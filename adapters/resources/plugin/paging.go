package plugin

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"deputy/core/tool"
	"deputy/policy"
)

// NextArgument is how a model asks for the next page: with the "next" of the last result.
const NextArgument = "next"

// Style is a way in which an API pages.
type Style string

// The styles. Without one, a tool has a single page.
const (
	Link   Style = "link"
	Page   Style = "page"
	Cursor Style = "cursor"
)

// Paging moves through an answer by setting Params and nothing else. Every page's request is built
// from its own checked arguments, so neither a server's link nor a model's "next" can lead elsewhere.
type Paging struct {
	Style Style
	// Params go in the body if that is an object, and otherwise in the query. Only Link has several.
	Params []string
	// From is the dotted name of the cursor in an answer.
	From string
	// Size is the length of a full Page. Zero means that only an empty one is the last.
	Size int
}

var errNext = tool.Errorf(tool.InvalidArguments, `next must be the "next" of the last result, unchanged. Leave it out for the first page.`)

// position returns the parameters for the page that the arguments ask for.
func (p Paging) position(args policy.Args) (map[string]json.RawMessage, error) {
	next := strings.Join(texts(args[NextArgument]), "")
	switch {
	case p.Style == "" || next == "":
		return nil, nil
	case p.Style == Cursor:
		return map[string]json.RawMessage{p.Params[0]: tool.Encode(next)}, nil
	case p.Style == Page:
		number, err := strconv.Atoi(next)
		if err != nil || number < 1 {
			return nil, errNext
		}
		return map[string]json.RawMessage{p.Params[0]: tool.Encode(number)}, nil
	}
	query, err := url.ParseQuery(next)
	if err != nil {
		return nil, errNext
	}
	position := map[string]json.RawMessage{}
	for name := range query {
		if !slices.Contains(p.Params, name) {
			return nil, errNext
		}
		position[name] = tool.Encode(query.Get(name))
	}
	return position, nil
}

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel\s*=\s*(?:"(?:[^"]* )?next[" ]|next\s*(?:[,;]|$))`)

// next returns what asks for the page after one with count items, or "" after the last.
func (p Paging) next(args policy.Args, links string, body json.RawMessage, count int) string {
	switch p.Style {
	case Cursor:
		return strings.Join(texts(field(body, p.From)), "")
	case Page:
		if count >= max(p.Size, 1) {
			number, _ := strconv.Atoi(strings.Join(texts(args[NextArgument]), ""))
			return strconv.Itoa(max(number, 1) + 1)
		}
	case Link:
		if match := nextLink.FindStringSubmatch(links); match != nil {
			_, query, _ := strings.Cut(match[1], "?")
			all, _ := url.ParseQuery(query) // What cannot be read is left out.
			kept := url.Values{}
			for _, name := range p.Params {
				kept[name] = all[name]
			}
			return kept.Encode()
		}
	}
	return ""
}
