package sshhost

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// trust is what the known_hosts file says of one server.
type trust struct {
	// keys are the server's own, and their lines.
	keys []knownhosts.KnownKey
	// algorithms are those in which the server can prove itself. With none it is unknown.
	algorithms []string
	check      func(ssh.PublicKey) error
}

// readTrust reads the file anew, so that an accepted key counts from the next call.
func readTrust(file string, server endpoint) (t trust, err error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return trust{check: func(ssh.PublicKey) error { return &knownhosts.KeyError{} }}, nil
	} else if err != nil {
		return t, err
	}
	callback, err := knownhosts.New(file)
	if err != nil {
		return t, err
	}
	t.check = func(key ssh.PublicKey) error { return callback(server.address(), &net.TCPAddr{}, key) }

	// The library lists a host's keys only in the error about a wrong one.
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var mismatch *knownhosts.KeyError
	if !errors.As(t.check(nobody), &mismatch) {
		return t, nil
	}
	lines := strings.Split(string(content), "\n")
	for _, known := range mismatch.Want {
		if known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority") {
			plain := func(algorithm string) bool { return !strings.Contains(algorithm, "-cert-") }
			t.algorithms = append(t.algorithms, slices.DeleteFunc(ssh.SupportedAlgorithms().HostKeys, plain)...)
			continue
		}
		t.keys = append(t.keys, known)
		if kind := known.Key.Type(); kind == ssh.KeyAlgoRSA {
			t.algorithms = append(t.algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			t.algorithms = append(t.algorithms, kind)
		}
	}
	return t, nil
}

// plainAlgorithms are the kinds of key that can be accepted, the best first.
var plainAlgorithms = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}

// offered puts the known algorithms first. The others follow so that a server
// which has lost its known key shows its new one, instead of failing to agree.
func (t trust) offered() []string {
	known := func(algorithm string) bool { return slices.Contains(t.algorithms, algorithm) }
	return slices.Concat(t.algorithms, slices.DeleteFunc(slices.Clone(plainAlgorithms), known))
}

// Offer is the key that a server showed, for the operator to judge.
type Offer struct {
	Address, Type, Fingerprint string
	// Known says that the key is trusted already.
	Known bool
	// Replaces has the fingerprints that were accepted for the server before.
	Replaces []string

	file   string
	server endpoint
	key    ssh.PublicKey
}

// Accept makes the key the server's only one in the known_hosts file.
func (o Offer) Accept() error {
	if err := os.MkdirAll(filepath.Dir(o.file), 0o700); err != nil {
		return err
	}
	lock := flock.New(o.file + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	t, err := readTrust(o.file, o.server)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(o.file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var kept strings.Builder
	for i, line := range slices.Collect(strings.Lines(string(content))) {
		if !slices.ContainsFunc(t.keys, func(old knownhosts.KnownKey) bool { return old.Line == i+1 }) {
			fmt.Fprintln(&kept, strings.TrimSuffix(line, "\n"))
		}
	}
	fmt.Fprintln(&kept, knownhosts.Line([]string{o.Address}, o.key))
	if err := os.WriteFile(o.file+".new", []byte(kept.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(o.file+".new", o.file)
}
