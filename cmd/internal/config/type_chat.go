package config

import (
	"deputy/core/channels"
	"deputy/core/tool"
)

func readChat(l *loader, n *node, _ *Resource, known keys) opener {
	l.fields(n, known)
	return func() (tool.Resource, error) { return channels.Resource{}, nil }
}
