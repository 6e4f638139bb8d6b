package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"deputy/adapters/resources/plugin"
	"deputy/core/tool"
)

const pluginType = "plugin"

// manifestFile is where a plugin's tools came from. A shipped manifest has only a digest.
type manifestFile struct {
	path, digest string
	// line is where the config names it.
	line int
}

// errToolsUnknown is an opener's error after a fault that has been reported.
var errToolsUnknown = errors.New("its tools are unknown")

// readPlugin reads the type plugin, and those that are named after a shipped manifest.
func readPlugin(l *loader, n *node, r *Resource, known keys) opener {
	known["base_url"] = secret(l, &r.BaseURL, webURL)
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	var manifest *plugin.Manifest
	if r.Type == pluginType {
		known["manifest"] = func(n *node) { manifest = l.ownManifest(n, r) }
		l.require(n, "manifest")
	} else {
		name := "manifests/" + r.Type + ".yaml"
		text, _ := plugin.Shipped.ReadFile(name) // resourceTypes names only those that are there.
		manifest = l.manifest(name, string(text), r)
	}
	l.fields(n, known)
	if manifest != nil && manifest.BaseURL == "" {
		l.require(n, "base_url")
	}
	return func() (tool.Resource, error) {
		if manifest == nil {
			return nil, errToolsUnknown
		}
		manifest.BaseURL = cmp.Or(r.BaseURL, manifest.BaseURL, unsetURL)
		return plugin.New(*manifest, r.Proxy)
	}
}

func (l *loader) ownManifest(n *node, r *Resource) *plugin.Manifest {
	var path string
	if value(l, &path, filled)(n); path == "" {
		return nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.Path), path)
	}
	text, _, err := readText(path)
	if err != nil {
		l.fault(n.line, "manifest %s: %s", l.conceal(path), strings.ReplaceAll(err.Error(), "config file", "manifest"))
		return nil
	}
	r.manifest.path, r.manifest.line = path, n.line
	return l.manifest(path, text, r)
}

// manifest returns nil after a fault, which it reports at the manifest's own file and line.
func (l *loader) manifest(file, text string, r *Resource) *plugin.Manifest {
	r.manifest.digest = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	m := manifestReader{&loader{report: &report{file: file}}}
	manifest := m.read(text)
	if l.faults = append(l.faults, m.faults...); len(m.faults) > 0 {
		return nil
	}
	return &manifest
}

// guardManifests refuses a manifest in a folder that a bot of any workspace can be given:
// whoever writes a manifest decides where its credential goes.
func (l *loader) guardManifests() {
	var all []Resource
	for _, c := range append([]*Config{l.config}, l.config.others...) {
		for _, r := range c.Resources {
			all = append(all, r)
		}
	}
	for _, r := range all {
		if r.manifest.path == "" {
			continue
		}
		for _, other := range all {
			if other.mayChange(r.manifest.path) {
				l.fault(r.manifest.line, "this manifest lies in the root of a %s resource, where a bot could change it; move it beside the config", other.Type)
			}
		}
	}
}
