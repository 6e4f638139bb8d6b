package private

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
)

const (
	role          = "deputy"
	port          = 5432 // Only names the socket file.
	stagingPrefix = "initdb-"
)

//go:embed postgresql.conf
var commonSettings string

// prepare makes the data ready for a start. No process of the server may be alive.
func (s *Server) prepare(ctx context.Context, install installation) error {
	entries, err := os.ReadDir(string(s.home))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagingPrefix) {
			// An orphaned initdb may still write there; then a later start succeeds.
			_ = os.RemoveAll(s.home.path(entry.Name()))
		}
	}
	if !s.home.hasData() {
		if err := s.initdb(ctx, install); err != nil {
			return err
		}
	}

	data, err := os.OpenRoot(s.home.data())
	if err != nil {
		return err
	}
	defer data.Close()
	settings := commonSettings + fmt.Sprintf("port = %d\n", port) + systemSettings
	if install.major >= 18 {
		settings += "io_method = sync\n" // No I/O worker processes.
	}
	return errors.Join(
		// Postgres would take these for a live server's if their pid was reused.
		data.RemoveAll("postmaster.pid"),
		data.RemoveAll(socketName+".lock"),
		data.WriteFile("postgresql.conf", []byte(settings), 0o600),
		data.Chmod(".", 0o700),
		s.account.give(s.home.data()),
	)
}

// initdb creates the cluster in a folder of its own and then renames it, so
// that a half-finished one is never taken for data.
func (s *Server) initdb(ctx context.Context, install installation) error {
	slog.InfoContext(ctx, "creating the private Postgres", "dir", string(s.home), "version", install.major)
	path, err := os.MkdirTemp(string(s.home), stagingPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(path)
	if err := os.WriteFile(filepath.Join(path, "password"), []byte(s.password+"\n"), 0o600); err != nil {
		return err
	}
	if err := s.account.give(path); err != nil {
		return err
	}
	staging, err := os.Open(path)
	if err != nil {
		return err
	}
	defer staging.Close()

	// The C locale exists everywhere, and no system upgrade changes its sort order.
	cmd := s.account.command(ctx, install.program("initdb"),
		"--username", role, "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-instructions")
	reached := s.account.reach(cmd, staging)
	cmd.Args = append(cmd.Args, "--pgdata", filepath.Join(reached, "data"), "--pwfile", filepath.Join(reached, "password"))
	if _, err := output(ctx, cmd); err != nil {
		return fmt.Errorf("initdb: %w", err)
	}
	if err := os.Rename(filepath.Join(path, "data"), s.home.data()); err != nil {
		return err
	}
	return syncDir(string(s.home))
}
