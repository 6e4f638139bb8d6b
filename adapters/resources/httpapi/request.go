package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"deputy/core/tool"
)

var methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// reserved are the characters by which a server could read a path as another than the one
// that was checked: escapes, path parameters, and the starts of a query and a fragment.
const reserved = "%;?#"

type arguments struct {
	Path  string            `json:"path"`
	Query map[string]values `json:"query"`
	Body  json.RawMessage   `json:"body"`
}

// values is a string or a list of them.
type values []string

func (v *values) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(v))
}

func (r *Resource) request(ctx context.Context, call tool.Call) (*http.Request, error) {
	method := strings.ToUpper(call.Action)
	if !slices.Contains(methods, method) {
		return nil, tool.Errorf(tool.UnknownTool, "There is no action %q.", call.Action)
	}
	var args arguments
	if err := call.Decode(&args); err != nil {
		return nil, err
	}
	address, err := r.address(args)
	if err != nil {
		return nil, err
	}
	// A string is sent as it is, and any other value as JSON.
	body := []byte(args.Body)
	if text := ""; json.Unmarshal(body, &text) == nil {
		body = []byte(text)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, tool.Errorf(tool.InvalidArguments, "The path and query do not make a valid URL.")
	}
	request.Header = http.Header{"Accept": {"application/json, */*;q=0.8"}, "User-Agent": {"deputy"}}
	switch credential := strings.TrimSpace(call.Credential); {
	case strings.ContainsFunc(credential, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }):
		return nil, tool.Errorf(tool.Unavailable, "Nothing was sent: the credential is not one line of printable text. An operator must set it again.")
	case credential == "":
	case r.header == "":
		request.Header.Set("Authorization", "Bearer "+credential)
	default:
		request.Header.Set(r.header, credential)
	}
	if json.Valid(body) {
		request.Header.Set("Content-Type", "application/json")
	} else if len(body) > 0 {
		request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	return request, nil
}

func (r *Resource) address(args arguments) (string, error) {
	path := strings.TrimPrefix(args.Path, "/")
	if path == "." {
		path = ""
	}
	if strings.Contains(args.Path, "//") || slices.ContainsFunc(strings.Split(path, "/"), ambiguous) {
		return "", tool.Errorf(tool.InvalidArguments,
			`The path must be plain, like /issues/7: no %% ; ? # \ // or "..", and no space around a segment. Put parameters in query.`)
	}
	query := url.Values{}
	for name, values := range args.Query {
		// Many frameworks would let this turn a granted method into another.
		if strings.EqualFold(name, "_method") {
			return "", tool.Errorf(tool.InvalidArguments, "The query must not override the method with _method.")
		}
		query[name] = values
	}
	address := r.base.String()
	if args.Path != "." {
		address = strings.TrimSuffix(address, "/") + (&url.URL{Path: "/" + path}).EscapedPath()
	}
	if encoded := query.Encode(); encoded != "" {
		address += "?" + encoded
	}
	return address, nil
}

// ambiguous reports whether some server would decode, trim or drop a segment of a path.
func ambiguous(segment string) bool {
	return strings.ContainsAny(segment, reserved+`\`) ||
		strings.ContainsFunc(segment, unicode.IsControl) ||
		strings.TrimSpace(segment) != segment ||
		segment != "" && strings.Trim(segment, ". ") == ""
}
