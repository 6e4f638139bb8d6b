// Package private runs the Postgres server that Deputy keeps in its data
// directory when it is given no other database.
//
// Any number of processes may have it open. They agree through three file
// locks, which the system releases however their holders die:
//
//   - turn.lock is held by the one process that is starting or stopping it;
//   - users.lock is shared by all that have it open;
//   - server.lock is inherited by Postgres and all its children, so it is free
//     exactly when none of them is left, whatever a pid file says.
package private

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// patience bounds a start, crash recovery included, and a stop.
	patience     = 5 * time.Minute
	pollInterval = 10 * time.Millisecond
)

// SQLSTATE codes with which a live server turns a connection away.
const (
	startingOrStopping = "57P03"
	tooManyConnections = "53300"
)

// Server is one process's hold on the private server. It is safe for
// concurrent use.
type Server struct {
	home     home
	source   source
	account  account
	password string
	socket   socket
	users    *flock.Flock
	running  atomic.Pointer[postmaster]

	lifetime context.Context // ends at Close
	cancel   context.CancelFunc
	trimming sync.WaitGroup
	closing  sync.Once

	child <-chan struct{} // closed once the postmaster started here is reaped; guarded by turn.lock
}

type postmaster struct {
	pid     int
	version string
}

// Open attaches to the server in dir/postgres, creating and starting it if need
// be, and returns once it accepts connections. The server outlives ctx.
func Open(ctx context.Context, dir string) (*Server, error) {
	return open(ctx, dir, defaultSource())
}

func open(ctx context.Context, dir string, from source) (_ *Server, err error) {
	defer explain(&err)
	s := &Server{source: from}
	if s.account, err = serverAccount(); err != nil {
		return nil, err
	}
	if s.home, err = makeHome(dir); err != nil {
		return nil, err
	}
	s.users = flock.New(s.home.path("users.lock"))
	err = s.inTurn(ctx, func() (err error) {
		if s.password, err = s.home.password(); err != nil {
			return err
		}
		s.socket = socketFor(s.home.data(), s.password)
		if err := s.users.RLock(); err != nil {
			return err
		}
		if err := s.bringUp(ctx); err != nil {
			return errors.Join(err, s.leave())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.lifetime, s.cancel = context.WithCancel(context.Background())
	s.trimming.Go(func() { s.home.keepLogShort(s.lifetime) })
	return s, nil
}

// URL returns the connection string for pgx or libpq. It stays the same across
// restarts. It holds the password, so it must not be logged.
func (s *Server) URL() string {
	// Neither parser reads "+" as a space.
	host := strings.ReplaceAll(url.QueryEscape(s.socket.dir), "+", "%20")
	return fmt.Sprintf("postgres://%s:%s@/postgres?host=%s&port=%d&sslmode=disable", role, s.password, host, port)
}

// Version returns the server's version, such as "15.18".
func (s *Server) Version() string { return s.running.Load().version }

// PID returns the postmaster's process id as of the last Open or Ensure.
func (s *Server) PID() int { return s.running.Load().pid }

// Ensure restarts the server if it has died, and returns once it accepts
// connections. On a healthy server it costs one connection.
func (s *Server) Ensure(ctx context.Context) (err error) {
	defer explain(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.lifetime, cancel)()
	return s.inTurn(ctx, func() error {
		if s.lifetime.Err() != nil {
			return fs.ErrClosed
		}
		if err := s.bringUp(ctx); sqlState(err) != tooManyConnections {
			return err
		}
		return nil
	})
}

// Close lets go of the server and, if nobody else has it open, stops it and
// waits until it is gone. Later calls do nothing.
func (s *Server) Close() (err error) {
	defer explain(&err)
	s.closing.Do(func() {
		s.cancel()
		s.trimming.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err = errors.Join(s.inTurn(ctx, s.leave), s.users.Unlock())
	})
	return err
}

// inTurn runs do while no other process or goroutine starts or stops the server.
func (s *Server) inTurn(ctx context.Context, do func() error) error {
	turn := flock.New(s.home.path("turn.lock"))
	if _, err := turn.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("lock %s: %w", turn.Path(), err)
	}
	return errors.Join(do(), turn.Unlock())
}

// leave gives up this process's share, and stops the server if it was the last.
func (s *Server) leave() error {
	if err := s.users.Unlock(); err != nil {
		return err
	}
	if last, err := s.users.TryLock(); !last {
		return err
	}
	return errors.Join(s.stop(), s.socket.unlink(), s.users.Unlock())
}

// greet connects once, and notes who answered.
func (s *Server) greet(ctx context.Context, config *pgconn.Config) error {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	pid, err := s.home.pid()
	if err != nil {
		return err
	}
	version, _, _ := strings.Cut(conn.ParameterStatus("server_version"), " ")
	s.running.Store(&postmaster{pid, version})
	return nil
}

// sqlState returns the server's code for err, or "" if no server answered.
func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func explain(err *error) {
	if *err != nil {
		*err = fmt.Errorf("private Postgres: %w", *err)
	}
}
