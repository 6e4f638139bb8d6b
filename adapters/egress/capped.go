package egress

import (
	"io"
	"net"
	"time"

	"deputy/core/tool"
)

// capped fails, rather than ends, past its limit, so that a part is never taken for the whole.
type capped struct {
	io.ReadCloser
	left, limit int64
}

func (c *capped) Read(into []byte) (n int, err error) {
	if c.left >= 0 {
		n, err = c.ReadCloser.Read(into[:min(int64(len(into)), c.left+1)])
	}
	if c.left -= int64(n); c.left < 0 {
		return max(n-1, 0), tool.Errorf(tool.TooLarge, "The answer is larger than %d bytes.", c.limit)
	}
	return n, err
}

type cappedConn struct {
	net.Conn
	reader capped
	expiry *time.Timer
}

func (c *cappedConn) Read(into []byte) (int, error) { return c.reader.Read(into) }

func (c *cappedConn) Close() error {
	c.expiry.Stop()
	return c.Conn.Close()
}
