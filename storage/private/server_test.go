//go:build unix

package private

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestAwkwardFolders(t *testing.T) {
	for name, folder := range map[string]string{
		"short": `a 'b" $c+%&é`,
		"comma": "a,b",
		"long":  strings.Repeat(`it's "long" \ `, 12),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			closed := publicDir(t)
			check(t, os.Chmod(closed, 0o700))
			s := mustOpen(t, filepath.Join(closed, folder))
			wantValue(t, s, "SELECT length('日本語')::text", "3")
			check(t, s.Close())
			wantStopped(t, s.home)
			if info, err := os.Stat(closed); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("the parent folder changed: %v, %v", info, err)
			}
			if _, err := os.Lstat(filepath.Dir(s.socket.dir)); (err != nil) != (name != "short") {
				t.Errorf("socket folder after Close: %v", err)
			}
		})
	}
}

func TestSettingsAndLog(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	for name, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "jit": "off", "max_connections": "100",
		"listen_addresses": "", "server_encoding": "UTF8",
	} {
		wantValue(t, s, "SHOW "+name, want)
	}
	wantValue(t, s, "SELECT split_part(version(), ' ', 2)", s.Version())

	conn := connect(t, s)
	_, err := conn.Exec(t.Context(), "SELECT $1::text::int", "hunter2")
	wantError(t, err, "hunter2")
	log, err := os.ReadFile(s.home.log())
	check(t, err)
	if !bytes.Contains(log, []byte("ready to accept")) || bytes.Contains(log, []byte("hunter2")) {
		t.Errorf("log:\n%s", log)
	}

	run(t, s, "DO $$ BEGIN RAISE LOG '%', repeat('x', 3000000); END $$")
	check(t, s.home.trimLog())
	run(t, s, "DO $$ BEGIN RAISE LOG 'after the trim'; END $$")
	wantError(t, errors.New(s.home.logTail()), "after the trim")
	for _, path := range []string{s.home.log(), s.home.log() + ".1"} {
		if info, err := os.Stat(path); err != nil || info.Size() > maxLogBytes {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestLastCloseStops(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, second := startGateway(t, dir), startGateway(t, dir)
	s := mustOpen(t, dir)
	if a, b := first.postmaster(t), second.postmaster(t); a != s.PID() || b != s.PID() {
		t.Fatalf("three starts at once gave servers %d, %d and %d", a, b, s.PID())
	}
	first.close(t)
	check(t, s.Close())
	wantValue(t, s, "SELECT 'still up'", "still up")
	second.close(t)
	wantStopped(t, s.home)
	if err := s.Ensure(t.Context()); err == nil {
		t.Error("Ensure worked after Close")
	}
}

func TestServerOutlivesItsGateway(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		dir := t.TempDir()
		g := startGateway(t, dir)
		pid := g.postmaster(t)
		check(t, syscall.Kill(-g.Process.Pid, signal)) // The whole group, as a terminal does.
		_ = g.Wait()
		s := mustOpen(t, dir)
		if s.PID() != pid {
			t.Errorf("after %v: server %d replaced %d", signal, s.PID(), pid)
		}
		check(t, s.Close())
		wantStopped(t, s.home)
	}
}

func TestEnsureRestartsAKilledServer(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	run(t, s, "CREATE TABLE kept AS SELECT 'committed' AS word")
	pid, url := s.PID(), s.URL()
	check(t, os.RemoveAll(filepath.Dir(s.socket.dir))) // As a cleaner of /tmp would.
	check(t, s.Ensure(t.Context()))
	if s.PID() != pid {
		t.Fatal("a healthy server was restarted")
	}

	check(t, syscall.Kill(pid, syscall.SIGKILL))
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			if err := s.Ensure(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if s.PID() == pid || s.URL() != url {
		t.Errorf("pid %d → %d, same URL: %t", pid, s.PID(), s.URL() == url)
	}
	wantValue(t, s, "SELECT word FROM kept", "committed")
}

func TestReusedPid(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := mustOpen(t, dir)
	stale := map[string]string{}
	for _, name := range []string{"postmaster.pid", socketName + ".lock"} {
		path := filepath.Join(s.home.data(), name)
		text, err := os.ReadFile(path)
		check(t, err)
		_, stale[path], _ = strings.Cut(string(text), "\n")
	}
	check(t, s.Close())

	// Postgres believes a pid only if it belongs to its own account.
	bystander := s.account.command(t.Context(), "/bin/sleep", "600")
	check(t, bystander.Start())
	for path, rest := range stale {
		check(t, os.WriteFile(path, []byte(strconv.Itoa(bystander.Process.Pid)+"\n"+rest), 0o600))
	}
	check(t, mustOpen(t, dir).Close())
	check(t, bystander.Process.Signal(syscall.SIGTERM))
	wantError(t, bystander.Wait(), "terminated")
}

func TestInterruptedFirstStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g := startGateway(t, dir)
	halfDone := filepath.Join(dir, "postgres", stagingPrefix+"*", "data", "PG_VERSION")
	waitFor(t, func() bool { found, _ := filepath.Glob(halfDone); return len(found) > 0 })
	check(t, g.Process.Kill())

	check(t, mustOpen(t, dir).Close())
	mustOpen(t, dir)
	if left, _ := filepath.Glob(halfDone); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := mustOpen(t, dir)
	check(t, s.Close())
	reopen := func(ctx context.Context) error {
		_, err := open(ctx, dir, installedOnly())
		if err != nil && strings.Contains(err.Error(), s.password) {
			t.Errorf("the password is in %q", err)
		}
		wantStopped(t, s.home)
		return err
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := reopen(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled Open: %v", err)
	}
	check(t, os.WriteFile(s.home.path("password"), []byte("another"), 0o600))
	wantError(t, reopen(t.Context()), "password authentication failed")
	check(t, os.WriteFile(filepath.Join(s.home.data(), "postgresql.auto.conf"), []byte("no_such_setting = 1\n"), 0o600))
	wantError(t, reopen(t.Context()), "exited while starting", "no_such_setting")
	check(t, os.Remove(s.home.path("password")))
	wantError(t, reopen(t.Context()), "holds no password")
	check(t, os.Remove(filepath.Join(s.home.data(), "PG_VERSION")))
	if _, err := s.home.major(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("damaged data was taken for none: %v", err)
	}
}

func TestRestoredCopyOpens(t *testing.T) {
	t.Parallel()
	dir, copied := t.TempDir(), t.TempDir()
	s := mustOpen(t, dir)
	run(t, s, "CREATE TABLE kept AS SELECT 'copied' AS word")
	check(t, s.Close())
	check(t, exec.Command("cp", "-R", string(s.home), copied).Run())
	wantValue(t, mustOpen(t, copied), "SELECT word FROM kept", "copied")
}
