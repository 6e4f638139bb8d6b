package httpapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"deputy/core/tool"
	"deputy/policy"
)

const secret = "s3cr3t/T0ken+with&signs=="

type api struct {
	*Resource
	t        *testing.T
	server   *httptest.Server
	requests *atomic.Int64
}

// serve starts a TLS server that offers HTTP/2, and a resource that trusts it.
func serve(t *testing.T, options Options, handler http.HandlerFunc) api {
	a := api{t: t, requests: new(atomic.Int64)}
	a.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.requests.Add(1)
		handler(w, r)
	}))
	a.server.EnableHTTP2, a.server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	a.server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	a.server.StartTLS()
	t.Cleanup(a.server.Close)
	options.BaseURL = a.server.URL + "/v1/"
	var err error
	if a.Resource, err = New(options); err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(a.server.Certificate())
	a.reads.TLSClientConfig.RootCAs, a.changes.TLSClientConfig = roots, &tls.Config{RootCAs: roots}
	t.Cleanup(a.reads.CloseIdleConnections)
	return a
}

// call returns the result, or "code: message", or "not definite: message".
func call(ctx context.Context, t *testing.T, r *Resource, action, arguments string) string {
	catalog, err := tool.NewCatalog(map[string]tool.Resource{"api": r})
	if err != nil {
		t.Fatal(err)
	}
	args, failure := catalog.Get("api." + action).Parse(arguments)
	if failure == nil {
		data, err := r.Call(ctx, tool.Call{Action: action, Args: args, Credential: secret, Mask: tool.NewMask(secret)})
		if err == nil {
			return string(data)
		}
		if !errors.As(err, &failure) {
			return "not definite: " + err.Error()
		}
	}
	return string(failure.Code) + ": " + failure.Message
}

func (a api) want(action, arguments, want string) string {
	a.t.Helper()
	got := call(a.t.Context(), a.t, a.Resource, action, arguments)
	if !strings.Contains(got, want) {
		a.t.Errorf("%s %s = %.300s; want %s", action, arguments, got, want)
	}
	return got
}

