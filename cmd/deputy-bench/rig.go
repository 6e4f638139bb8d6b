package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"deputy/adapters/chattest"
	"deputy/cmd/internal/finals"
	"deputy/cmd/internal/harness"
	"deputy/storage/private"
)

// rig is one deployment: a gateway, its private Postgres, and the fakes around them.
type rig struct {
	options
	finals   finals.Filter
	dir      string
	platform chattest.Server
	model    *echoModel
	// settings are sections of the config, and env variables for them, that a scenario adds.
	settings string
	env      []string
	// postgres is held open here, so it stays up between gateways and is stopped however they end.
	postgres *private.Server
	version  string
	gateway  *exec.Cmd
	// exited is closed once the gateway is gone, and nil while none is expected to run.
	exited <-chan struct{}

	// talks holds each *talk by its chat.Place.
	talks sync.Map
	// opened counts them.
	opened int
	// checked counts the answers that passed the audit.
	checked int
}

func newRig(o options, dir string) *rig {
	r := &rig{options: o, dir: dir, platform: harness.Fakes[o.platform](), model: newEchoModel()}
	r.platform.Log().Watch(r.deliver)
	return r
}

// play runs a scenario, audits all that the bot has written, and leaves no gateway and no Postgres running.
// Another scenario may follow, on the same database and the same platform.
func (r *rig) play(ctx context.Context, run script, size sizes) (_ []figure, err error) {
	defer func() { err = errors.Join(err, r.halt()) }()
	ctx, cancel := context.WithTimeoutCause(ctx, r.patience, fmt.Errorf("gave up after %s", r.patience))
	defer cancel()
	r.settings, r.env = "", nil
	r.model.reset()
	if r.command == "" {
		r.postgres, err = private.Open(ctx, r.dir)
	} else {
		err = os.MkdirAll(r.dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	figures, err := run(ctx, r, size)
	if err == nil && r.exited != nil {
		// The gateway finishes its work first, so a late duplicate is seen too.
		err = r.stop(ctx, syscall.SIGTERM)
	}
	if err == nil {
		err = r.audit()
	}
	if err != nil {
		printed, _ := os.ReadFile(r.logPath()) // There is none if no gateway started.
		return nil, fmt.Errorf("%w\nThe gateway's last output:\n%s", err, printed[max(0, len(printed)-2000):])
	}
	return figures, nil
}

func (r *rig) halt() (err error) {
	if r.exited != nil {
		_ = r.gateway.Process.Kill() // It may have ended already.
		<-r.exited
		r.exited = nil
		r.platform.Disconnect()
	}
	if r.postgres != nil {
		r.version, err = r.postgres.Version(), r.postgres.Close()
		r.postgres = nil
	}
	return err
}

func (r *rig) close() error {
	r.platform.Close()
	r.model.Close()
	return os.RemoveAll(r.dir)
}

func (r *rig) logPath() string { return filepath.Join(r.dir, "gateway.log") }

// config leaves every setting at its default but pacing, and lets everyone talk and approve.
func (r *rig) config() []byte {
	return fmt.Appendf(nil, `%s
models:
  default: {base_url: %q, model: echo}
channels:
  "%[3]s:*": {members: everyone, approvers: everyone, grants: ["*"]}
%[4]s`, r.settings, r.model.URL(), r.platform.Platform(), harness.Platforms(r.platform))
}

// program is Deputy with its config written, or the other gateway's command with the fakes in its environment.
func (r *rig) program() (*exec.Cmd, error) {
	if r.command == "" {
		cmd := harness.Command(r.binary, r.dir)
		cmd.Env = append(cmd.Env, r.env...)
		return cmd, os.WriteFile(filepath.Join(r.dir, "deputy.yaml"), r.config(), 0o600)
	}
	cmd := exec.Command("sh", "-c", "exec "+r.command)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "BENCH_MODEL_URL=" + r.model.URL(), "BENCH_PLATFORM_URL=" + r.platform.URL()}
	for key, token := range r.platform.Tokens() {
		cmd.Env = append(cmd.Env, "BENCH_"+strings.ToUpper(key)+"="+token)
	}
	return cmd, nil
}

// start launches a gateway, and returns once the platform sees it receiving.
func (r *rig) start(ctx context.Context) error {
	cmd, err := r.program()
	if err != nil {
		return err
	}
	exited, err := harness.Launch(cmd, r.logPath())
	if err != nil {
		return err
	}
	r.gateway, r.exited = cmd, exited
	_, err = await(ctx, r, "the gateway to connect", r.platform.Connected())
	return err
}

// stop signals the gateway, and returns once it is gone and the platform knows it.
func (r *rig) stop(ctx context.Context, signal syscall.Signal) error {
	if err := r.gateway.Process.Signal(signal); err != nil {
		return fmt.Errorf("signal the gateway: %w", err)
	}
	select {
	case <-r.exited:
	case <-ctx.Done():
		return fmt.Errorf("waiting for the gateway to stop: %w", context.Cause(ctx))
	}
	r.exited = nil
	if state := r.gateway.ProcessState; r.command == "" && signal != syscall.SIGKILL && !state.Success() {
		return fmt.Errorf("the gateway stopped badly: %s", state)
	}
	r.platform.Disconnect()
	return nil
}

// await receives a value, unless the gateway or the scenario ends first.
func await[T any](ctx context.Context, r *rig, what string, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-r.exited:
		return value, fmt.Errorf("waiting for %s: the gateway ended: %s", what, r.gateway.ProcessState)
	case <-ctx.Done():
		return value, fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
	}
}

func (r *rig) pause(ctx context.Context, d time.Duration) error {
	_, err := await(ctx, r, "a pause to end", time.After(d))
	return err
}
