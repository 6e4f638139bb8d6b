package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"deputy/storage/private"
)

const keeperVariable = "DEPUTY_PGTEST_KEEPER"

// keeper is a second run of the test binary that holds the server until its
// standard input closes. So the server and its folder go away even when the
// tests panic, time out or are killed.
type keeper struct {
	cmd   *exec.Cmd
	stdin io.Closer
	url   string
}

// The keeper takes over before TestMain, whose set-up must not run twice.
func init() {
	if os.Getenv(keeperVariable) == "" {
		return
	}
	if err := keep(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func startKeeper() (*keeper, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	k := &keeper{cmd: exec.Command(self)}
	k.cmd.Env = append(os.Environ(), keeperVariable+"=1")
	k.cmd.Stderr = os.Stderr
	if k.stdin, err = k.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := k.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := k.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(stdout, &k.url); err != nil {
		return nil, errors.Join(errors.New("the server did not start: see standard error"), k.stop())
	}
	return k, nil
}

func (k *keeper) stop() error { return errors.Join(k.stdin.Close(), k.cmd.Wait()) }

func keep() (err error) {
	// What ends the tests must leave the keeper to clean up after them.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	slog.SetLogLoggerLevel(slog.LevelWarn)
	dir, err := os.MkdirTemp("", "pgtest-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	server, err := private.Open(context.Background(), dir)
	if err != nil {
		return err
	}
	// The setting takes a restart.
	if err := errors.Join(execute(server.URL(), "ALTER SYSTEM SET max_connections = 300"), server.Close()); err != nil {
		return err
	}
	if server, err = private.Open(context.Background(), dir); err != nil {
		return err
	}
	fmt.Println(server.URL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, server.Close())
}
