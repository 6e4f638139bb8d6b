package config

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"deputy/core/tool"
)

const (
	filesType              = "files"
	defaultResourceTimeout = 30 * time.Second
)

// resourceType is what the config knows about a type of resource.
type resourceType struct {
	// read reads a resource's keys, which are the common ones and the type's own.
	read func(l *loader, n *node, r *Resource, common keys)
	// open does no I/O.
	open func(Resource) (tool.Resource, error)
}

var resourceName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// resources reads the section, which may be absent, and builds the catalog.
func (l *loader) resources(section *node) {
	declared := slices.Clone(l.named(section))
	if l.root.get("bots") == nil && (section == nil || section.get(filesType) == nil) {
		kind := &node{shape: scalar, key: "type", text: filesType}
		declared = append(declared, &node{shape: mapping, key: filesType, children: []*node{kind}})
	}
	opened := map[string]tool.Resource{}
	for _, n := range declared {
		if resource := l.resource(n); resource != nil {
			opened[n.key] = resource
		} else {
			l.opaque = append(l.opaque, n.key)
		}
	}
	l.catalog(opened)
}

// resource returns nil after a fault that leaves the resource's tools unknown.
func (l *loader) resource(n *node) tool.Resource {
	resource := Resource{Timeout: defaultResourceTimeout}
	l.named(n)
	l.require(n, "type")
	if kind := n.get("type"); kind != nil {
		value(l, &resource.Type, oneOf[string](l, slices.Collect(maps.Keys(resourceTypes))...))(kind)
	}
	kind, known := resourceTypes[resource.Type]
	if known {
		kind.read(l, n, &resource, keys{"type": func(*node) {}, "timeout": value(l, &resource.Timeout, duration), "local_only": value(l, &resource.LocalOnly, l.localOnly), "trusted": value(l, &resource.Trusted, boolean)})
	}
	if !resourceName.MatchString(n.key) {
		l.fault(n.line, `%s cannot be a resource's name; use at most 40 letters (A to Z), digits, "-" and "_"`, quote(n.key))
		return nil
	}
	if !known {
		return nil
	}
	l.config.Resources[n.key] = resource
	opened, err := kind.open(resource)
	if err != nil {
		l.fault(n.line, "%s: %s", n.label(), l.conceal(err.Error()))
		return nil
	}
	return opened
}

func readFiles(l *loader, n *node, r *Resource, known keys) {
	known["root"] = value(l, &r.Root, l.sharedRoot)
	l.fields(n, known)
	if r.Root == "" {
		r.Root, r.PerChannel = l.channelsRoot(n), true
	}
}

func readHTTP(l *loader, n *node, r *Resource, known keys) {
	known["base_url"] = secret(l, &r.BaseURL, webURL)
	known["header"] = value(l, &r.Header, filled)
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	l.fields(n, known, "base_url")
	if header := n.get("header"); header != nil && n.get("credential") == nil {
		l.fault(header.line, "header says where the credential goes, but there is none; add credential: NAME")
	}
}
