//go:build unix

package private

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// mirrored offers the given folders and a download server on loopback.
func mirrored(t *testing.T, mirror http.HandlerFunc, dirs ...string) source {
	server := httptest.NewServer(mirror)
	t.Cleanup(server.Close)
	return source{func() []string { return dirs }, embedded.DownloadProvider{CacheDir: publicDir(t), BaseURL: server.URL}}
}

// claimsVersion returns a folder whose programs only state a version.
func claimsVersion(t *testing.T, version string) string {
	dir := publicDir(t)
	for _, name := range []string{"postgres", "initdb"} {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path, []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o700))
		check(t, os.Chmod(path, 0o755))
	}
	return dir
}

func TestDataKeepsItsMajorVersion(t *testing.T) {
	dir, newer := t.TempDir(), claimsVersion(t, "99.1")
	s := mustOpen(t, dir)
	check(t, s.Close())
	major, _, _ := strings.Cut(s.Version(), ".")
	reopen := func(dirs ...string) error {
		again, err := open(t.Context(), dir, mirrored(t, http.NotFound, dirs...))
		if err != nil {
			return err
		}
		wantValue(t, again, "SELECT split_part(version(), ' ', 2)", s.Version())
		return again.Close()
	}

	check(t, reopen(newer)) // No longer on PATH, but remembered.
	check(t, os.Remove(s.home.path("binaries")))
	wantError(t, reopen(newer), "only be opened by Postgres "+major, "apt install postgresql-"+major, "it is version 99")
	check(t, reopen(append([]string{newer}, installedDirs()...)...))
}

func TestFailedDownloadNamesTheWaysOut(t *testing.T) {
	var log bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	tampered := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "not the pinned archive") }
	for cause, mirror := range map[string]http.HandlerFunc{"HTTP 404": http.NotFound, "SHA-256 mismatch": tampered} {
		_, err := open(t.Context(), t.TempDir(), mirrored(t, mirror, claimsVersion(t, "14.9")))
		wantError(t, err, cause, "it is version 14", "apt install postgresql", "HTTPS_PROXY", "DATABASE_URL")
	}
	if !strings.Contains(log.String(), "downloading") {
		t.Errorf("the download was not announced: %s", &log)
	}
}

// Only the real archive has the pinned checksum, so this puts the installed
// programs where the provider would have unpacked it.
func TestStartsFromTheDownloadCache(t *testing.T) {
	var asked atomic.Value
	from := mirrored(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Store(path.Base(r.URL.Path))
		http.NotFound(w, r)
	})
	dir := t.TempDir()
	s := mustOpen(t, dir)
	check(t, s.Close())
	bin, err := os.ReadFile(s.home.path("binaries"))
	check(t, err)
	check(t, os.Remove(s.home.path("binaries")))
	_, err = open(t.Context(), dir, from)
	wantError(t, err, "HTTP 404")

	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/fergusstrange/embedded-postgres/v2").Output()
	check(t, err)
	manifest, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "internal/binaries/manifest.json"))
	check(t, err)
	var archives map[string]struct{ SHA256 string }
	check(t, json.Unmarshal(manifest, &archives))
	archive := asked.Load().(string)
	name, sum := strings.TrimSuffix(archive, ".tar.gz"), archives[archive].SHA256
	entry := filepath.Join(from.download.CacheDir, name+"-"+sum[:16])
	unpacked := filepath.Join(entry, name, "bin")
	check(t, os.MkdirAll(unpacked, 0o700))
	check(t, os.WriteFile(filepath.Join(entry, ".complete"), []byte(sum), 0o600))
	for _, program := range []string{"postgres", "initdb"} {
		script := fmt.Sprintf("#!/bin/sh\nexec '%s/%s' \"$@\"\n", bin, program)
		check(t, os.WriteFile(filepath.Join(unpacked, program), []byte(script), 0o700))
	}

	s, err = open(t.Context(), dir, from)
	check(t, err)
	wantValue(t, s, "SELECT 'up'", "up")
	check(t, s.Close())
}
