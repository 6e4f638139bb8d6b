package config

import (
	"cmp"
	"fmt"

	"deputy/adapters/egress"
	"deputy/adapters/resources/web"
	"deputy/core/tool"
	"deputy/policy"
)

func readWeb(l *loader, n *node, r *Resource, known keys) opener {
	var engine web.Engine
	known["search"] = value(l, &engine, oneOf[web.Engine](l, string(web.SearXNG), string(web.Brave)))
	known["search_url"] = secret(l, &r.BaseURL, webURL)
	var allowed []string
	known["allow_hosts"] = func(list *node) {
		for _, item := range list.items() {
			var host string
			value(l, &host, filled)(item)
			allowed = append(allowed, host)
		}
	}
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	l.fields(n, known)
	switch engine {
	case web.SearXNG:
		l.require(n, "search_url")
	case web.Brave:
		l.require(n, "credential")
	}
	if key := n.get("credential"); key != nil && engine != web.Brave {
		l.fault(key.line, "a credential is only for search: brave; pages are fetched without one")
	}
	if key := n.get("search_url"); key != nil && n.get("search") == nil {
		l.fault(key.line, "search_url needs search: searxng or search: brave")
	}
	return func() (tool.Resource, error) {
		named, err := policy.NameHosts(allowed...)
		if err != nil {
			return nil, fmt.Errorf("allow_hosts: %w", err)
		}
		options := web.Options{Engine: engine, SearchURL: r.BaseURL, Gate: egress.Gate{Named: named, Proxy: r.Proxy}}
		if engine == web.SearXNG {
			options.SearchURL = cmp.Or(r.BaseURL, unsetURL)
		}
		return web.New(options)
	}
}
