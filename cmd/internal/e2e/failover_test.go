//go:build unix

package e2e

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// outage is a rig whose model never answers its first request.
type outage struct {
	*rig
	dm       chat.Place
	thinking chan struct{}
}

func newOutage(t *testing.T) *outage {
	t.Parallel()
	o := &outage{thinking: make(chan struct{})}
	var asked atomic.Bool
	o.rig = newRig(t, chat.Telegram, func(ctx context.Context, r openaitest.Request) openaitest.Reply {
		if !asked.Swap(true) {
			close(o.thinking)
			<-ctx.Done()
		}
		return echo(ctx, r)
	})
	o.dm = o.DM(o.ana)
	o.configure("")
	return o
}

// survive strikes in the middle of a run, and expects an answer to that run and to a message sent just after.
func (o *outage) survive(strike func()) {
	o.Say(chattest.Speech{From: o.ana, Place: o.dm, Text: "before"})
	receive(o.t, "the model to be asked", o.thinking)
	strike()
	o.ask(o.ana, o.dm, "during", "echo during")
}

func (o *outage) expectAnswers(want string) {
	var answers []string
	for _, sent := range o.written() {
		answers = append(answers, sent.Text)
	}
	if got := strings.Join(answers, ", "); got != want {
		o.t.Errorf("the bot wrote %q, want %q", got, want)
	}
}

func TestASecondGatewayTakesOverFromOneThatIsKilled(t *testing.T) {
	o := newOutage(t)
	first := o.start()
	launch(t, o.command()).expect("standing by")
	o.survive(func() { first.end(syscall.SIGKILL) })
	o.expectAnswers("echo before, echo during")
}

func TestASecondGatewayTakesOverFromOneThatIsFrozen(t *testing.T) {
	o := newOutage(t)
	first, second := o.start(), launch(t, o.command())
	second.expect("standing by")
	o.survive(func() { first.signal(syscall.SIGSTOP) })
	first.signal(syscall.SIGCONT)
	first.expect("standing by")
	second.end(syscall.SIGTERM)
	o.ask(o.ana, o.dm, "after", "echo after")
	o.expectAnswers("echo before, echo during, echo after")
}

func TestAGatewayOutlivesItsPrivatePostgres(t *testing.T) {
	o := newOutage(t)
	o.database = ""
	config, err := os.ReadFile(filepath.Join(o.dir, "deputy.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	o.writeConfig(strings.Replace(string(config), "database: ${DATABASE_URL}\n", "", 1))
	signalPostgres := func(signal syscall.Signal) (sent bool) {
		_ = filepath.WalkDir(o.dir, func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(path) == "postmaster.pid" {
				text, _ := os.ReadFile(path)
				line, _, _ := strings.Cut(string(text), "\n")
				pid, _ := strconv.Atoi(line)
				sent = pid > 0 && syscall.Kill(pid, signal) == nil
			}
			return nil
		})
		return sent
	}
	t.Cleanup(func() { signalPostgres(syscall.SIGQUIT) }) // A failed test kills the gateway, which leaves it running.
	gateway := o.start()
	o.survive(func() {
		if !signalPostgres(syscall.SIGKILL) {
			t.Fatal("found no Postgres to kill")
		}
		gateway.expect("lost the database")
	})
	if code := gateway.end(syscall.SIGTERM); code != 0 {
		t.Errorf("exit code %d", code)
	}
	o.expectAnswers("echo before, echo during")
}