func TestRequests(t *testing.T) {
	a := serve(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secret {
			w.WriteHeader(http.StatusUnauthorized)
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s [%s] %s", r.Proto, r.Method, r.RequestURI, r.Header.Get("Content-Type"), body)
	})
	a.want("get", `{"path":"a b/é/","query":{"n":5,"t":["x&y","z"]}}`, `{"status":200,"body":"HTTP/2.0 GET /v1/a%20b/%C3%A9/?n=5&t=x%26y&t=z [] "}`)
	a.want("get", `{"path":""}`, "GET /v1/ ")
	a.want("post", `{"path":"/a","body":{"n":12345678901234567890}}`, `HTTP/1.1 POST /v1/a [application/json] {\"n\":12345678901234567890}`)
	a.want("put", `{"path":"/a","body":"[1]"}`, "PUT /v1/a [application/json] [1]")
	a.want("patch", `{"path":"/a","body":"hello"}`, "PATCH /v1/a [text/plain; charset=utf-8] hello")
	a.want("delete", `{"path":"/a/b/../c"}`, "DELETE /v1/a/c [] ")
	a.want("get", `{"path":"/a","body":1}`, "invalid_arguments")
	a.want("post", `{"path":"/a","query":{"_method":"DELETE"}}`, "invalid_arguments")
	host := a.server.Listener.Addr().String()
	a.want("get", `{"path":"//`+host+`/a"}`, "GET /v1/"+host+"/a ")

	keyed := serve(t, Options{Header: "x-api-key"}, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"ok": %t}`, r.Header.Get("X-Api-Key") == secret && r.Header.Get("Authorization") == "")
	})
	keyed.want("get", `{"path":"/"}`, `{"status":200,"body":{"ok":true}}`)
}

func TestAPathCannotBeReadAsAnother(t *testing.T) {
	a := serve(t, Options{}, func(http.ResponseWriter, *http.Request) {})
	for _, path := range []string{"../a", "a/%2e%2e/b", "a%2fb", "a/%252e%252e/b", "/%61", "a/..;/b", "a;x/b", "a?b", "a#b", `a\b`, "a/.. /b", "a/.../b", "a /b", "a\tb"} {
		a.want("get", `{"path":`+strconv.Quote(path)+`}`, "invalid_arguments")
		if _, err := a.Call(t.Context(), tool.Call{Action: "get", Args: policy.Args{"path": tool.Encode(path)}}); err == nil {
			t.Errorf("unparsed, %q is accepted", path)
		}
	}
	if n := a.requests.Load(); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestStatuses(t *testing.T) {
	a := serve(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/v1/"))
		w.Header().Set("Location", "/v1/200")
		w.WriteHeader(status)
		fmt.Fprint(w, "why")
	})
	a.want("get", `{"path":"302"}`, `"status":302,"location":"/v1/200","note":"This is a redirect, and it was not followed."`)
	a.want("post", `{"path":"307"}`, "not followed")
	a.want("get", `{"path":"404"}`, "not_found: HTTP 404 Not Found: why")
	a.want("post", `{"path":"500"}`, "failed: HTTP 500")
	a.want("get", `{"path":"502"}`, "unavailable: HTTP 502")
	a.want("put", `{"path":"502"}`, "not definite: HTTP 502")
	a.want("delete", `{"path":"504"}`, "not definite: HTTP 504")
	if n := a.requests.Load(); n != 7 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestBodiesAreCapped(t *testing.T) {
	a := serve(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		unit := []byte(strings.Repeat(r.FormValue("unit"), 999))
		if r.FormValue("unit") == "NUL" {
			unit = make([]byte, 999)
		}
		for err := error(nil); err == nil; {
			_, err = w.Write(unit)
		}
	})
	for unit, want := range map[string]string{"1": "cut off", "😀a": "cut off", `\u0001`: "cut off", "NUL": "binary"} {
		if got := a.want("get", `{"path":"a","query":{"unit":"`+unit+`"}}`, want); len(got) > tool.MaxResultBytes+100 {
			t.Errorf("%s: %d bytes", unit, len(got))
		}
	}
}

func TestNoCutSplitsASecret(t *testing.T) {
	var echo atomic.Value
	a := serve(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		text := echo.Load().(string)
		switch r.URL.Path {
		case "/v1/error":
			w.WriteHeader(http.StatusForbidden)
		case "/v1/header":
			w.Header().Set("Location", text)
			return
		case "/v1/edge":
			fmt.Fprint(w, strings.Repeat("-", tool.MaxResultBytes-15))
		}
		fmt.Fprint(w, text)
	})
	for _, form := range []string{secret, url.QueryEscape(secret)} {
		echo.Store(form)
		for _, path := range []string{"body", "error", "header", "edge"} {
			if got := a.want("get", `{"path":"`+path+`"}`, tool.Masked); strings.Contains(got, form[4:12]) {
				t.Errorf("%s shows %s", path, form)
			}
		}
	}
}

func TestAChangeIsSentOnceAndThenUncertain(t *testing.T) {
	a := serve(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/drop":
			panic(http.ErrAbortHandler)
		case "/v1/half":
			fmt.Fprint(w, secret[:10])
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		case "/v1/garbage":
			conn, _, _ := w.(http.Hijacker).Hijack()
			fmt.Fprint(conn, secret+"\r\n\r\n")
			conn.Close()
		}
	})
	for _, action := range []string{"post", "put", "patch", "delete"} {
		a.want(action, `{"path":"warm"}`, "200")
		a.want(action, `{"path":"drop"}`, "not definite")
	}
	if n := a.requests.Load(); n != 8 {
		t.Errorf("%d requests were sent", n)
	}
	a.want("post", `{"path":"half"}`, `{"status":200,"note":"The request was accepted, but the answer's body broke off."}`)
	a.want("get", `{"path":"half"}`, "not definite")
	a.want("post", `{"path":"garbage"}`, tool.Masked)
}

func TestStoppingAfterSendingIsNotDefinite(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	a := serve(t, Options{}, func(_ http.ResponseWriter, r *http.Request) {
		stop()
		<-r.Context().Done()
	})
	if got := call(ctx, t, a.Resource, "post", `{"path":"a"}`); !strings.HasPrefix(got, "not definite") {
		t.Error(got)
	}
}

func TestFailureBeforeSendingIsDefinite(t *testing.T) {
	a := serve(t, Options{}, func(http.ResponseWriter, *http.Request) {})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	for want, options := range map[string]Options{"certificate": {BaseURL: a.server.URL}, "Forbidden": {BaseURL: a.server.URL, Proxy: proxy.URL}} {
		r, err := New(options)
		if err != nil {
			t.Fatal(err)
		}
		if got := call(t.Context(), t, r, "post", `{"path":"a"}`); !strings.HasPrefix(got, "unavailable") || !strings.Contains(got, want) {
			t.Error(got)
		}
	}
}

func TestBadOptions(t *testing.T) {
	const base = "https://api.invalid"
	for _, options := range []Options{
		{}, {BaseURL: "api.invalid"}, {BaseURL: "ftp://api.invalid"}, {BaseURL: "https://a:hunter2@api.invalid"}, {BaseURL: base + "?key=hunter2"},
		{BaseURL: base, Header: "Key: hunter2"}, {BaseURL: base, Proxy: "hunter2"},
	} {
		if _, err := New(options); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestACredentialOfSeveralLinesIsNotSent(t *testing.T) {
	a := serve(t, Options{}, func(http.ResponseWriter, *http.Request) {})
	_, err := a.Call(t.Context(), tool.Call{Action: "get", Args: policy.Args{"path": tool.Encode("a")}, Credential: "hunter2\nx"})
	if failure, ok := errors.AsType[*tool.Error](err); !ok || !strings.Contains(failure.Message, "one line") || a.requests.Load() != 0 {
		t.Error(err)
	}
}
