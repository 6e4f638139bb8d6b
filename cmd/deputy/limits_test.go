package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFilePastItsLimitIsRefusedByName(t *testing.T) {
	dir, megabyte := t.TempDir(), bytes.Repeat([]byte("x"), 1<<20)
	a := &app{dataDir: filepath.Join(dir, "data")}
	check := func(_ int, err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	save := func(name string, data []byte) string {
		check(0, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		return filepath.Join(dir, name)
	}
	backupWith := func(name, description string) string {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		entry, err := archive.Create("deputy-backup.json")
		check(0, err)
		check(io.WriteString(entry, description))
		check(0, archive.Close())
		return save(name, file.Bytes())
	}
	gzipped := func(data []byte) []byte {
		var file bytes.Buffer
		w := gzip.NewWriter(&file)
		check(w.Write(data))
		check(0, w.Close())
		return file.Bytes()
	}
	huge := save("huge", nil)
	check(0, os.Truncate(huge, 64<<20+1))
	_, reportErr := readReport(huge)
	refusals := map[string]error{
		"--compare " + huge + ": " + huge + " is larger than 64 MiB": reportErr,
		huge + " is larger than 64 MiB":                              a.restoreBackup(t.Context(), backupWith("small.zip", "{}"), huge, false),
		"description is larger than 16 MiB":                          a.restoreBackup(t.Context(), backupWith("large.zip", `{"x":"`+strings.Repeat("x", 16<<20)+`"}`), "", false),
	}
	if !testing.Short() { // Gzip members may follow one another.
		export := append(gzipped([]byte(`{"format":"deputy-bot","version":1}`+"\n"+`{"id":"`)), bytes.Repeat(gzipped(megabyte), 129)...)
		refusals["line 2 is longer than 128 MiB"] = a.importBot(t.Context(), save("large.bot", export), false, false)
	}
	for want, err := range refusals {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := os.Stat(a.dataDir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a refused file left a data directory: %v", err)
	}
}

func TestASmallFileMayBeInUTF16(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.env")
	err := os.WriteFile(path, []byte("\xff\xfeA\x00=\x001\x00"), 0o600)
	if text, readErr := readSmallFile(path); string(text) != "A=1" {
		t.Errorf("got %q, %v", text, errors.Join(err, readErr))
	}
}
