package sshhost

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"

	"deputy/policy"
)

// endpoint is one SSH server and the user to be there.
type endpoint struct {
	// label is what the operator calls it, and gives to the command that accepts its key.
	label            string
	user, host, port string
}

func (e endpoint) address() string { return net.JoinHostPort(e.host, e.port) }

// parseEndpoint reads [user@]host[:port]. Its error does not repeat the text, which may hold a password.
func parseEndpoint(text string, defaults endpoint) (endpoint, error) {
	e := endpoint{label: text, user: defaults.user, port: defaults.port}
	if host, err := policy.NormalHost(text); err == nil {
		e.host = host
		return e, nil
	}
	wrong := errors.New("is written host, host:port or user@host:port")
	parsed, err := url.Parse("ssh://" + text)
	if err != nil || parsed.Path+parsed.RawQuery+parsed.Fragment != "" {
		return e, wrong
	}
	port, badPort := strconv.ParseUint(cmp.Or(parsed.Port(), e.port), 10, 16)
	e.user, e.port = cmp.Or(parsed.User.Username(), e.user), strconv.Itoa(int(port))
	e.host, err = policy.NormalHost(parsed.Hostname())
	if _, password := parsed.User.Password(); err != nil || badPort != nil || port == 0 || password {
		return e, wrong
	}
	return e, nil
}

// directory knows the way to each host.
type directory struct {
	defaults endpoint
	named    map[string]endpoint
	jumps    []endpoint
}

func newDirectory(options Options) (directory, error) {
	const usualPort = 22
	d := directory{defaults: endpoint{user: options.User, port: strconv.Itoa(cmp.Or(options.Port, usualPort))}, named: map[string]endpoint{}}
	if options.Port < 0 || options.Port > 65535 {
		return d, errors.New("port must be from 1 to 65535")
	}
	for name, text := range options.Hosts {
		if normal, _ := policy.NormalHost(name); normal != name {
			return d, fmt.Errorf("hosts: the name %q must be like a host's, in small letters", name)
		}
		e, err := parseEndpoint(text, d.defaults)
		if err != nil {
			return d, fmt.Errorf("hosts: %s %w", name, err)
		}
		e.label = name
		d.named[name] = e
	}
	for _, text := range options.Jump {
		e, err := d.find(text, endpoint{user: options.User, port: strconv.Itoa(usualPort)})
		if err != nil {
			return d, fmt.Errorf("jump %w", err)
		}
		d.jumps = append(d.jumps, e)
	}
	return d, nil
}

func (d directory) find(text string, defaults endpoint) (endpoint, error) {
	if e, ok := d.named[text]; ok {
		return e, nil
	}
	return parseEndpoint(text, defaults)
}

// route lists the servers to pass, ending with the host. A jump host is reached through those before it.
func (d directory) route(host string) ([]endpoint, error) {
	if i := slices.IndexFunc(d.jumps, func(jump endpoint) bool { return jump.label == host }); i >= 0 {
		return d.jumps[:i+1], nil
	}
	target, err := d.find(host, d.defaults)
	if err != nil {
		return nil, fmt.Errorf("a host %w", err)
	}
	return append(slices.Clone(d.jumps), target), nil
}

// lists reports whether the settings themselves name the server.
func (d directory) lists(e endpoint) bool {
	return d.named[e.label] == e || slices.Contains(d.jumps, e)
}
