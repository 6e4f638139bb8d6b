package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

func TestFirstStartChatsInTheTerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	session := func(lines ...string) string {
		cmd := (&rig{t: t, dir: dir}).command()
		cmd.Stdin = strings.NewReader(strings.Join(lines, "\n"))
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	const read, remove = "/run files.read path=a.txt", "/run files.delete path=a.txt"
	mustHold(t, session("hello", "/help", "/run files.write path=a.txt content=walrus", remove, "2"),
		"a private Postgres", "Model: none", "/remember TEXT", "Approve", "was not approved")
	output := session(read, remove, "1", read)
	mustHold(t, output, `"walrus"`, "is done", "did not succeed")
}

func TestReloadAndSupersededConfig(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, func(_ context.Context, r openaitest.Request) openaitest.Reply {
		return openaitest.Reply{Text: r.System()}
	})
	dm := r.DM(r.ana)
	const config = "listen: 127.0.0.1:0\nbots:\n  helper: {%s}\n"
	r.configure(config, "persona: walrus")
	mustHold(t, r.cli("check"), "is fine")
	p := r.start()
	base := p.expect(`Listening on (\S+)\n`)[1]
	for _, path := range []string{"/healthz", "/readyz"} {
		response, err := http.Get(base + path)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", path, response, err)
		}
	}

	r.configure(config, "presona: pelican, holder: nobody")
	r.cliRefuses(`"persona"`, "check")
	r.cliRefuses("nobody", "check")
	p.signal(syscall.SIGHUP)
	p.expect(`(?s)not reloaded.*presona`)
	r.ask(r.ana, dm, "who", "walrus")
	r.configure(config, "persona: pelican")
	p.signal(syscall.SIGHUP)
	p.expect("The config is reloaded")
	r.ask(r.ana, dm, "who", "pelican")
	p.end(syscall.SIGTERM)

	r.configure(config, "persona: walrus")
	if err := os.Chtimes(filepath.Join(r.dir, "deputy.yaml"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	p = r.start()
	p.expect("a newer config has replaced")
	r.ask(r.ana, dm, "who", "pelican")
	p.signal(syscall.SIGHUP)
	p.expect("The config is reloaded")
	r.ask(r.ana, dm, "who", "walrus")
}

func TestSIGTERMFinishesTheWorkInHand(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		asked, release := make(chan struct{}, 8), make(chan struct{})
		r := newRig(t, platform, func(ctx context.Context, request openaitest.Request) openaitest.Reply {
			asked <- struct{}{}
			select {
			case <-release:
			case <-ctx.Done():
			}
			return echo(ctx, request)
		})
		r.configure("")
		p := r.start()
		r.Say(chattest.Speech{From: r.ana, Place: r.DM(r.ana), Text: "slow"})
		receive(t, "the model request", asked)
		p.signal(syscall.SIGTERM)
		p.expect("Finishing the work in hand")
		close(release)
		receive(t, "the program to end", p.exited)
		if code, answers := p.cmd.ProcessState.ExitCode(), r.timesWritten("echo slow"); code != 0 || answers != 1 {
			t.Errorf("exit code %d with %d answers", code, answers)
		}
	})
}

func TestABrokenPlatformDoesNotStopAnother(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, platform chat.Platform) {
		all := []chat.Platform{chat.Slack, chat.Telegram, chat.Discord, chat.Slack, chat.Telegram}
		others := all[slices.Index(all, platform)+1:]
		r, wrong, down := newRig(t, platform, echo), fakes[others[0]](), fakes[others[1]]()
		outage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
		t.Cleanup(wrong.Close)
		t.Cleanup(down.Close)
		t.Cleanup(outage.Close)
		entry := func(s chattest.Server, url string) string {
			text := fmt.Sprintf("  %s:\n    api_url: %q\n", s.Platform(), url)
			for key, token := range s.Tokens() {
				text += fmt.Sprintf("    %s: %q\n", key, token+"Mistyped")
			}
			return text
		}
		r.writeConfig(r.connections() + entry(wrong, wrong.URL()) + entry(down, outage.URL) +
			fmt.Sprintf("people:\n  ana: {accounts: [%s], admin: true}\n", r.id(r.ana.ID)))
		p := r.start()
		p.expect(string(wrong.Platform()) + " is not in use")
		p.expect(string(down.Platform()) + " is not connected, and will be tried again")
		r.ask(r.ana, r.DM(r.ana), "hi", "echo hi")
		if strings.Contains(p.output(), "Mistyped") {
			t.Error("a token was printed")
		}
		p.end(syscall.SIGTERM)

		r.writeConfig("database: ${DATABASE_URL}\nplatforms:\n" + entry(wrong, wrong.URL()))
		r.cliRefuses("no platform can be used")
	})
}
