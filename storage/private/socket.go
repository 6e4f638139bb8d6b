package private

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxSocketPath is the shortest limit among supported systems, that of macOS.
const maxSocketPath = 103

var socketName = fmt.Sprintf(".s.PGSQL.%d", port)

// socket says how clients reach the socket file in the cluster's folder.
type socket struct {
	data string // where the file is
	dir  string // data, or a link to it in a private temporary folder
}

// socketFor picks a link if data is too long for a socket address or holds a
// comma, which clients read as a list of hosts. Every process derives the same
// name for it, and other users cannot predict it.
func socketFor(data, password string) socket {
	if len(filepath.Join(data, socketName)) <= maxSocketPath && !strings.Contains(data, ",") {
		return socket{data: data, dir: data}
	}
	sum := sha256.Sum256([]byte(password + data))
	return socket{data: data, dir: filepath.Join(shortTempDir(), fmt.Sprintf("deputy-%x", sum[:10]), "data")}
}

func (s socket) link() error {
	if s.dir == s.data {
		return nil
	}
	parent := filepath.Dir(s.dir)
	if err := os.Mkdir(parent, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := makePrivate(parent); err != nil {
		return err
	}
	if err := os.Symlink(s.data, s.dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (s socket) unlink() error {
	if s.dir == s.data {
		return nil
	}
	return os.RemoveAll(filepath.Dir(s.dir))
}
