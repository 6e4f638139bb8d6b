package config

import "strings"

// fallbacks reads each resource's fallback key, once the catalog is known. The section may be absent.
func (l *loader) fallbacks(section *node) {
	for name, r := range l.config.Resources {
		if section == nil || section.get(name) == nil || section.get(name).get("fallback") == nil {
			continue
		}
		r.Fallbacks = map[string]string{}
		for _, n := range l.named(section.get(name).get("fallback")) {
			var other string
			if value(l, &other, filled)(n); other != "" {
				r.Fallbacks[name+"."+n.key] = other
				l.checkFallback(n.line, name+"."+n.key, other)
			}
		}
		l.config.Resources[name] = r
	}
}

// checkFallback leaves the tools of remote resources to be checked when they are called.
func (l *loader) checkFallback(line int, name, other string) {
	catalog := l.config.Catalog
	if catalog == nil {
		return
	}
	for _, named := range []string{name, other} {
		resource, _, _ := strings.Cut(named, ".")
		if _, declared := l.config.Resources[resource]; declared && (catalog.Resources()[resource] == nil || catalog.Remotes()[resource] != nil) {
			return
		}
		if err := l.config.CheckTool(named); err != nil {
			l.fault(line, "fallback: %s", l.conceal(err.Error()))
			return
		}
	}
	if err := catalog.Get(name).CheckFallback(catalog.Get(other)); err != nil {
		l.fault(line, "%s cannot be the fallback of %s: %v", quote(other), quote(name), err)
	}
}
