package egress

import (
	"net/netip"
	"slices"
)

var (
	nat64  = netip.MustParsePrefix("64:ff9b::/96")
	global = netip.MustParsePrefix("2000::/3")
	// special is what IsGlobalUnicast and IsPrivate leave to be refused.
	// See https://www.iana.org/assignments/iana-ipv4-special-registry and its IPv6 twin.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"), // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
		netip.MustParsePrefix("2001::/32"),        // Teredo and
		netip.MustParsePrefix("2002::/16"),        // 6to4 wrap an IPv4 address
	}
)

// public reports whether an unmapped address is an ordinary one on the internet.
func public(ip netip.Addr) bool {
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && (ip.Is4() || global.Contains(ip)) &&
		!slices.ContainsFunc(special, func(block netip.Prefix) bool { return block.Contains(ip) })
}
