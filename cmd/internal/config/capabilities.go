package config

import (
	"cmp"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/host"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

func (l *loader) capabilities(section *node) {
	l.config.Capabilities = map[string]host.Capability{}
	if l.root.get("listen") == nil {
		l.fault(section.line, "capabilities needs a port to hear peers on; add listen: 127.0.0.1:8787 at the top level")
	}
	for _, n := range l.named(section) {
		if policy.IsCapability(n.key) {
			l.config.Capabilities[n.key] = l.capability(n)
		} else {
			l.fault(n.line, `%s cannot be a capability's name; use at most 40 letters (A to Z), digits, "-" and "_"`, quote(n.key))
		}
	}
}

func (l *loader) capability(n *node) (c host.Capability) {
	spec := tool.Spec{Schema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"text": {Type: "string"}}, Required: []string{"text"}}}
	before := l.doubts()
	l.fields(n, keys{
		"channel":     value(l, &c.Channel, l.lender),
		"as":          value(l, &c.As, nameIn(l, "people", l.config.People)),
		"description": value(l, &spec.Description, filled),
		"prompt":      value(l, &c.Prompt, filled),
		"memory":      value(l, &c.Memory, boolean),
		"schema":      func(n *node) { spec.Schema = manifestReader{l}.schema(n, "object", keys{}) },
		"grants":      func(*node) {}, // Read below, once the bot is known.
	}, "channel")
	bot := l.botIn(c.Channel)
	c.As = cmp.Or(c.As, l.config.Bots[bot].Holder)
	if c.Account = l.accountIn(c.Channel, l.config.People[c.As]); c.Account == "" && l.doubts() == before {
		l.fault(n.line, "%s needs a person whose authority applies; add as: NAME, or give the bot %s a holder", n.label(), bot)
	}
	if grants := n.get("grants"); grants != nil {
		c.Grants, _ = l.grants(grants, storage.CapabilityLayer, l.layers[bot])
	}
	var err error
	if c.Content, err = tool.New(n.key, spec, nil); err != nil {
		l.fault(cmp.Or(n.get("schema"), n).line, "%v", err)
	}
	return c
}
