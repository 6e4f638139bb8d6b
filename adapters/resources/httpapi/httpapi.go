// Package httpapi is a resource that calls one HTTP API with a credential that the model never sees.
// Its Client also carries the calls of plugins.
package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/tool"
	"deputy/policy"
)

// Options describes the API.
type Options struct {
	// BaseURL starts every address that is called.
	BaseURL string
	// Header takes a call's credential as its whole value. Empty means "Authorization: Bearer …".
	Header string
	Proxy  string
}

// Resource implements tool.Resource.
type Resource struct {
	*Client
	header string
}

// HeaderName matches the name of a header.
var HeaderName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// New checks the options and does no I/O. Its errors repeat none of them, as any may hold a secret.
func New(options Options) (*Resource, error) {
	if options.Header != "" && !HeaderName.MatchString(options.Header) {
		return nil, errors.New("header is the name of a header, such as X-Api-Key")
	}
	client, err := NewClient(options.BaseURL, options.Proxy)
	if err != nil {
		return nil, err
	}
	return &Resource{Client: client, header: options.Header}, nil
}

// Tools declares get, post, put, patch and delete.
func (*Resource) Tools() []tool.Spec {
	var specs []tool.Spec
	for _, method := range methods {
		properties := map[string]*jsonschema.Schema{
			"path": {Type: "string", Pattern: "^[^" + reserved + "]*$", Description: "Below the API's base URL, not URL-encoded"},
			"query": {Type: "object", AdditionalProperties: &jsonschema.Schema{
				Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"},
			}},
		}
		effect := policy.Read
		if method != http.MethodGet {
			effect = policy.Risky
			properties["body"] = &jsonschema.Schema{Description: "JSON, or a string to send as is"}
		}
		specs = append(specs, tool.Spec{
			Action:      strings.ToLower(method),
			Description: "HTTP " + method + " to this API, already authenticated.",
			Schema:      &jsonschema.Schema{Type: "object", Properties: properties, Required: []string{"path"}, PropertyOrder: []string{"path", "query"}},
			Effect:      effect,
			Idempotent:  effect == policy.Read,
			Kinds:       map[string]policy.Kind{"path": policy.Path},
		})
	}
	return specs
}

// Call sends one request, within the time that ctx allows.
func (r *Resource) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	request, err := r.request(call)
	if err != nil {
		return nil, err
	}
	answer, err := r.Send(ctx, request, call.Mask)
	if err != nil {
		return nil, err
	}
	return tool.Encode(answer), nil
}
