package config

import (
	"path/filepath"
	"time"

	"deputy/adapters/resources/sshhost"
	"deputy/core/tool"
)

func readSSH(l *loader, n *node, r *Resource, known keys) opener {
	options := sshhost.Options{
		Hosts:         map[string]string{},
		KnownHosts:    filepath.Join(l.DataDir, KeysFolder, "ssh", l.config.folder(), n.key+".known_hosts"),
		AcceptCommand: "deputy ssh accept " + n.key,
	}
	if l.config.folder() != "" {
		options.AcceptCommand += " --workspace " + l.config.Workspace
	}
	known["user"] = value(l, &options.User, filled)
	known["port"] = value(l, &options.Port, count)
	known["hosts"] = func(hosts *node) {
		for _, host := range l.named(hosts) {
			if address, ok := l.text(host); ok {
				options.Hosts[host.key] = address
			}
		}
	}
	known["jump"] = func(jumps *node) {
		values(l, jumps, filled, func(_ *node, jump string) { options.Jump = append(options.Jump, jump) })
	}
	known["credential"] = l.credential(r)
	l.fields(n, known, "user", "credential")
	options.Gate.MaxTime = r.Timeout + time.Minute // The call's own time-out comes first, and signals the command.
	return func() (tool.Resource, error) { return sshhost.New(options) }
}
