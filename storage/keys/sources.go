package keys

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Variable names the environment variable that can hold the key, or several with commas between.
func (k Kind) Variable() string { return "DEPUTY_" + strings.ToUpper(string(k)) + "_KEY" }

func (k key) text() string { return base64.StdEncoding.EncodeToString(k.bytes) }

func parse(kind Kind, text string) (k key, ok bool) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	return key{kind, decoded}, err == nil && len(decoded) == keyBytes
}

// path names a file after its key, so that no key is ever written over another.
func (r *Ring) path(kind Kind, mark Mark) string {
	return filepath.Join(r.dir, fmt.Sprintf("%s-%.8x.key", kind, []byte(mark)))
}

// given returns the keys in the environment.
func (r *Ring) given(kind Kind) (given []key, err error) {
	if r.getenv == nil || r.getenv(kind.Variable()) == "" {
		return nil, nil
	}
	for text := range strings.SplitSeq(r.getenv(kind.Variable()), ",") {
		k, ok := parse(kind, text)
		if !ok {
			return nil, fmt.Errorf("%w: %s should be %d bytes in base64, as `deputy secret keys` prints it", ErrMissing, kind.Variable(), keyBytes)
		}
		given = append(given, k)
	}
	return given, nil
}

// find returns the key with a mark. Where the environment gives keys, the directory is not read.
func (r *Ring) find(kind Kind, mark Mark) (key, error) {
	if k, ok := r.found.Load(string(mark)); ok {
		return k.(key), nil
	}
	candidates, err := r.given(kind)
	if err != nil {
		return key{}, err
	}
	source := kind.Variable()
	if candidates == nil {
		source = r.path(kind, mark)
		text, err := os.ReadFile(source)
		if err != nil {
			return key{}, fmt.Errorf("%w: this database has a %s key, but this node cannot read it (%w); restore that file, or set %s as `deputy secret keys` prints it on a node that has it",
				ErrMissing, kind, err, kind.Variable())
		}
		if k, ok := parse(kind, string(text)); ok {
			candidates = []key{k}
		}
	}
	for _, k := range candidates {
		if bytes.Equal(k.mark(), mark) {
			r.found.Store(string(mark), k)
			return k, nil
		}
	}
	return key{}, fmt.Errorf("%w: %s does not hold this database's %s key; `deputy secret keys` prints it on a node that has it", ErrMissing, source, kind)
}

// fresh returns the environment's last key, or else a new one that is safely on disk.
func (r *Ring) fresh(kind Kind) (key, error) {
	switch given, err := r.given(kind); {
	case err != nil:
		return key{}, err
	case given != nil:
		return given[len(given)-1], nil
	case r.dir == "":
		return key{}, fmt.Errorf("%w: there is no key directory", ErrMissing)
	}
	k := generate(kind)
	if err := r.save(k); err != nil {
		return key{}, fmt.Errorf("write a new %s key: %w", kind, err)
	}
	return k, nil
}

func (r *Ring) save(k key) error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(r.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(r.dir, ".new-*") // Its mode is 0600.
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(k.text() + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), r.path(k.kind, k.mark())); err != nil {
		return err
	}
	return errors.Join(syncDir(r.dir), syncDir(filepath.Dir(r.dir)))
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" { // It cannot sync a directory.
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// discard removes a key's file, if it has one.
func (r *Ring) discard(kind Kind, mark Mark) error {
	if err := os.Remove(r.path(kind, mark)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
