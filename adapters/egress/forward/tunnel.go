package forward

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
)

func (o *opening) tunnel(w http.ResponseWriter, address string) {
	far, err := o.Pass.DialContext(o.ctx, "tcp", address)
	if err != nil {
		o.fail(w, address, err)
		return
	}
	defer far.Close()
	if near, err := accept(w); err == nil {
		defer context.AfterFunc(o.ctx, func() { near.Close() })()
		Splice(near, far)
	}
}

// Splice copies both ways until either connection ends, and closes both.
func Splice(a, b net.Conn) {
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Each side learns of a failure by being closed.
		a.Close()
		b.Close()
	}
	go pour(a, b)
	pour(b, a)
}

// intercept answers a tunnel's TLS itself, so that the requests inside can be changed.
func (o *opening) intercept(w http.ResponseWriter, address string) {
	near, err := accept(w)
	if err != nil {
		return
	}
	context.AfterFunc(o.ctx, func() { near.Close() })
	server := newServer(func(w http.ResponseWriter, r *http.Request) { o.relay(w, r, "https", address) })
	_ = server.Serve(&single{near.LocalAddr(), tls.Server(near, o.Swap.tls)}) // It returns at once, and the connection is served on.
}

// accept takes over the connection of a CONNECT request, and agrees to it.
func accept(w http.ResponseWriter) (net.Conn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return hijacked{conn, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), conn)}, nil
}

// hijacked starts with what the client sent before it had an answer.
type hijacked struct {
	net.Conn
	reader io.Reader
}

func (c hijacked) Read(into []byte) (int, error) { return c.reader.Read(into) }

// single is a listener with one connection.
type single struct {
	addr net.Addr
	conn net.Conn
}

func (s *single) Accept() (conn net.Conn, err error) {
	if conn, s.conn = s.conn, nil; conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}

func (s *single) Addr() net.Addr { return s.addr }
func (s *single) Close() error   { return nil }
