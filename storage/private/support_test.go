//go:build unix

package private

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const gatewayVariable = "PRIVATE_TEST_GATEWAY"

// installedOnly keeps tests off the network.
func installedOnly() source {
	from := defaultSource()
	from.download.Offline = true
	return from
}

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelWarn)
	dir := os.Getenv(gatewayVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := open(context.Background(), dir, installedOnly())
	if err != nil {
		panic(err)
	}
	fmt.Println(s.PID())
	_, _ = io.Copy(io.Discard, os.Stdin)
	if err := s.Close(); err != nil {
		panic(err)
	}
}

// gateway is another process that holds the server until its input closes.
type gateway struct {
	*exec.Cmd
	in  io.Closer
	out io.Reader
}

func startGateway(t *testing.T, dir string, env ...string) gateway {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(append(os.Environ(), gatewayVariable+"="+dir), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { in.Close(); _ = cmd.Wait() })
	return gateway{cmd, in, out}
}

// postmaster waits until the gateway has the server open.
func (g gateway) postmaster(t *testing.T) (pid int) {
	t.Helper()
	_, err := fmt.Fscanln(bufio.NewReader(g.out), &pid)
	check(t, err)
	return pid
}

func (g gateway) close(t *testing.T) {
	t.Helper()
	check(t, g.in.Close())
	check(t, g.Wait())
}

func mustOpen(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := open(t.Context(), dir, installedOnly())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func connect(t *testing.T, s *Server) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL())
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func run(t *testing.T, s *Server, sql string) {
	t.Helper()
	_, err := connect(t, s).Exec(t.Context(), sql)
	check(t, err)
}

func wantValue(t *testing.T, s *Server, query, want string) {
	t.Helper()
	var got string
	check(t, connect(t, s).QueryRow(t.Context(), query).Scan(&got))
	if got != want {
		t.Errorf("%s = %q, want %q", query, got, want)
	}
}

func wantStopped(t *testing.T, h home) {
	t.Helper()
	if _, err := h.pid(); !os.IsNotExist(err) {
		t.Errorf("no clean shutdown: the pid file is still there (%v)", err)
	}
	lock, err := lockForChild(h.path("server.lock"))
	check(t, err)
	lock.Close()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// publicDir is a temporary folder that the server's account can enter.
func publicDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "private-test-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// waitFor polls for a change that nothing signals.
func waitFor(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}
