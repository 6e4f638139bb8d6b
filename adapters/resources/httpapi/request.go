package httpapi

import (
	"bytes"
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

func (r *Resource) request(call tool.Call) (Request, error) {
	method := strings.ToUpper(call.Action)
	if !slices.Contains(methods, method) {
		return Request{}, tool.Errorf(tool.UnknownTool, "There is no action %q.", call.Action)
	}
	var args arguments
	if err := call.Decode(&args); err != nil {
		return Request{}, err
	}
	request := Request{Method: method, Query: url.Values{}, Header: http.Header{}, Body: args.Body, Change: method != http.MethodGet}
	path := strings.TrimPrefix(args.Path, "/")
	if path == "." {
		path = ""
	}
	if strings.Contains(args.Path, "//") || !Plain(path) {
		return Request{}, tool.Errorf(tool.InvalidArguments,
			`The path must be plain, like /issues/7: no %% ; ? # \ // or "..", and no space around a segment. Put parameters in query.`)
	}
	if args.Path != "." {
		request.Path = (&url.URL{Path: "/" + path}).EscapedPath()
	}
	for name, values := range args.Query {
		// Many frameworks would let this turn a granted method into another.
		if strings.EqualFold(name, "_method") {
			return Request{}, tool.Errorf(tool.InvalidArguments, "The query must not override the method with _method.")
		}
		request.Query[name] = values
	}
	// A string is sent as it is, and any other value as JSON.
	if text := ""; json.Unmarshal(args.Body, &text) == nil {
		request.Body = []byte(text)
	}
	credential, err := Credential(call)
	switch {
	case credential == "":
	case r.header == "":
		request.Header.Set("Authorization", "Bearer "+credential)
	default:
		request.Header.Set(r.header, credential)
	}
	return request, err
}

// Plain reports whether all servers read an unescaped path as the same one.
func Plain(path string) bool {
	return !strings.Contains(path, "//") && !slices.ContainsFunc(strings.Split(path, "/"), ambiguous)
}

// ambiguous reports whether some server would decode, trim or drop a segment of a path.
func ambiguous(segment string) bool {
	return strings.ContainsAny(segment, reserved+`\`) ||
		strings.ContainsFunc(segment, unicode.IsControl) ||
		strings.TrimSpace(segment) != segment ||
		segment != "" && strings.Trim(segment, ". ") == ""
}
