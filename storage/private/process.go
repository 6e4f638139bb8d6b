package private

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// errHeld says that some process of the server is alive.
var errHeld = errors.New("server.lock is held")

// bringUp returns once the server accepts connections. It waits out a server
// that is starting, stopping or dying, and starts at most one itself.
func (s *Server) bringUp(ctx context.Context) error {
	config, err := pgconn.ParseConfig(s.URL())
	if err != nil {
		return err
	}
	if err := s.socket.link(); err != nil {
		return err
	}
	started := false
	for deadline := time.Now().Add(patience); ; time.Sleep(pollInterval) {
		attempt, cancel := context.WithDeadline(ctx, deadline)
		err := s.greet(attempt, config)
		cancel()
		switch state := sqlState(err); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case time.Now().After(deadline):
			return fmt.Errorf("no connection after %s: %w\n%s", patience, err, s.home.logTail())
		case state == startingOrStopping:
			continue
		case state != "" && !dying(state):
			return err
		}

		lock, err := lockForChild(s.home.path("server.lock"))
		if errors.Is(err, errHeld) {
			continue
		} else if err != nil {
			return err
		}
		if started {
			lock.Close()
			return fmt.Errorf("the server exited while starting. %s", s.home.logTail())
		}
		if err := errors.Join(s.start(ctx, lock), lock.Close()); err != nil {
			return err
		}
		started, deadline = true, time.Now().Add(patience)
	}
}

// dying reports whether a SQLSTATE comes from a server that is going down.
func dying(state string) bool { return state == "57P01" || state == "57P02" }

// start launches the postmaster, which inherits lock as its standard input.
func (s *Server) start(ctx context.Context, lock *os.File) error {
	install, err := s.installation(ctx)
	if err != nil {
		return err
	}
	if err := s.prepare(ctx, install); err != nil {
		return err
	}
	log, err := os.OpenFile(s.home.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	data, err := os.Open(s.home.data())
	if err != nil {
		return err
	}
	defer data.Close()

	cmd := s.account.command(context.WithoutCancel(ctx), install.program("postgres"))
	cmd.Args = append(cmd.Args, "-D", s.account.reach(cmd, data))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = lock, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	reaped := make(chan struct{})
	s.child = reaped
	go func() {
		defer close(reaped)
		_ = cmd.Wait() // The log says why it ended.
	}()
	return nil
}

// stop asks for a fast shutdown, which ends sessions and writes a checkpoint,
// and waits until every process of the server is gone.
func (s *Server) stop() error {
	asked := false
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		lock, err := lockForChild(s.home.path("server.lock"))
		if err == nil {
			if s.child != nil {
				<-s.child
			}
			return lock.Close()
		}
		if !errors.Is(err, errHeld) {
			return err
		}
		// A server that was only just launched has no pid file yet.
		if pid, err := s.home.pid(); err == nil && !asked {
			if err := interrupt(pid); err != nil {
				return fmt.Errorf("stop process %d: %w", pid, err)
			}
			asked = true
		}
	}
	return fmt.Errorf("still running %s after it was told to stop. %s", patience, s.home.logTail())
}

// command prepares a Postgres program to run as the account, away from the
// terminal, and with none of this process's environment but what loads it.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = filepath.Dir(program)
	cmd.Env = []string{"LC_ALL=C"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "COMSPEC"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	a.detach(cmd)
	return cmd
}

// output runs cmd. Its error quotes what the program complained of.
func output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}
