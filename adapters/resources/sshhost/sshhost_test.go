package sshhost

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"deputy/adapters/resources/sshhost/sshtest"
	"deputy/core/tool"
	"deputy/policy"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// client has a resource whose host "web" is on loopback.
type client struct {
	*testing.T
	ctx     context.Context
	options Options
	call    tool.Call
}

func newClient(t *testing.T, user string, port int, credential string) *client {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &client{t, ctx, Options{User: user, Port: port, Hosts: map[string]string{"web": "127.0.0.1"},
		KnownHosts: filepath.Join(t.TempDir(), "ssh", "known"), AcceptCommand: "deputy ssh accept prod"}, tool.Call{Credential: credential}}
}

func start(t *testing.T) (*client, *sshtest.Server) {
	t.Parallel()
	s := sshtest.Start(t)
	return newClient(t, s.User, s.Port, s.PrivateKey), s
}

func (c *client) scan(host string) (Offer, error) {
	return must(New(c.options)).Scan(c.ctx, host, func() (string, error) { return c.call.Credential, nil })
}

func (c *client) accept(host string) Offer {
	c.Helper()
	offer, err := c.scan(host)
	if err == nil {
		err = offer.Accept()
	}
	if err != nil {
		c.Fatal(err)
	}
	return offer
}

// knows makes a key, after a marker if there is one, all that the known_hosts file holds.
func (c *client) knows(marker string, key ssh.PublicKey) {
	line := marker + knownhosts.Line([]string{fmt.Sprint("127.0.0.1:", c.options.Port)}, key)
	if err := errors.Join(os.MkdirAll(filepath.Dir(c.options.KnownHosts), 0o700), os.WriteFile(c.options.KnownHosts, []byte(line), 0o600)); err != nil {
		c.Fatal(err)
	}
}

// wants checks the outcome, which is JSON or "code: message".
func (c *client) wants(host, command string, parts ...string) string {
	c.Helper()
	c.call.Args = policy.Args{"host": tool.Encode(host), "command": tool.Encode(command)}
	data, err := must(New(c.options)).Call(c.ctx, c.call)
	outcome := string(data)
	if definite := new(tool.Error); errors.As(err, &definite) {
		outcome = string(definite.Code) + ": " + definite.Message
	}
	for _, part := range parts {
		if !strings.Contains(outcome, part) {
			c.Errorf("%s: %s\n got %.400s (%.100v)\nwant %s", host, command, outcome, err, part)
		}
	}
	return outcome
}

func newSigner() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(key))
}

func TestStatusAndBoundedOutput(t *testing.T) {
	c, _ := start(t)
	c.accept("web")
	c.wants("web", "echo 'a; b' | tr a 猫", `{"exit_status":0,"stdout":"`)
	c.wants("web", "sh -c 'cat; echo out; echo err >&2; exit 3'", `{"exit_status":3,"stderr":"err\n","stdout":"out\n"}`)
	c.wants("web", "kill -9 $$", `"signal":"KILL"`)
	if got := c.wants("web", "head -c 9000000 /dev/zero", `"exit_status":0`, "cut off"); len(got) > tool.MaxResultBytes {
		t.Errorf("the result has %d bytes", len(got))
	}
	c.options.Gate.MaxBytes = 200_000
	c.wants("web", "yes", "unknown: ", "no exit status", "y\ny\n", "[cut off]")
}

func TestHostKeys(t *testing.T) {
	c, s := start(t)
	c.wants("web", "true", "unavailable: ", "unknown", "`deputy ssh accept prod web`")
	for _, key := range s.HostKeys {
		c.knows("", key)
		c.wants("web", "true", `"exit_status":0`)
	}
	old := newSigner().PublicKey()
	c.knows("", old)
	c.wants("web", "true", "unavailable: ", "changed", "`deputy ssh accept prod web`")
	offer := c.accept("web")
	if offer.Known || offer.Fingerprint != ssh.FingerprintSHA256(s.HostKeys[0]) || len(offer.Replaces) != 1 || offer.Replaces[0] != ssh.FingerprintSHA256(old) {
		t.Errorf("%+v", offer)
	}
	if again := must(c.scan("web")); !again.Known || len(again.Replaces) != 1 {
		t.Errorf("the new key should be the only one: %+v", again)
	}
	c.call.Credential = s.PrivateKey[:100]
	c.wants("web", "true", "unavailable: ", "private key")
	c.call.Credential = "a password"
	c.wants("web", "true", "unavailable: ", "Could not log in")

	c.knows("@revoked ", s.HostKeys[0])
	if _, err := c.scan("web"); err == nil || !strings.Contains(err.Error(), "revoked") {
		t.Errorf("a revoked key was offered: %v", err)
	}
}

