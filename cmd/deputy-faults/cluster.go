//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"deputy/cmd/internal/harness"
	"deputy/storage"
	"deputy/storage/private"
)

// cluster is three gateways with one config, one key folder and one Postgres.
type cluster struct {
	options
	postgres *private.Server
	nodes    []*node
}

// node is the place of one gateway process after another. Its name is its key for the model, which thus knows who asks.
type node struct {
	name, log string
	wire      *wire
	cmd       *exec.Cmd
	exited    <-chan struct{}
	// url is nil once the process has been told to end, since its port may then pass to another program.
	url atomic.Pointer[string]
}

func (c *cluster) open(ctx context.Context, config string) (err error) {
	if err := os.WriteFile(filepath.Join(c.dir, "deputy.yaml"), []byte(config), 0o600); err != nil {
		return err
	}
	if c.postgres, err = private.Open(ctx, c.dir); err != nil {
		return err
	}
	query := c.database().Query()
	for i := range 3 {
		n := &node{name: fmt.Sprint("node", i+1)}
		n.log = filepath.Join(c.dir, n.name+".log")
		if n.wire, err = newWire(filepath.Join(query.Get("host"), ".s.PGSQL."+query.Get("port"))); err != nil {
			return err
		}
		c.nodes = append(c.nodes, n)
		if err := c.start(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) database() *url.URL {
	address, _ := url.Parse(c.postgres.URL()) // It is well formed.
	return address
}

func (c *cluster) command(n *node, args ...string) *exec.Cmd {
	database := c.database()
	database.Host, database.RawQuery = n.wire.Addr().String(), "sslmode=disable"
	cmd := harness.Command(c.binary, c.dir, args...)
	cmd.Env = append(cmd.Env, "DATABASE_URL="+database.String(), "NODE="+n.name, "HOOK_TOKEN="+hookToken, "DEPUTY_METRICS_TOKEN="+metricsToken)
	return cmd
}

var serving = regexp.MustCompile(`(?s)Listening on (http://\S+).*(connected as|standing by)`)

// start returns once the node is receiving or standing by.
func (c *cluster) start(ctx context.Context, n *node) (err error) {
	before, _ := os.ReadFile(n.log) // There is none the first time.
	cmd := c.command(n)
	if n.exited, err = harness.Launch(cmd, n.log); err != nil {
		return err
	}
	n.cmd = cmd
	for deadline := time.Now().Add(c.patience); time.Now().Before(deadline) && n.alive() && storage.Pause(ctx, 20*time.Millisecond); {
		printed, err := os.ReadFile(n.log)
		if err != nil {
			return err
		}
		if match := serving.FindSubmatch(printed[len(before):]); match != nil {
			n.url.Store(new(string(match[1])))
			return nil
		}
	}
	return fmt.Errorf("%s did not start:\n%s", n.name, n.lastWords())
}

func (n *node) alive() bool {
	select {
	case <-n.exited:
		return false
	default:
		return true
	}
}

func (n *node) request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	address := n.url.Load()
	if address == nil {
		return nil, fmt.Errorf("%s is not listening", n.name)
	}
	return http.NewRequestWithContext(ctx, method, *address+path, body)
}

func (n *node) lastWords() []byte {
	printed, _ := os.ReadFile(n.log)
	return printed[max(0, len(printed)-2000):]
}

// signal fails if the node has ended by itself. It waits for SIGSTOP to take hold, since on a busy machine some threads run on meanwhile.
func (n *node) signal(signal syscall.Signal) error {
	if signal == syscall.SIGKILL || signal == syscall.SIGTERM {
		n.url.Store(nil)
	}
	if err := n.cmd.Process.Signal(signal); err != nil {
		return fmt.Errorf("%s: %w:\n%s", n.name, err, n.lastWords())
	}
	if signal == syscall.SIGSTOP {
		return unix.Waitid(unix.P_PID, n.cmd.Process.Pid, nil, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	}
	return nil
}

// stop returns once the node is gone.
func (c *cluster) stop(ctx context.Context, n *node, signal syscall.Signal) error {
	if err := n.signal(signal); err != nil {
		return err
	}
	if _, err := await(ctx, c.patience, n.name+" to stop", n.exited); err != nil {
		return err
	}
	if signal != syscall.SIGKILL && !n.cmd.ProcessState.Success() {
		return fmt.Errorf("%s stopped badly: %s:\n%s", n.name, n.cmd.ProcessState, n.lastWords())
	}
	return nil
}

// restartPostgres ends it with a signal: SIGINT shuts it down, and SIGQUIT drops all that it has not written.
func (c *cluster) restartPostgres(ctx context.Context, signal syscall.Signal) error {
	old := c.postgres.PID()
	if err := syscall.Kill(old, signal); err != nil {
		return fmt.Errorf("signal Postgres: %w", err)
	}
	for c.postgres.PID() == old { // It may answer once more before it heeds the signal.
		if err := c.postgres.Ensure(ctx); err != nil && syscall.Kill(old, 0) != nil {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// ask runs a command of the program, and returns all that it printed.
func (c *cluster) ask(args ...string) ([]byte, error) {
	output, err := c.command(c.nodes[0], args...).CombinedOutput()
	return bytes.TrimSpace(output), err
}

func (c *cluster) close() (err error) {
	for _, n := range c.nodes {
		if n.cmd != nil {
			_ = n.cmd.Process.Kill() // It has usually ended already.
			<-n.exited
		}
		err = errors.Join(err, n.wire.Close())
	}
	if c.postgres != nil {
		err = errors.Join(err, c.postgres.Close())
	}
	return err
}

func await[T any](ctx context.Context, patience time.Duration, what string, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-time.After(patience):
		return value, fmt.Errorf("waited %s for %s", patience, what)
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}
