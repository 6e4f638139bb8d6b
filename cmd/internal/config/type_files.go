package config

import (
	"deputy/adapters/resources/files"
	"deputy/core/tool"
)

func readFiles(l *loader, n *node, r *Resource, known keys) opener {
	known["root"] = value(l, &r.Root, l.sharedRoot)
	l.fields(n, known)
	if r.Root == "" {
		r.Root, r.PerChannel = l.channelsRoot(n), true
	}
	return func() (tool.Resource, error) {
		return files.New(files.Options{Root: r.Root, PerChannel: r.PerChannel}), nil
	}
}
