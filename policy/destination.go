package policy

import (
	"fmt"
	"slices"
)

// Hosts is the hosts and ranges that an operator has named expressly. The zero Hosts names none.
type Hosts struct {
	// lists must each name a host: a bot's, and those of its ancestors.
	lists [][]urlPattern
}

// NameHosts reads patterns of hosts, which name every port, and of URLs, which name their own.
func NameHosts(texts ...string) (Hosts, error) {
	var list []urlPattern
	for _, text := range texts {
		p, err := compileHost(text)
		if err != nil {
			p, err = compileURL(text)
		}
		if err != nil {
			return Hosts{}, fmt.Errorf("%q %w", text, err)
		}
		list = appendNamed(list, p)
	}
	return Hosts{[][]urlPattern{list}}, nil
}

func appendNamed(list []urlPattern, p pattern) []urlPattern {
	if host, ok := p.(hostPattern); ok {
		p = urlPattern{host: host, port: "*"}
	}
	if named, ok := p.(urlPattern); ok && express(p) {
		return append(list, named)
	}
	return list
}

// express reports that a pattern holds a destination to named hosts, or a text to one value.
func express(p pattern) bool {
	switch p := p.(type) {
	case hostPattern:
		return p.express()
	case urlPattern:
		return p.host.express()
	case addressPattern:
		return p.domain.express()
	case glob:
		return len(p) == 1
	}
	return false
}

// Has reports whether a host, in its normal form, is named with this port.
func (h Hosts) Has(host, port string) bool {
	return len(h.lists) > 0 && every(h.lists, func(list []urlPattern) bool {
		return slices.ContainsFunc(list, func(p urlPattern) bool {
			usual := p.scheme != "https" && port == "80" || p.scheme != "http" && port == "443"
			return p.host.match(host) && (p.port == "*" || p.port == port || p.port == "" && usual)
		})
	})
}

// Named returns what the grants that permit a call name in their host and URL patterns.
func (c Chain) Named(tool Tool, args Args) (hosts Hosts) {
	for _, clauses := range c.permitting(&call{tool: tool, args: args, parsed: map[string][]value{}}) {
		var list []urlPattern
		for _, clause := range clauses {
			for _, condition := range slices.Concat(clause.where, clause.autoWhen) {
				for _, p := range condition.patterns {
					list = appendNamed(list, p)
				}
			}
		}
		hosts.lists = append(hosts.lists, list)
	}
	return hosts
}

// pins reports that grants, and not the model, have chosen a call's destination, or have exempted the call.
func (c Chain) pins(call *call) bool {
	values := call.values(call.tool.Destination)
	names := func(c condition) bool {
		return c.arg == call.tool.Destination && len(values) > 0 && every(values, func(v value) bool {
			return slices.ContainsFunc(c.patterns, func(p pattern) bool { return p.match(v.key) && express(p) })
		})
	}
	return every(c.permitting(call), func(clauses []*clause) bool {
		return slices.ContainsFunc(clauses, func(c *clause) bool {
			return c.exempts(call.tool) || slices.ContainsFunc(c.where, names) || c.autoWhen.pass(call) && slices.ContainsFunc(c.autoWhen, names)
		})
	})
}

// permitting returns the clauses that permit a call in each bot's layer. The other layers are left out, as they never loosen.
func (c Chain) permitting(call *call) (layers [][]*clause) {
	for i, layer := range c {
		if c.isBots(i) {
			clauses := slices.Collect(layer.view(call.tool).candidates(call))
			layers = append(layers, slices.DeleteFunc(clauses, func(c *clause) bool { return c.Mode == Deny || !c.where.pass(call) }))
		}
	}
	return layers
}
