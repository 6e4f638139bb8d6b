package config

import (
	"errors"
	"fmt"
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

// A resourceType reads a resource's keys, which are the common ones and its own, and returns how to open it.
type resourceType func(l *loader, n *node, r *Resource, common keys) opener

// An opener does no I/O. It is called even after a fault and Offline, since grants are checked against the resource's tools.
type opener func() (tool.Resource, error)

var resourceName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// resources reads the section, which may be absent, and builds the catalog.
func (l *loader) resources(section *node) {
	declared := slices.Clone(l.named(section))
	if l.root.get("bots") == nil && (section == nil || section.get(filesType) == nil) {
		kind := &node{shape: scalar, key: "type", text: filesType}
		declared = append(declared, &node{shape: mapping, key: filesType, children: []*node{kind}})
	}
	opened := builtIn()
	for _, n := range declared {
		if resource := l.resource(n); resource != nil {
			opened[n.key] = resource
		} else {
			l.opaque = append(l.opaque, n.key)
		}
	}
	l.guardPrograms(declared)
	l.addEvents(opened)
	l.catalog(opened)
	l.fallbacks(section)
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
	var open opener
	if known {
		open = kind(l, n, &resource, keys{
			"type":       func(*node) {},
			"fallback":   func(*node) {},
			"timeout":    value(l, &resource.Timeout, duration),
			"local_only": value(l, &resource.LocalOnly, l.localOnly),
			"trusted":    value(l, &resource.Trusted, boolean),
		})
	}
	if err := CheckResourceName(n.key); err != nil {
		l.fault(n.line, "%v", err)
		return nil
	}
	if !known {
		return nil
	}
	l.config.Resources[n.key] = resource
	opened, err := open()
	if errors.Is(err, errToolsUnknown) {
		return nil
	}
	if err != nil {
		l.fault(n.line, "%s: %s", n.label(), l.conceal(err.Error()))
		return nil
	}
	return opened
}

// mayChange reports whether a path lies in a folder that the resource can write in.
func (r Resource) mayChange(path string) bool {
	holds := func(folder string) bool { return folder != "" && leadsThrough(path, folder) }
	return holds(r.Root) || slices.ContainsFunc(r.writable, holds)
}

// RunsPrograms reports whether any resource would use the sandbox.
func (c *Config) RunsPrograms() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Resources)), func(r Resource) bool {
		return r.Type == "shell" || r.Type == "browser" || r.command != nil
	})
}

// CheckResourceName says why a resource cannot have a name, if it cannot.
func CheckResourceName(name string) error {
	if !resourceName.MatchString(name) {
		return fmt.Errorf(`%s cannot be a resource's name; use at most 40 letters (A to Z), digits, "-" and "_"`, quote(name))
	}
	if builtIn()[name] != nil {
		return fmt.Errorf("%s is the name of a built-in resource; choose another", quote(name))
	}
	return nil
}
