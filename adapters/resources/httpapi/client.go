package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode"

	"deputy/adapters/egress"
	"deputy/core/tool"
)

// Client sends requests below one base address, and tells definite failures from unknown outcomes.
type Client struct {
	base *url.URL
	// Transports are used without an http.Client, so that no redirect is followed.
	reads, changes *http.Transport
}

// NewClient does no I/O. Its errors repeat neither address, as either may hold a secret.
func NewClient(baseURL, proxy string) (*Client, error) {
	base, err := url.Parse(baseURL)
	switch {
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("base_url is written https://host or https://host/path")
	case base.User != nil || strings.ContainsAny(baseURL, "?#"):
		return nil, errors.New("base_url must have no user, password, query or fragment; a secret goes in credential")
	}
	client, err := egress.Client(proxy)
	if err != nil {
		return nil, err
	}
	reads := client.Transport.(*http.Transport)
	return &Client{base: base, reads: reads, changes: sendOnce(reads)}, nil
}

// sendOnce derives a transport that never repeats a request. net/http may resend on a reused
// connection, and over HTTP/2 after some stream resets; on a new HTTP/1 connection it never does.
// A new connection also cannot have gone stale, which would leave the outcome unknown.
func sendOnce(from *http.Transport) *http.Transport {
	t := from.Clone()
	t.DisableKeepAlives = true
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	t.TLSClientConfig = nil // the clone's would still offer HTTP/2
	return t
}

// Request is what a Client sends.
type Request struct {
	Method string
	// Path is escaped and starts with a slash. Empty means the base address itself.
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Change says that the request may have an effect, and so must never be resent.
	Change bool
}

// Credential returns a call's credential in a form that a header can carry.
func Credential(call tool.Call) (string, error) {
	credential := strings.TrimSpace(call.Credential)
	if strings.ContainsFunc(credential, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return "", tool.Unsentf(tool.Unavailable, "Nothing was sent: the credential is not one line of printable text. An operator must set it again.")
	}
	return credential, nil
}

// Send tries once. Its errors are those of tool.Resource.Call, and a status from 400 is one.
func (c *Client) Send(ctx context.Context, r Request, mask tool.Mask) (Answer, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), r.Method, c.address(r), bytes.NewReader(r.Body))
	if err != nil {
		return Answer{}, tool.Errorf(tool.InvalidArguments, "The path and query do not make a valid URL.")
	}
	request.Header = http.Header{"Accept": {"application/json, */*;q=0.8"}, "User-Agent": {"deputy"}}
	if json.Valid(r.Body) {
		request.Header.Set("Content-Type", "application/json")
	} else if len(r.Body) > 0 {
		request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	}
	maps.Copy(request.Header, r.Header)
	transport := c.reads
	if r.Change {
		transport = c.changes
	}
	response, err := transport.RoundTrip(request)
	switch {
	case err == nil:
		defer response.Body.Close()
		return answer(response, r.Change, mask)
	case !connected.Load():
		failure := tool.Errorf(tool.Unavailable, "The API could not be reached, and nothing was sent: %s", brief(err.Error(), mask))
		// A failed handshake or proxy may quote the other side.
		network, ok := errors.AsType[*net.OpError](err)
		failure.Unsent = ok && network.Op == "dial"
		return Answer{}, failure
	case ctx.Err() != nil:
		return Answer{}, fmt.Errorf("the API did not answer: %w", ctx.Err())
	}
	return Answer{}, fmt.Errorf("the API did not answer: %s", brief(err.Error(), mask))
}

func (c *Client) address(r Request) string {
	address := c.base.String()
	if r.Path != "" {
		address = strings.TrimSuffix(address, "/") + r.Path
	}
	if encoded := r.Query.Encode(); encoded != "" {
		address += "?" + encoded
	}
	return address
}
