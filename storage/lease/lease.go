// Package lease keeps a node that thaws from finishing what it had begun to send, now that others have taken its work over.
// A timer cannot, since after a freeze it races with every other goroutine. So the lease travels in the context of the
// node's work, and a connection compares it with the clock before each write.
package lease

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// ErrLapsed means that nothing more was written, because the node's work may have passed to another.
var ErrLapsed = errors.New("this node's lease ran out before it could be renewed")

// Lease is the time for which a node may act on its claims. Once it has run out it cannot be renewed.
type Lease struct {
	until  atomic.Pointer[time.Time]
	timer  *time.Timer
	lapsed func()
}

type key struct{}

// New returns a lease that lasts until a time. lapsed is called, perhaps repeatedly, by whatever finds that it has run out.
func New(until time.Time, lapsed func()) *Lease {
	l := &Lease{lapsed: lapsed, timer: time.AfterFunc(time.Until(until), lapsed)}
	l.until.Store(&until)
	return l
}

// Renew sets when the lease runs out, unless it has.
func (l *Lease) Renew(until time.Time) {
	if l.check() == nil {
		l.until.Store(&until)
		l.timer.Reset(time.Until(until))
	}
}

// Stop releases the timer. What is still under way may write for the time that is left.
func (l *Lease) Stop() { l.timer.Stop() }

func (l *Lease) check() error {
	if l == nil || time.Until(*l.until.Load()) > 0 {
		return nil
	}
	l.lapsed()
	return ErrLapsed
}

// Cover returns a context for work that is done under the lease. An HTTP request with
// it puts the connection that it gets under the lease too, whoever dialled that with Guard.
func (l *Lease) Cover(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(context.WithValue(ctx, key{}, l), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { l.take(got.Conn) }})
}

func (l *Lease) take(conn net.Conn) {
	switch conn := conn.(type) {
	case *tls.Conn:
		l.take(conn.NetConn())
	case *guarded:
		conn.lease.Store(l)
	}
}

func of(ctx context.Context) *Lease {
	l, _ := ctx.Value(key{}).(*Lease)
	return l
}

// Check fails with ErrLapsed if ctx is under a lease that has run out. It is for effects that go through no connection.
func Check(ctx context.Context) error { return of(ctx).check() }

// Dial opens a connection, as net.Dialer.DialContext does.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// Guard has the connections of dial refuse to write once the lease of their work, if it has one, has run out.
func Guard(dial Dial) Dial {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		g := &guarded{Conn: conn}
		g.lease.Store(of(ctx))
		return g, nil
	}
}

type guarded struct {
	net.Conn
	lease atomic.Pointer[Lease]
}

func (g *guarded) Write(data []byte) (int, error) {
	if err := g.lease.Load().check(); err != nil {
		return 0, err
	}
	return g.Conn.Write(data)
}
