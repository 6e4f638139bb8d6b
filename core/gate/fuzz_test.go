package gate

import (
	"slices"
	"strings"
	"testing"

	"deputy/policy"
)

// FuzzURLsIn wants a URL that was written to be found, and nothing found that was not written.
func FuzzURLsIn(f *testing.F) {
	f.Add("see (https://example.com/a_(b)). 或者HTTP://example.org/x看看，", "<https://example.net|label>")
	f.Add("**https://example.com/?q=1**", "http://")
	f.Fuzz(func(t *testing.T, before, after string) {
		const url = "https://example.com/a?b=c"
		text := before + " " + url + ". " + after
		found := urlsIn(text)
		if !slices.Contains(found, url) && strings.Count(before, "://") < 1000 {
			t.Errorf("%q gives only %q", text, found)
		}
		for _, reading := range found {
			if !strings.Contains(text, reading) || strings.ContainsAny(reading, " \t\r\n<>\"") {
				t.Errorf("%q gives %q", text, reading)
			}
			if u, err := policy.NormalURL(reading); err == nil && u.Scheme != "http" && u.Scheme != "https" {
				t.Errorf("%q vouches for %s", text, u)
			}
		}
	})
}
