package policy

import (
	"encoding/json"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

const maxHostBytes = 253

var (
	errHost = errors.New("must be a host name or an IP address, with no user, port or path")
	// Underscores are common in private names, which the strict profile refuses.
	hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false))
	hostName    = regexp.MustCompile(`^[a-z0-9_*][a-z0-9_*-]*(\.[a-z0-9_*-]+)*$`)
	// numericEnd finds what resolvers may read as an address: 127.1, 2130706433, 0x7f.0.0.1, 010.0.0.1.
	numericEnd = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)
	octetGlob  = regexp.MustCompile(`^((0|[1-9*][\d*]{0,2})\.){1,3}(0|[1-9*][\d*]{0,2})$`)
)

// NormalHost returns the one spelling of a host: an unmapped IP address, or a lower-case ASCII name with no final dot.
func NormalHost(given string) (string, error) {
	if len(given) > 4*maxHostBytes || strings.Contains(given, "*") {
		return "", errHost
	}
	if strings.HasPrefix(given, "[") && strings.HasSuffix(given, "]") {
		given = given[1 : len(given)-1]
	}
	name, err := asciiName(given)
	if err != nil {
		name = given
	}
	if ip, err := netip.ParseAddr(name); err == nil && ip.Zone() == "" {
		return ip.Unmap().String(), nil
	}
	switch {
	case err != nil || strings.Contains(name, "*"):
		return "", errHost
	case numericEnd.MatchString(name):
		return "", errors.New("must give an IP address as four decimal numbers, such as 192.0.2.1")
	}
	return name, nil
}

func asciiName(given string) (string, error) {
	name, err := hostProfile.ToASCII(given) // It takes invalid UTF-8 for U+FFFD, which no name may hold.
	if name = strings.TrimSuffix(name, "."); err != nil || !utf8.ValidString(given) || len(name) > maxHostBytes || !hostName.MatchString(name) {
		return "", errHost
	}
	return name, nil
}

func parseHost(raw json.RawMessage) (value, error) {
	given, err := unquote(raw)
	if err != nil {
		return value{}, err
	}
	host, err := NormalHost(given)
	return value{normal: encode(host), key: host}, err
}

// hostPattern matches addresses or names, never both. The zero one matches every host.
type hostPattern struct {
	block netip.Prefix
	// labels holds a glob for each label of a name, or each number of an IPv4 address.
	labels []string
	octets bool
}

func compileHost(text string) (pattern, error) { return newHostPattern(text) }

func newHostPattern(text string) (hostPattern, error) {
	wrong := errors.New(`is not a host pattern such as "db1", "*.example.com", "10.0.1.*" or "10.0.0.0/16"`)
	if text == "*" {
		return hostPattern{}, nil
	}
	if block, err := netip.ParsePrefix(text); err == nil {
		if block.Addr().Is4In6() && block.Bits() >= 96 {
			block = netip.PrefixFrom(block.Addr().Unmap(), block.Bits()-96)
		}
		return hostPattern{block: block.Masked()}, nil
	}
	if !strings.Contains(text, "*") {
		host, err := NormalHost(text)
		if err != nil {
			return hostPattern{}, wrong
		}
		if ip, err := netip.ParseAddr(host); err == nil {
			return hostPattern{block: netip.PrefixFrom(ip, ip.BitLen())}, nil
		}
		return hostPattern{labels: strings.Split(host, ".")}, nil
	}
	name, err := asciiName(text)
	p := hostPattern{labels: strings.Split(name, "."), octets: octetGlob.MatchString(name)}
	for p.octets && len(p.labels) < 4 && strings.HasSuffix(name, ".*") {
		p.labels = append(p.labels, "*")
	}
	// A star in a label that is not ASCII would end up inside its encoded form.
	encoded := func(label string) bool { return strings.HasPrefix(label, "xn--") && strings.Contains(label, "*") }
	if err != nil || slices.ContainsFunc(p.labels, encoded) || p.octets && len(p.labels) < 4 ||
		!p.octets && (numericEnd.MatchString(name) || strings.Trim(name, "0123456789.*") == "") {
		return hostPattern{}, wrong
	}
	return p, nil
}

// match keeps a star within its label, except that a leading "*." stands for one label or more.
func (p hostPattern) match(host string) bool {
	ip, _ := netip.ParseAddr(host)
	switch {
	case p.everything():
		return true
	case p.block.IsValid():
		return p.block.Contains(ip)
	case p.octets != ip.Is4() || ip.Is6():
		return false
	}
	labels := strings.Split(host, ".")
	if extra := len(labels) - len(p.labels); extra > 0 && p.labels[0] == "*" {
		labels = labels[extra:]
	}
	return slices.EqualFunc(p.labels, labels, Matches)
}

// express reports that the pattern names its hosts. One that takes in names which anybody
// can register, such as "*.com" or "example.*", or every address, names nothing.
func (p hostPattern) express() bool {
	wild := func(label string) bool { return strings.Contains(label, "*") }
	switch {
	case p.block.IsValid():
		return p.block.Bits() > 0
	case p.everything():
		return false
	case p.octets:
		return !wild(p.labels[0])
	case len(p.labels) == 1:
		return strings.Trim(p.labels[0], "*") != ""
	}
	fixed := p.labels
	for slices.ContainsFunc(fixed, wild) {
		fixed = fixed[1:]
	}
	domain := strings.Join(fixed, ".")
	suffix, icann := publicsuffix.PublicSuffix("x." + domain)
	public := len(suffix) >= len(domain) && (icann || strings.Contains(suffix, "."))
	return len(fixed) == len(p.labels) || domain != "" && !public
}

func (p hostPattern) everything() bool { return !p.block.IsValid() && p.labels == nil }

func (p hostPattern) prefix() string {
	if p.block.IsSingleIP() {
		return p.block.Addr().String()
	}
	return newGlob(strings.Join(p.labels, ".")).prefix()
}

func (p hostPattern) apart(other pattern) bool {
	if o, ok := other.(hostPattern); ok && p.block.IsValid() && o.block.IsValid() {
		return !p.block.Overlaps(o.block)
	}
	return prefixesDiffer(p, other)
}