func TestAnInterruptedCommandIsKilledAndItsOutputKept(t *testing.T) {
	c, s := start(t)
	c.accept("web")
	pipe := filepath.Join(s.Dir, "pipe")
	c.wants("web", "mkfifo "+pipe, `"exit_status":0`)
	ctx, interrupt := context.WithCancel(c.ctx)
	patience, dead := c.ctx, make(chan struct{})
	go func() {
		defer close(dead)
		held := must(os.Open(pipe))
		defer held.Close()
		interrupt()
		_, _ = io.Copy(io.Discard, held) // It ends when no process holds the other end.
	}()
	c.ctx = ctx
	c.wants("web", "trap '' TERM; echo early; sleep 100 >"+pipe+" | cat", "unknown: ", "may or may not", "stdout so far:\nearly")
	select {
	case <-dead:
	case <-patience.Done():
		t.Fatal("the command lives on")
	}
}

type loopbackNames struct{}

func (loopbackNames) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func TestAHostThatNothingNamesStaysBehindTheGate(t *testing.T) {
	c, _ := start(t)
	c.options.Gate.Resolver = loopbackNames{}
	c.accept("inner.example.com")
	c.wants("inner.example.com", "true", "not_allowed: ", "not a public address")
	c.call.Reach.Named = must(policy.NameHosts("*.example.com"))
	c.wants("inner.example.com", "true", `"exit_status":0`)
}

func TestJumpHosts(t *testing.T) {
	c, s := start(t)
	jump := fmt.Sprintf("%s@gate.example.com:%d", s.User, s.Port)
	dials := 0
	c.options.Jump, c.options.Gate.Resolver = []string{jump}, loopbackNames{}
	c.options.Gate.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dials++
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	c.wants("web", "true", "accept prod "+jump)
	c.accept(jump)
	c.wants("web", "true", "accept prod web")
	c.accept("web")
	c.wants("web", "echo through", `"through\n"`)
	if dials != 3 {
		t.Errorf("two scans and a call should each dial only the jump host, but there were %d dials", dials)
	}
	c.wants("127.0.0.1", "true", "not_allowed: ")
}

// An sshd takes only the passwords of the system's accounts, so this server is the library's.
func TestPasswordAndHostCertificate(t *testing.T) {
	t.Parallel()
	authority, host := newSigner(), newSigner()
	certificate := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"127.0.0.1"}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, authority); err != nil {
		t.Fatal(err)
	}
	heard := make(chan string, 2)
	config := &ssh.ServerConfig{PasswordCallback: func(who ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		heard <- who.User() + " " + string(password)
		return nil, nil
	}}
	config.AddHostKey(host)
	config.AddHostKey(must(ssh.NewCertSigner(certificate, host)))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _, _, _ = ssh.NewServerConn(conn, config)
			conn.Close()
		}
	}()
	c := newClient(t, "deputy", listener.Addr().(*net.TCPAddr).Port, "open sesame")
	c.knows("@cert-authority ", newSigner().PublicKey())
	if c.wants("web", "true", "changed"); len(heard) > 0 {
		t.Fatal("an unverified host was given the password")
	}
	c.knows("@cert-authority ", authority.PublicKey())
	if c.wants("web", "true", "Nothing was run", "no session"); len(heard) != 1 || <-heard != "deputy open sesame" {
		t.Error("the host was not given the password")
	}
}

func TestBadOptions(t *testing.T) {
	for _, options := range []Options{
		{Port: 70000}, {Hosts: map[string]string{"Web": "a"}}, {Hosts: map[string]string{"web": "a:0"}},
		{Jump: []string{"u:hunter2@a"}}, {Jump: []string{"a/b"}}, {Jump: []string{""}},
	} {
		if _, err := New(options); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", options, err)
		}
	}
}
