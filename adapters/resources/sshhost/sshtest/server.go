//go:build unix

// Package sshtest runs a real OpenSSH server on loopback.
package sshtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"deputy/adapters/resources/resourcetest"
)

// Server starts an sshd for each connection, as inetd would.
type Server struct {
	User string
	Port int
	// PrivateKey logs in.
	PrivateKey string
	// HostKeys are Ed25519, ECDSA and RSA.
	HostKeys []ssh.PublicKey
	// Dir is the home of commands, and comes first in their PATH.
	Dir string
}

// Start returns a server that stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	sshd := resourcetest.Need(t, "sshd", "openssh-server")
	name, id := account(t)
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "sshtest") // Only this user can enter t.TempDir.
	check(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	check(os.Chown(dir, int(id.Uid), -1))
	write := func(name string, content []byte) string {
		check(os.WriteFile(filepath.Join(dir, name), content, 0o600))
		check(os.Chown(filepath.Join(dir, name), int(id.Uid), -1))
		return filepath.Join(dir, name)
	}
	encode := func(key crypto.Signer, err error) ([]byte, ssh.PublicKey) {
		check(err)
		block, err := ssh.MarshalPrivateKey(key, "")
		check(err)
		public, err := ssh.NewPublicKey(key.Public())
		check(err)
		return pem.EncodeToMemory(block), public
	}
	edwards := func() (crypto.Signer, error) {
		_, key, err := ed25519.GenerateKey(nil)
		return key, err
	}
	private, public := encode(edwards())
	s := &Server{User: name, PrivateKey: string(private), Dir: dir}
	config := fmt.Sprintf("AuthorizedKeysFile %s\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"+
		"PermitUserRC no\nPermitOpen 127.0.0.1:* localhost:*\nSetEnv PATH=%s:/usr/bin:/bin HOME=%s\n", write("authorized", ssh.MarshalAuthorizedKey(public)), dir, dir)
	host := func(private []byte, public ssh.PublicKey) {
		config += "HostKey " + write(public.Type(), private) + "\n"
		s.HostKeys = append(s.HostKeys, public)
	}
	host(encode(edwards()))
	host(encode(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	host(encode(rsa.GenerateKey(rand.Reader, 2048)))
	args := []string{"-i", "-f", write("config", []byte(config)), "-E", write("sshd.log", nil)}

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	s.Port = listener.Addr().(*net.TCPAddr).Port
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := conn.File() // Without it, sshd fails and the client sees that.
			cmd := exec.CommandContext(t.Context(), sshd, args...)
			cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = socket, socket, &syscall.SysProcAttr{Credential: id}
			if cmd.Start() == nil {
				running.Go(func() { _ = cmd.Wait() })
			}
			socket.Close()
			conn.Close()
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
		if log, _ := os.ReadFile(filepath.Join(dir, "sshd.log")); t.Failed() {
			t.Logf("sshd logged:\n%s", log)
		}
	})
	return s
}

// account is who logs in: the user who runs the tests, unless that is root, whose commands OpenSSH does not signal.
func account(t testing.TB) (string, *syscall.Credential) {
	who, err := user.Current()
	if os.Getuid() == 0 {
		who, err = user.Lookup("postgres")
	}
	if err != nil {
		resourcetest.Skip(t, "sshd needs an ordinary account with a shell, such as the postgresql package makes: "+err.Error())
	}
	uid, _ := strconv.Atoi(who.Uid)
	gid, _ := strconv.Atoi(who.Gid)
	return who.Username, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid), NoSetGroups: os.Getuid() != 0}
}
