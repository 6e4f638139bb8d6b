package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"

	"deputy/adapters/egress"
	"deputy/adapters/resources/web"
	"deputy/core/tool"
	"deputy/policy"
)

type resolver struct{}

func (resolver) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "search.test" {
		return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
}

// call makes one call in a network where every address leads to the handler.
func call(t *testing.T, engine web.Engine, handler http.HandlerFunc, action, arguments string) (string, tool.Code) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	r, err := web.New(web.Options{Engine: engine, SearchURL: "http://search.test", Gate: egress.Gate{Resolver: resolver{}, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}})
	var args policy.Args
	if err = errors.Join(err, json.Unmarshal([]byte(arguments), &args)); err != nil {
		t.Fatal(err)
	}
	data, err := r.Call(t.Context(), tool.Call{Action: action, Args: args, Credential: "the-key"})
	if definite, ok := errors.AsType[*tool.Error](err); ok {
		return definite.Message, definite.Code
	} else if err != nil {
		t.Fatal(err)
	}
	return string(data), ""
}

func TestFetch(t *testing.T) {
	pdf, err := os.ReadFile("../../documents/testdata/fpdf.pdf")
	if err != nil {
		t.Fatal(err)
	}
	prose := strings.Repeat("<p>The harbour froze early that year, and the ferries, one by one, stayed in port.</p>", 15)
	for _, c := range []struct {
		name, contentType, body, want, without string
		code                                   tool.Code
	}{
		{"article", "text/html", `<title>Ice</title><nav><a href="/menu">Menu</a></nav><article>` + prose + `<p>See <a href="../map">the map</a>.</p></article>`, "See the map <http://site.test/map>.", "Menu", ""},
		{"index", "text/html", `<title>Ice</title><script>code()</script><ul><li><a href="x">One</a><li><a href="javascript:y">Two</a></ul>`, "One <http://site.test/a/x>", "code()", ""},
		{"header charset", "text/plain; charset=gbk", "\xd6\xd0\xce\xc4", "中文", "", ""},
		{"meta charset", "text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本", "", ""},
		{"undeclared UTF-8", "text/html", prose + "<p>café", "café", "", ""},
		{"JSON", "application/json", `{"a":1}`, `{\"a\":1}`, "", ""},
		{"PDF", "application/octet-stream", string(pdf), "[Page 1]", "", ""},
		{"image", "image/png", "\x89PNG\x00", "image/png", "", tool.Failed},
		{"deep", "text/html", strings.Repeat("<div>", 100_000), "could not be read", "", tool.Failed},
		{"huge", "text/plain", strings.Repeat("a", 20<<20+1), "larger than", "", tool.TooLarge},
	} {
		got, code := call(t, web.Brave, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Subscription-Token") != "" {
				t.Error("a page was sent the search key")
			}
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
		}, "fetch", `{"url":"http://site.test/a/b"}`)
		if code != c.code || !strings.Contains(got, c.want) || c.without != "" && strings.Contains(got, c.without) {
			t.Errorf("%s: %s %.2000s", c.name, code, got)
		}
	}
	for host, want := range map[string]tool.Code{"site.test": tool.NotFound, "search.test": tool.NotAllowed} {
		if got, code := call(t, web.SearXNG, http.NotFound, "fetch", `{"url":"http://`+host+`/"}`); code != want {
			t.Errorf("%s: %s %s", host, code, got)
		}
	}
}

func TestSearch(t *testing.T) {
	const want = `{"results":[{"title":"Ice","url":"https://a.example/","snippet":"cold & hard"}]}`
	for engine, c := range map[web.Engine]struct{ request, key, response string }{
		web.SearXNG: {"/search?format=json&q=ice+%26+snow&time_range=month", "", `{"query":"ice","results":[{"url":null,"title":"x"},
			{"url":"https://A.example","title":"Ice","content":"cold & hard","engine":"bing","score":1.0,"publishedDate":null}],"answers":[],"unresponsive_engines":[["google","timeout"]]}`},
		web.Brave: {"/res/v1/web/search?count=10&freshness=pm&q=ice+%26+snow&text_decorations=false", "the-key", `{"type":"search","query":{"original":"ice"},
			"web":{"type":"search","results":[{"type":"search_result","title":"Ice","url":"https://a.example/","description":"cold &amp; hard"}]}}`},
	} {
		got, _ := call(t, engine, func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != c.request || r.Header.Get("X-Subscription-Token") != c.key {
				t.Errorf("%s was asked %s", engine, r.RequestURI)
			}
			_, _ = io.WriteString(w, c.response)
		}, "search", `{"query":"ice & snow","recent":"month"}`)
		if got != want {
			t.Errorf("%s: %s", engine, got)
		}
	}
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{403, "", "search.formats"}, {302, "", "HTTP 302"}, {429, "", "HTTP 429"}, {200, "<html>", "search_url"},
		{200, `{"results":[],"unresponsive_engines":[["google","CAPTCHA"]]}`, "CAPTCHA"},
	} {
		got, code := call(t, web.SearXNG, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "http://site.test/")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}, "search", `{"query":"ice"}`)
		if code == "" || !strings.Contains(got, c.want) {
			t.Errorf("HTTP %d: %s", c.status, got)
		}
	}
}
