package config

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"deputy/adapters/resources/shell"
	"deputy/core/tool"
	"deputy/policy"
)

func readShell(l *loader, n *node, r *Resource, known keys) opener {
	o := shell.Options{Root: l.channelsRoot(n), Hidden: []string{l.DataDir, l.Path}}
	var megabytes int
	known["hosts"] = func(n *node) { values(l, n, filled, func(_ *node, host string) { o.Hosts = append(o.Hosts, host) }) }
	known["memory_mb"] = value(l, &megabytes, count)
	known["proxy"] = secret(l, &r.Proxy, proxyURL)
	known["credential"] = l.credential(r)
	known["credential_host"] = value(l, &o.CredentialHost, origin)
	known["credential_env"] = secret(l, &o.CredentialEnv, nameOfVariable)
	l.fields(n, known)
	if n.get("credential") != nil || n.get("credential_host") != nil || n.get("credential_env") != nil {
		l.require(n, "credential", "credential_host")
	}
	o.Memory, o.Gate.Proxy = int64(megabytes)<<20, r.Proxy
	return func() (tool.Resource, error) {
		resource, err := shell.New(o)
		if err != nil {
			return nil, fmt.Errorf("hosts: %w", err)
		}
		if !l.Offline {
			err = shell.Check()
		}
		return l.offer(n, resource, err), nil
	}
}

// origin reads one host, which is reached over HTTPS unless it is written with http://.
func origin(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := policy.NormalURL(text)
	if err != nil || u.RequestURI() != "/" {
		return nil, errors.New("should be one host, such as api.example.com or http://build:8080, with no path or wildcard")
	}
	return u, nil
}

// offer withholds the tools of a resource that this machine cannot run. Grants of them are then no fault.
func (l *loader) offer(n *node, resource tool.Resource, lack error) tool.Resource {
	if lack == nil {
		return resource
	}
	l.note("The resource %s is not offered: %v.", n.key, lack)
	l.opaque = append(l.opaque, n.key)
	return withheld{resource}
}

type withheld struct{ tool.Resource }

func (withheld) Tools() []tool.Spec { return nil }
