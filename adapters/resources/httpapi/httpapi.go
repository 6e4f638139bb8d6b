// Package httpapi is a resource that calls one HTTP API with a credential that the model never sees.
package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/adapters/egress"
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
	base   *url.URL
	header string
	// Transports are used without a client, so that no redirect is followed.
	reads, changes *http.Transport
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// New checks the options and does no I/O. Its errors repeat none of them, as any may hold a secret.
func New(options Options) (*Resource, error) {
	base, err := url.Parse(options.BaseURL)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("base_url is written https://host or https://host/path")
	case base.User != nil || strings.ContainsAny(options.BaseURL, "?#"):
		return nil, errors.New("base_url must have no user, password, query or fragment; a secret goes in credential")
	case options.Header != "" && !headerName.MatchString(options.Header):
		return nil, errors.New("header is the name of a header, such as X-Api-Key")
	}
	client, err := egress.Client(options.Proxy)
	if err != nil {
		return nil, err
	}
	r := &Resource{base: base, header: options.Header, reads: client.Transport.(*http.Transport)}
	r.changes = sendOnce(r.reads)
	return r, nil
}

// sendOnce derives a transport that never repeats a request. net/http may resend on a reused
// connection, and over HTTP/2 after some stream resets; on a new HTTP/1 connection it never does.
// A new connection also cannot have gone stale, which would leave the outcome unknown.
func sendOnce(from *http.Transport) *http.Transport {
	t := from.Clone()
	t.DisableKeepAlives = true
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	t.TLSClientConfig = nil // the clone's would still offer HTTP/2
	return t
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
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := r.request(httptrace.WithClientTrace(ctx, trace), call)
	if err != nil {
		return nil, err
	}
	transport, change := r.reads, request.Method != http.MethodGet
	if change {
		transport = r.changes
	}
	response, err := transport.RoundTrip(request)
	switch {
	case err == nil:
		defer response.Body.Close()
		return answer(response, change, call.Mask)
	case !connected.Load():
		return nil, tool.Errorf(tool.Unavailable, "The API could not be reached, and nothing was sent: %s", brief(err.Error(), call.Mask))
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the API did not answer: %w", ctx.Err())
	}
	return nil, fmt.Errorf("the API did not answer: %s", brief(err.Error(), call.Mask))
}
