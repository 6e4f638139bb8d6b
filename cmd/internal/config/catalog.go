package config

import (
	"cmp"

	"deputy/adapters/resources/files"
	"deputy/adapters/resources/httpapi"
	"deputy/core/tool"
)

var resourceTypes = map[string]resourceType{
	filesType: {readFiles, openFiles},
	"http":    {readHTTP, openHTTP},
}

func openFiles(r Resource) (tool.Resource, error) {
	return files.New(files.Options{Root: r.Root, PerChannel: r.PerChannel}), nil
}

// openHTTP manages without an address, since grants are checked against the
// resource's tools even after a fault or Offline. No host has a name under .invalid.
func openHTTP(r Resource) (tool.Resource, error) {
	return httpapi.New(httpapi.Options{BaseURL: cmp.Or(r.BaseURL, "https://unset.invalid"), Header: r.Header, Proxy: r.Proxy})
}

func (l *loader) catalog(opened map[string]tool.Resource) {
	catalog, err := tool.NewCatalog(opened)
	if err != nil {
		l.fault(0, "%v", err)
		return
	}
	l.config.Catalog, l.tools = catalog, catalog.Declared()
}
