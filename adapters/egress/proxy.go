package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	socks "golang.org/x/net/proxy"

	"deputy/core/tool"
)

func (p Pass) proxyOf(request *http.Request) (*url.URL, error) {
	choose, err := Proxy(p.gate.Proxy)
	if err != nil {
		return nil, tool.Errorf(tool.Unavailable, "The resource's proxy is wrong: %v.", err)
	}
	return choose(request)
}

func (p Pass) proxyFor(address string) (*url.URL, error) {
	_, port, _ := net.SplitHostPort(address)
	for scheme, usual := range webPorts {
		if port == usual || p.gate.Proxy != "" {
			return p.proxyOf(&http.Request{URL: &url.URL{Scheme: scheme, Host: address}})
		}
	}
	return nil, nil
}

// judgeForProxy judges what the name resolves to here. The proxy is then given the name, which its own rules need.
func (p Pass) judgeForProxy(ctx context.Context, address string) error {
	_, err := p.judge(ctx, address)
	if err == nil {
		p.reach.Note(address + " by proxy")
	}
	return err
}

func (p Pass) tunnel(ctx context.Context, proxy *url.URL, address string) (conn net.Conn, err error) {
	if err := p.judgeForProxy(ctx, address); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	if proxy.Scheme == "http" || proxy.Scheme == "https" {
		conn, err = p.connect(ctx, proxy, address)
	} else if dialer, wrong := socks.FromURL(proxy, forward(p.gate.Dial)); wrong == nil {
		conn, err = dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
	}
	if conn == nil || err != nil {
		return nil, tool.Errorf(tool.Unavailable, "Could not connect to %s through the proxy.", address)
	}
	return conn, nil
}

type forward func(ctx context.Context, network, address string) (net.Conn, error)

func (f forward) Dial(network, address string) (net.Conn, error) {
	return f(context.Background(), network, address)
}

func (f forward) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}

// connect asks an HTTP proxy for a tunnel.
func (p Pass) connect(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	raw, err := p.gate.Dial(ctx, "tcp", addressOf(proxy))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { raw.Close() })()
	conn := raw
	if proxy.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: proxy.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := proxy.User.Password(); proxy.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	if request.Write(conn) == nil {
		//nolint:bodyclose // The body is the tunnel.
		if response, err := http.ReadResponse(reader, request); err == nil && response.StatusCode == http.StatusOK {
			return tunnelConn{conn, reader}, nil
		}
	}
	conn.Close()
	return nil, errors.New("the proxy gave no tunnel")
}

// tunnelConn starts with what a server that speaks first sent along with the proxy's answer.
type tunnelConn struct {
	net.Conn
	reader io.Reader
}

func (c tunnelConn) Read(into []byte) (int, error) { return c.reader.Read(into) }
