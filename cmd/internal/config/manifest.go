package config

import (
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/adapters/resources/httpapi"
	"deputy/adapters/resources/plugin"
	"deputy/core/tool"
	"deputy/policy"
)

// manifestReader reads a plugin's manifest. Its loader has only a report.
type manifestReader struct{ *loader }

func (m manifestReader) read(text string) (manifest plugin.Manifest) {
	if before, _, found := strings.Cut(text, "${"); found {
		m.fault(1+strings.Count(before, "\n"), "a manifest takes no ${VARIABLE}; write {name} for an argument, and give the resource a credential or a base_url")
		return manifest
	}
	root := parse(text, m.report)
	if root == nil {
		return manifest
	}
	root.key = "manifest"
	header := http.Header{}
	m.fields(root, keys{
		"base_url":   secret(m.loader, &manifest.BaseURL, webURL),
		"credential": func(n *node) { manifest.Credential = m.credentialFormat(n) },
		"headers":    m.headers(header),
		"shared":     func(*node) {}, // a place for anchors
		"tools":      func(*node) {},
	}, "tools")
	for _, n := range m.named(root.get("tools")) {
		manifest.Tools = append(manifest.Tools, m.tool(n, header.Clone()))
	}
	return manifest
}

// matching is the format of text that fits a pattern.
func matching(pattern *regexp.Regexp, advice string) format[string] {
	return func(text string) (string, error) {
		if !pattern.MatchString(text) {
			return "", errors.New(advice)
		}
		return text, nil
	}
}

var (
	headerName = matching(httpapi.HeaderName, "should be the name of a header, such as X-Api-Key")
	dottedName = matching(regexp.MustCompile(`^[^.\[\]]+(\.[^.\[\]]+)*$`), "should be names joined by dots, such as user.login; a list needs no brackets")
	tokenText  = matching(regexp.MustCompile(`^[ -z|~]*\{credential(\|base64)?\}[ -z|~]*$`), "should hold "+plugin.Token+" or "+plugin.Base64Token+" once")
)

func (m manifestReader) credentialFormat(n *node) (c plugin.Credential) {
	m.fields(n, keys{
		"header": secret(m.loader, &c.Header, headerName),
		"query":  secret(m.loader, &c.Query, filled),
		"format": secret(m.loader, &c.Format, tokenText),
	})
	if c.Header != "" && c.Query != "" {
		m.fault(n.line, "a credential goes in a header or in the query; remove one")
	}
	return c
}

func (m manifestReader) headers(into http.Header) func(*node) {
	return func(section *node) {
		for _, n := range m.named(section) {
			switch text, ok := m.text(n); {
			case !ok:
			case !httpapi.HeaderName.MatchString(n.key) || strings.ContainsFunc(text, unicode.IsControl):
				m.fault(n.line, "a header is a name such as X-Api-Version, and one line of text")
			case strings.EqualFold(n.key, "Authorization") || len(plugin.Text(text).Slots()) > 0:
				m.fault(n.line, "headers are fixed and hold no secret; say how the secret is sent with credential: {header: …, format: …}")
			default:
				into.Set(n.key, text)
			}
		}
	}
}

func (m manifestReader) tool(n *node, header http.Header) plugin.Tool {
	t := plugin.Tool{Method: http.MethodGet, Header: header, Query: map[string]plugin.Text{}}
	t.Action, t.Effect, t.Kinds = n.key, policy.Risky, map[string]policy.Kind{}
	t.Schema = &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	r := requestReader{manifestReader: m, spec: &t.Spec, used: map[string]bool{}}
	before := len(m.faults)
	arguments := m.named(n.get("args"))
	for _, argument := range arguments {
		m.argument(argument, &t.Spec)
	}
	m.fields(n, keys{
		"description": value(m.loader, &t.Description, filled),
		"effect":      value(m.loader, &t.Effect, oneOf[policy.Effect](m.loader, string(policy.Read), string(policy.Write), string(policy.Risky))),
		"idempotent":  value(m.loader, &t.Idempotent, boolean),
		"mute":        value(m.loader, &t.Mute, boolean),
		"args":        func(*node) {},
		"method":      value(m.loader, &t.Method, oneOf[string](m.loader, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)),
		"headers":     m.headers(t.Header),
		"path":        func(n *node) { t.Path = r.path(n) },
		"query": func(section *node) {
			for _, n := range m.named(section) {
				t.Query[n.key] = r.template(n, inQuery)
			}
		},
		"body":   func(n *node) { t.Body = r.body(n, inBody) },
		"paging": func(n *node) { t.Paging = m.paging(n) },
		"items":  value(m.loader, &t.Items, dottedName),
		"keep": func(n *node) {
			values(m.loader, n, dottedName, func(_ *node, name string) { t.Keep = append(t.Keep, name) })
		},
	}, "description", "path")
	if len(m.faults) > before {
		return t
	}
	for _, argument := range arguments {
		if !r.used[argument.key] {
			m.fault(argument.line, "the argument %s is never sent; write {%s} in path, query or body, or remove it", quote(argument.key), argument.key)
		}
	}
	if t.Body != nil && t.Method == http.MethodGet {
		m.fault(n.get("body").line, "a GET has no body; add method: POST")
	}
	if t.Paging.Style != "" {
		m.addNext(n.get("paging"), &t)
	}
	t.Idempotent = t.Idempotent || t.Effect == policy.Read
	if _, err := tool.New(n.key, t.Spec, nil); err != nil {
		m.fault(n.line, "%v", err)
	}
	return t
}

func (m manifestReader) paging(n *node) (p plugin.Paging) {
	m.fields(n, keys{
		"type": value(m.loader, &p.Style, oneOf[plugin.Style](m.loader, string(plugin.Link), string(plugin.Page), string(plugin.Cursor))),
		"param": func(n *node) {
			values(m.loader, n, filled, func(_ *node, name string) { p.Params = append(p.Params, name) })
		},
		"from": value(m.loader, &p.From, dottedName),
		"size": value(m.loader, &p.Size, count),
	}, "type", "param")
	if p.Style == plugin.Cursor {
		m.require(n, "from")
	}
	if param := n.get("param"); param != nil && (len(p.Params) == 0 || len(p.Params) > 1 && p.Style != plugin.Link) {
		m.fault(param.line, "param names one parameter, or with type: link a list of them")
	}
	return p
}

// addNext gives a tool the argument for its next page, which must not be able to overrule any other.
func (m manifestReader) addNext(paging *node, t *plugin.Tool) {
	body, _ := t.Body.(plugin.Object)
	set := slices.Concat(slices.Collect(maps.Keys(t.Query)), slices.Collect(maps.Keys(body)))
	for _, param := range t.Paging.Params {
		if slices.Contains(set, param) {
			m.fault(paging.line, "paging sets %s; remove it from query and body", quote(param))
		}
	}
	if t.Schema.Properties[plugin.NextArgument] != nil {
		m.fault(paging.line, "paging adds the argument %q; rename yours", plugin.NextArgument)
	}
	t.Schema.Properties[plugin.NextArgument] = &jsonschema.Schema{Type: "string", Description: `For more, the last result's "next"`}
}
