package egress

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"time"

	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage/lease"
)

const (
	defaultMaxBytes = 64 << 20
	defaultMaxTime  = 10 * time.Minute
	dialTime        = 10 * time.Second
)

// Resolver looks names up, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Gate makes the connections whose destination a model can influence. It reaches public addresses,
// and others only if they are named. The zero Gate is ready for use.
type Gate struct {
	// Named is what the resource's own settings name: see policy.NameHosts.
	Named policy.Hosts
	// Proxy is as for the function Proxy.
	Proxy string
	// MaxBytes caps what one connection or response delivers, and MaxTime how long it lasts. Zero means 64 MiB and 10 minutes.
	MaxBytes int64
	MaxTime  time.Duration
	// Resolver and Dial are the system's when nil. Dial is given IP addresses only, or the proxy's own.
	Resolver Resolver
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

// Pass is the gate as it stands for one call. It holds nothing that needs closing.
// What it refuses is a *tool.Error, to be found with errors.As: nothing was sent to that destination.
type Pass struct {
	gate  Gate
	reach tool.Reach
}

// For returns the pass of a call.
func (g Gate) For(call tool.Call) Pass {
	g.MaxBytes, g.MaxTime = cmp.Or(g.MaxBytes, defaultMaxBytes), cmp.Or(g.MaxTime, defaultMaxTime)
	if g.Resolver == nil {
		g.Resolver = net.DefaultResolver
	}
	if g.Dial == nil {
		g.Dial = new(net.Dialer).DialContext
	}
	g.Dial = lease.Guard(g.Dial)
	return Pass{g, call.Reach}
}

// DialContext opens a TCP connection to host:port. The gate's own proxy carries all
// connections, and the environment's those to ports 80 and 443. ctx bounds only the dialling.
func (p Pass) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	proxy, err := p.proxyFor(address)
	if err != nil {
		return nil, err
	}
	var conn net.Conn
	if proxy == nil {
		conn, err = p.direct(ctx, "tcp", address)
	} else {
		conn, err = p.tunnel(ctx, proxy, address)
	}
	if err != nil {
		return nil, err
	}
	return &cappedConn{conn, capped{conn, p.gate.MaxBytes, p.gate.MaxBytes}, time.AfterFunc(p.gate.MaxTime, func() { conn.Close() })}, nil
}

// direct dials the very addresses that were judged, so that a second lookup cannot change them.
func (p Pass) direct(ctx context.Context, network, address string) (net.Conn, error) {
	targets, err := p.judge(ctx, address)
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		limited, cancel := context.WithTimeout(ctx, max(dialTime/time.Duration(len(targets)), 2*time.Second))
		conn, err := p.gate.Dial(limited, network, target)
		if cancel(); err == nil {
			p.reach.Note(address + " at " + target)
			return conn, nil
		}
	}
	p.reach.Note(address + " unreachable")
	return nil, tool.Unsentf(tool.Unavailable, "Could not connect to %s.", address)
}

// judge resolves host:port, and refuses it unless each of its addresses is public or named.
func (p Pass) judge(ctx context.Context, address string) (targets []string, err error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		host, err = policy.NormalHost(host)
	}
	if err != nil {
		return nil, tool.Errorf(tool.InvalidArguments, "%.300q is not a plain host and port.", address)
	}
	ip, err := netip.ParseAddr(host)
	ips := []netip.Addr{ip}
	if err != nil {
		if ips, err = p.gate.Resolver.LookupNetIP(ctx, "ip", host); err != nil || len(ips) == 0 {
			p.reach.Note(address + " not found")
			return nil, tool.Unsentf(tool.Unavailable, "The name %s could not be resolved.", host)
		}
	}
	named := func(host string) bool { return p.gate.Named.Has(host, port) || p.reach.Named.Has(host, port) }
	for _, ip := range ips {
		ip = ip.Unmap()
		target := net.JoinHostPort(ip.String(), port)
		if !public(ip) && !named(host) && !named(ip.String()) {
			p.reach.Note(address + " at " + target + " refused")
			return nil, tool.Unsentf(tool.NotAllowed, "%s is not a public address, and neither the bot's grant nor the resource's settings name it.", address)
		}
		targets = append(targets, target)
	}
	return targets, nil
}
