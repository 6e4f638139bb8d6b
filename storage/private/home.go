package private

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// home is the absolute path of the folder that holds the server's files.
type home string

// makeHome creates dir/postgres and closes it to everyone but its owner.
func makeHome(dir string) (home, error) {
	if dir == "" {
		return "", errors.New("no data directory was given")
	}
	path, err := filepath.Abs(filepath.Join(dir, "postgres"))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return home(path), makePrivate(path)
}

func (h home) path(name string) string { return filepath.Join(string(h), name) }

// data is the cluster's folder. It exists only once initdb has finished.
func (h home) data() string { return h.path("data") }

func (h home) hasData() bool {
	_, err := os.Lstat(h.data())
	return !errors.Is(err, fs.ErrNotExist)
}

// major returns the version of Postgres that wrote the data, or anyMajor if
// there is no data yet.
func (h home) major() (int, error) {
	if !h.hasData() {
		return anyMajor, nil
	}
	return readNumber(filepath.Join(h.data(), "PG_VERSION"))
}

func (h home) pid() (int, error) { return readNumber(filepath.Join(h.data(), "postmaster.pid")) }

// password returns the role's password, making one if there is none and no
// data that depends on an earlier one.
func (h home) password() (string, error) {
	path := h.path("password")
	stored, err := os.ReadFile(path)
	if password := strings.TrimSpace(string(stored)); password != "" {
		return password, nil
	}
	if h.hasData() {
		return "", errors.Join(fmt.Errorf("%s holds no password: restore it from the backup that the data came from", path), err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	password := rand.Text()
	_, err = file.WriteString(password)
	return password, errors.Join(err, file.Sync(), file.Close())
}

// readNumber returns the positive number on the first line of a file.
func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	number, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil || number <= 0 {
		return 0, fmt.Errorf("%s is damaged: it does not begin with a positive number", path)
	}
	return number, nil
}
