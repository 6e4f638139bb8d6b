package shell

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"deputy/adapters/egress/forward"
	"deputy/adapters/sandbox"
	"deputy/core/tool"
)

// RelayCommand is the first argument on which the gateway's program must call Relay with the others.
const RelayCommand = "sandbox-relay"

const (
	// relayAddress is on the sandbox's own loopback.
	relayAddress = "127.0.0.1:3128"
	relayProgram = "/run/relay"
	socket       = "proxy"
	maxFailures  = 10
)

// bundles is where systems keep the authorities that they trust.
var bundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}

// connect gives the sandbox a proxy, until ctx ends, if it may reach any host.
func (j *job) connect(ctx context.Context) error {
	if len(j.Hosts) == 0 {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	rules := forward.Rules{Pass: j.Gate.For(j.call), Allow: j.allow, Failed: j.failures.add}
	if j.CredentialHost != nil && j.call.Credential != "" {
		if rules.Swap, err = forward.NewSwap(j.CredentialHost, j.call.Credential); err != nil {
			return err
		}
		j.set(rules.Swap.Placeholder, j.CredentialEnv)
		if err := j.trust(rules.Swap.Authority); err != nil {
			return err
		}
	}
	path := filepath.Join(j.kit, socket)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	proxy := forward.Serve(listener, "")
	proxy.Open(ctx, rules)
	context.AfterFunc(ctx, func() { proxy.Close() })
	j.set("http://"+relayAddress, "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
	j.box.Binds = append(j.box.Binds, sandbox.Bind{From: self, To: relayProgram})
	j.argv = append([]string{relayProgram, RelayCommand}, j.argv...)
	return j.box.Own(path)
}

func (j *job) allow(host, port string) bool {
	allowed := slices.Contains(j.Hosts, "*") || j.Gate.Named.Has(host, port)
	if !allowed {
		j.call.Reach.Note(net.JoinHostPort(host, port) + " refused")
	}
	return allowed
}

func (j *job) set(value string, variables ...string) {
	for _, name := range variables {
		j.box.Env = append(j.box.Env, name+"="+value)
	}
}

// trust has common programs trust an authority besides the system's.
func (j *job) trust(authority []byte) error {
	for _, path := range bundles {
		system, _ := os.ReadFile(path) // A system has one of them at most.
		authority = slices.Concat(authority, system)
	}
	j.set(kit+"/ca.pem", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
	return j.give("ca.pem", authority)
}

// failures keeps the proxy's first refusals, since few programs show why a tunnel failed.
type failures struct {
	mu       sync.Mutex
	messages []string
}

func (f *failures) add(_ string, why *tool.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.messages) < maxFailures && !slices.Contains(f.messages, why.Message) {
		f.messages = append(f.messages, why.Message)
	}
}

func (f *failures) list() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.messages)
}

// Relay runs inside the sandbox. It runs a program, carries its connections to the proxy's socket, and returns its exit code.
func Relay(argv []string) (code int, err error) {
	if _, err := os.Stat(kit + "/" + socket); err != nil || len(argv) == 0 {
		return 1, errors.New("the relay is started by the gateway, inside a sandbox")
	}
	listener, err := net.Listen("tcp", relayAddress)
	if err != nil {
		return 1, err
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("unix", kit+"/"+socket); err == nil {
				go forward.Splice(near, far)
			} else {
				near.Close()
			}
		}
	}()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 1, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}
