// Package plugin is a resource whose HTTP tools are declared in a manifest.
package plugin

import (
	"cmp"
	"context"
	"embed"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"deputy/adapters/resources/httpapi"
	"deputy/core/tool"
)

// Shipped holds manifests/github.yaml, manifests/gitlab.yaml and manifests/notion.yaml.
//
//go:embed manifests/*.yaml
var Shipped embed.FS

// Manifest describes an API. Whoever reads one from a file checks it, since only they know the lines.
type Manifest struct {
	BaseURL    string
	Credential Credential
	Tools      []Tool
}

// Credential says how a call's credential is sent. The zero value is "Authorization: Bearer …".
type Credential struct {
	// Header or Query names the place.
	Header, Query string
	// Format holds Token or Base64Token.
	Format string
}

// The placeholders of Credential.Format.
const (
	Token       = "{credential}"
	Base64Token = "{credential|base64}"
)

func (c Credential) add(request httpapi.Request, credential string) {
	if c.Header == "" && c.Query == "" {
		c.Header, c.Format = "Authorization", cmp.Or(c.Format, "Bearer "+Token)
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(credential))
	value := strings.NewReplacer(Token, credential, Base64Token, encoded).Replace(cmp.Or(c.Format, Token))
	if c.Query != "" {
		request.Query.Set(c.Query, value)
	} else {
		request.Header.Set(c.Header, value)
	}
}

// Tool is one request. Its placeholders name arguments in its schema, which has NextArgument if it has Paging.
type Tool struct {
	tool.Spec
	Method string
	Header http.Header
	Path   Text
	Query  map[string]Text
	// Body is nil for a request without one.
	Body   Template
	Paging Paging
	// Items is the dotted name of the list that is the answer. Empty means the whole body.
	Items string
	// Keep holds the dotted names of the fields that the model gets. Empty means all.
	Keep []string
}

// Resource implements tool.Resource.
type Resource struct {
	manifest Manifest
	client   *httpapi.Client
}

// New does no I/O.
func New(manifest Manifest, proxy string) (*Resource, error) {
	client, err := httpapi.NewClient(manifest.BaseURL, proxy)
	if err != nil {
		return nil, err
	}
	return &Resource{manifest: manifest, client: client}, nil
}

// Tools declares the manifest's tools.
func (r *Resource) Tools() (specs []tool.Spec) {
	for _, t := range r.manifest.Tools {
		specs = append(specs, t.Spec)
	}
	return specs
}

// Call sends one request, within the time that ctx allows.
func (r *Resource) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	index := slices.IndexFunc(r.manifest.Tools, func(t Tool) bool { return t.Action == call.Action })
	if index < 0 {
		return nil, tool.Errorf(tool.UnknownTool, "There is no action %q.", call.Action)
	}
	t := &r.manifest.Tools[index]
	request, err := t.request(call.Args)
	if err != nil {
		return nil, err
	}
	credential, err := httpapi.Credential(call)
	if err != nil {
		return nil, err
	}
	if credential != "" {
		r.manifest.Credential.add(request, credential)
	}
	answer, err := r.client.Send(ctx, request, call.Mask)
	if err != nil {
		return nil, err
	}
	return t.result(answer, call.Args)
}
