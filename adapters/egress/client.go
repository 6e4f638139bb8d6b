// Package egress makes the gateway's outgoing connections.
package egress

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"deputy/storage/lease"
)

// Proxy returns the proxy function for an http, https or socks5 URL.
// The empty string follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
func Proxy(address string) (func(*http.Request) (*url.URL, error), error) {
	if address == "" {
		return http.ProxyFromEnvironment, nil
	}
	if proxy, err := url.Parse(address); err == nil && proxy.Host != "" {
		switch proxy.Scheme {
		case "http", "https", "socks5":
			return http.ProxyURL(proxy), nil
		}
	}
	// The address may hold a password, so it is not repeated.
	return nil, errors.New("a proxy is written http://host:port, https://host:port or socks5://host:port")
}

// Client returns a client with its own connections, through the given Proxy.
// It has no overall time limit: each request brings one in its context.
func Client(proxyAddress string) (*http.Client, error) {
	proxy, err := Proxy(proxyAddress)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: &http.Transport{
		Proxy:               proxy,
		DialContext:         lease.Guard((&net.Dialer{Timeout: 15 * time.Second}).DialContext),
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
	}}, nil
}
