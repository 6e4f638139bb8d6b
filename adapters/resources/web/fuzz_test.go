package web

import (
	"net/url"
	"testing"
)

func FuzzPageAndFeed(f *testing.F) {
	f.Add([]byte(`<title>T</title><base href="/a/"><svg><script>x</script></svg><article><p>Words <a href="b?c">link</a></article>`))
	f.Add([]byte(`<?xml version="1.0" encoding="latin1"?><rss><channel><item><guid>1</guid><link href="/a"/><description>&lt;b&gt;x&nbsp;</description></item></channel></rss>`))
	f.Add([]byte(`{"version":"https://jsonfeed.org/version/1.1","items":[{"id":1,"content_html":"<p>x"}]}`))
	address := &url.URL{Scheme: "https", Host: "example.com"}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, read := range []func(answer) ([]entry, bool){xmlEntries, jsonEntries} {
			if entries, _ := read(answer{url: address, body: body}); len(entries) > len(body)/2 {
				t.Fatalf("%q has %d entries", body, len(entries))
			}
		}
		if title, _, err := readable(body, address); err == nil && len(title) > maxTitleBytes {
			t.Fatalf("%q has a title of %d bytes", body, len(title))
		}
	})
}
