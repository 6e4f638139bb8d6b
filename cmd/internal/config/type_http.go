package config

import (
	"cmp"

	"deputy/adapters/resources/httpapi"
	"deputy/core/tool"
)

// unsetURL stands in for an address that is missing. No host has a name under .invalid.
const unsetURL = "https://unset.invalid"

func readHTTP(l *loader, n *node, r *Resource, known keys) opener {
	known["base_url"] = secret(l, &r.BaseURL, webURL)
	known["header"] = value(l, &r.Header, filled)
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	l.fields(n, known, "base_url")
	if header := n.get("header"); header != nil && n.get("credential") == nil {
		l.fault(header.line, "header says where the credential goes, but there is none; add credential: NAME")
	}
	return func() (tool.Resource, error) {
		return httpapi.New(httpapi.Options{BaseURL: cmp.Or(r.BaseURL, unsetURL), Header: r.Header, Proxy: r.Proxy})
	}
}
