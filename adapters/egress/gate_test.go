package egress_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"deputy/adapters/egress"
	"deputy/core/tool"
	"deputy/policy"
)

// world is a network in which every address leads to one test server, so that no real one is ever dialled.
type world struct {
	egress.Gate
	mu             sync.Mutex
	dialled, noted []string
}

func (*world) LookupNetIP(_ context.Context, _, host string) (ips []netip.Addr, _ error) {
	for _, ip := range map[string][]string{"site.test": {"203.0.113.1"}, "wiki.test": {"10.0.1.5"}, "mixed.test": {"203.0.113.1", "::ffff:10.0.1.5"}}[host] {
		ips = append(ips, netip.MustParseAddr(ip))
	}
	return ips, nil
}

func (w *world) log(list *[]string, entry string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, entry)
}

func newWorld(t *testing.T) *world {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"+r.Host+" "+r.Header.Get("Proxy-Authorization"))
			conn.Close()
		case r.URL.Query().Has("to"):
			http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
		case r.URL.Path == "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, 100_000))
			zipped.Close()
		default:
			_, _ = io.WriteString(w, r.RequestURI)
		}
	}))
	t.Cleanup(server.Close)
	w := &world{}
	w.Resolver, w.Dial = w, func(ctx context.Context, network, address string) (net.Conn, error) {
		w.log(&w.dialled, address)
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return w
}

func (w *world) pass(named ...string) egress.Pass {
	hosts, _ := policy.NameHosts(named...)
	return w.For(tool.Call{Reach: tool.Reach{Named: hosts, Record: func(d string) { w.log(&w.noted, d) }, Check: func(url string) bool { return !strings.HasSuffix(url, "/secret") }}})
}

func get(pass egress.Pass, url string) (string, error) {
	response, err := pass.Client().Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func code(err error) tool.Code {
	if definite, ok := errors.AsType[*tool.Error](err); ok {
		return definite.Code
	}
	return ""
}

func TestWhatIsNotPublicIsNeverDialled(t *testing.T) {
	w := newWorld(t)
	for _, host := range strings.Fields(`127.0.0.1 ::1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 fe80::1 fd00::1 fec0::1 100.64.0.1 224.0.0.1 ff02::1 0.0.0.0 :: 0.1.2.3
		255.255.255.255 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: wiki.test mixed.test`) {
		if _, err := w.pass("*", "0.0.0.0/0", "::/0").DialContext(t.Context(), "tcp", net.JoinHostPort(host, "81")); code(err) != tool.NotAllowed {
			t.Errorf("%s: %v", host, err)
		}
	}
	if _, err := w.pass().DialContext(t.Context(), "tcp", "2130706433:81"); code(err) != tool.InvalidArguments || len(w.dialled) > 0 {
		t.Errorf("%v; dialled %v", err, w.dialled)
	}
}

func TestPublicAndNamedAddressesAreDialledAsJudged(t *testing.T) {
	for named, want := range map[string]tool.Code{"wiki.test": "", "10.0.1.*": "", "10.0.0.0/8": "", "http://wiki.test:81/x": "", "http://wiki.test": tool.NotAllowed, "site.test": tool.NotAllowed} {
		w := newWorld(t)
		if _, err := get(w.pass(named), "http://WIKI.test.:81/"); code(err) != want || slices.Equal(w.dialled, []string{"10.0.1.5:81"}) != (want == "") {
			t.Errorf("%s: %v; dialled %v", named, err, w.dialled)
		}
	}
	w := newWorld(t)
	w.Named, _ = policy.NameHosts("wiki.test")
	for _, host := range []string{"site.test", "[64:ff9b::cb00:7101]", "wiki.test"} {
		if _, err := get(w.pass(), "http://"+host); err != nil {
			t.Error(err)
		}
	}
}

func TestEachRedirectIsJudgedAndNoted(t *testing.T) {
	w := newWorld(t)
	_, err := get(w.pass(), "http://site.test/?to=http://wiki.test/")
	if want := []string{"site.test:80 at 203.0.113.1:80", "wiki.test:80 at 10.0.1.5:80 refused"}; code(err) != tool.NotAllowed || !slices.Equal(w.noted, want) {
		t.Errorf("%v; noted %q", err, w.noted)
	}
	for to, want := range map[string]tool.Code{"/open": "", "/secret": tool.NotAllowed, "http://u:p@site.test/": tool.NotAllowed} {
		if _, err := get(w.pass(), "http://site.test/?to="+to); code(err) != want {
			t.Errorf("%s: %v", to, err)
		}
	}
}

func TestSizeAndTimeAreCapped(t *testing.T) {
	w := newWorld(t)
	for limit, want := range map[int64]tool.Code{100_000: "", 99_999: tool.TooLarge} {
		w.MaxBytes = limit
		if body, err := get(w.pass(), "http://site.test/bomb"); code(err) != want || int64(len(body)) != limit {
			t.Errorf("%d: %d bytes, %v", limit, len(body), err)
		}
	}
	w.MaxTime = time.Millisecond
	conn, err := w.pass().DialContext(t.Context(), "tcp", "site.test:81")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(conn).ReadByte(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a silent connection ended with %v", err)
	}
}

func TestAProxyIsAskedOnlyForWhatPasses(t *testing.T) {
	w := newWorld(t)
	w.Proxy = "http://u:p@proxy.test:3128"
	_, fetched := get(w.pass(), "http://wiki.test/")
	_, tunnelled := w.pass().DialContext(t.Context(), "tcp", "wiki.test:22")
	if code(fetched) != tool.NotAllowed || code(tunnelled) != tool.NotAllowed || len(w.dialled) > 0 {
		t.Fatalf("%v, %v; dialled %v", fetched, tunnelled, w.dialled)
	}
	if body, err := get(w.pass(), "http://site.test/a"); body != "http://site.test/a" {
		t.Errorf("%q, %v", body, err)
	}
	conn, err := w.pass().DialContext(t.Context(), "tcp", "site.test:22")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if greeting, _ := io.ReadAll(conn); string(greeting) != "site.test:22 Basic dTpw" || !slices.Equal(w.dialled, []string{"proxy.test:3128", "proxy.test:3128"}) {
		t.Errorf("%q; dialled %v", greeting, w.dialled)
	}
}
