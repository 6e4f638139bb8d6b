package egress_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"deputy/adapters/egress"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage/lease"
)

// leased returns a context whose lease runs out when freeze is called. Nothing cancels it, as when the timer loses its race.
func leased(t *testing.T) (ctx context.Context, freeze func()) {
	l := lease.New(time.Now().Add(time.Hour), func() {})
	t.Cleanup(l.Stop)
	return l.Cover(t.Context()), func() { l.Renew(time.Now()) }
}

func postWith(ctx context.Context, client *http.Client, url string) error {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("pay"))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func loopbackPass(t *testing.T) egress.Pass {
	named, err := policy.NameHosts("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	return egress.Gate{Named: named}.For(tool.Call{})
}

func TestARequestThatWasReadyWhenItsNodeFrozeIsNotWritten(t *testing.T) {
	for _, way := range []string{"HTTP/1.1", "HTTP/2.0", "the gate"} {
		t.Run(way, func(t *testing.T) {
			var arrived atomic.Int32
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if arrived.Add(1); way != "the gate" && r.Proto != way {
					t.Errorf("the request came by %s", r.Proto)
				}
			}))
			client, _ := egress.Client("")
			if server.EnableHTTP2 = way == "HTTP/2.0"; way == "the gate" {
				server.Start()
				client = loopbackPass(t).Client()
			} else {
				server.StartTLS()
				client.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
			}
			defer server.Close()
			if err := postWith(t.Context(), client, server.URL); err != nil { // This leaves a connection that knows of no lease.
				t.Fatal(err)
			}
			ctx, freeze := leased(t)
			ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaderField: func(string, []string) { freeze() }})
			if err := postWith(ctx, client, server.URL); err == nil {
				t.Error("the frozen node's request was answered")
			}
			next, _ := leased(t)
			if err := postWith(next, client, server.URL); err != nil {
				t.Errorf("under the next lease: %v", err)
			}
			if server.Close(); arrived.Load() != 2 {
				t.Errorf("%d requests arrived, want all but the frozen one", arrived.Load())
			}
		})
	}
}

func TestAnOpenConnectionWritesNothingAfterAFreeze(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	ctx, freeze := leased(t)
	conn, err := loopbackPass(t).DialContext(ctx, "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, before := io.WriteString(conn, "GET")
	freeze()
	if _, after := io.WriteString(conn, " /"); before != nil || !errors.Is(after, lease.ErrLapsed) {
		t.Errorf("writing gives %v, and after the freeze %v", before, after)
	}
}
