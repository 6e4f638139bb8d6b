package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
)

// digests fills Config.Digests from the resources section, which may be absent.
func (l *loader) digests(section *node) {
	for name, r := range l.config.Resources {
		sum := sha256.New()
		address, err := url.Parse(r.BaseURL)
		if err != nil {
			address = &url.URL{}
		}
		var root string // As written: its absolute form differs between nodes.
		if section != nil && section.get(name) != nil {
			n := section.get(name)
			if given := n.get("root"); given != nil {
				root, _ = l.text(given)
			}
			all := sha256.New()
			fmt.Fprint(io.MultiWriter(all, sum), r.manifest.digest)
			writeKeys(all, n)
			l.config.Settings[name] = hex.EncodeToString(all.Sum(nil))
			writeKeys(sum, n, "type", "base_url", "root", "timeout", "proxy", "local_only", "trusted")
		}
		fmt.Fprintf(sum, "%q", []string{r.Type, address.Scheme, address.Host, address.Path, root})
		l.config.Digests[name] = hex.EncodeToString(sum.Sum(nil))
	}
}

// writeKeys writes what lies under a value in a fixed order. Variables stay names, so no secret is among it.
func writeKeys(w io.Writer, n *node, except ...string) {
	for _, child := range slices.SortedStableFunc(slices.Values(n.children), func(a, b *node) int { return strings.Compare(a.key, b.key) }) {
		if !slices.Contains(except, child.key) {
			fmt.Fprintf(w, "%q%q(", child.key, child.text)
			writeKeys(w, child)
			fmt.Fprint(w, ")")
		}
	}
}
