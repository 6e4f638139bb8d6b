package main

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"deputy/adapters/chattest"
	"deputy/cmd/internal/harness"
	"deputy/core/chat"
)

var tinySize = sizes{
	samples: 3, clicks: 2, restarts: 1, gap: time.Millisecond, chats: 3, messages: 4, crowd: 7, inFlight: 5,
	slowModel: time.Millisecond, crashModel: time.Millisecond, idle: time.Millisecond,
	stored: 50, channels: 5, cards: 5, tries: 1, slowTries: 1, timers: 70, timersWatched: 60, timerGap: time.Millisecond,
}

// otherGateway starts the program that follows it as a stranger would, knowing only the environment.
const otherGateway = `#!/bin/sh
cat > deputy.yaml <<END
platforms: {telegram: {token: "$BENCH_TOKEN", api_url: "$BENCH_PLATFORM_URL", pacing: false}}
models: {default: {base_url: "$BENCH_MODEL_URL", model: echo}}
channels: {"telegram:*": {members: everyone}}
END
exec `

func execute(t *testing.T, args ...string) ([]byte, error) {
	var output bytes.Buffer
	cmd := command(tinySize)
	cmd.SetArgs(args)
	cmd.SetOut(&output)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return output.Bytes(), err
}

func TestScenariosCountTheirAnswers(t *testing.T) {
	binary, err := harness.Program(t.Context(), "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	other := filepath.Join(t.TempDir(), "other")
	if err := os.WriteFile(other, []byte(otherGateway+binary), 0o700); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]map[string]int{
		"--only latency,click,queue --command " + other:  {"latency": 3, "latency/other": 3, "queue": 12, "queue/other": 12},
		"--platform telegram --stored=false":             {"latency": 3, "throughput": 12, "chats": 3, "crowd": 7, "queue": 12, "request": 1, "idle": 1, "restart": 2, "crash": 5, "click": 2, "timers": 61, "features": 0, "cards": 1, "floor": 0},
		"--platform telegram --only features":            {"features": 0, "history/stored": 1, "features/stored": 0},
		"--platform slack --only click":                  {"click": 2, "history/stored": 1, "click/stored": 2},
		"--platform discord --only crash --stored=false": {"crash": 5},
	} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			output, err := execute(t, append(strings.Fields(args), "--json", "--binary", binary)...)
			if err != nil {
				t.Fatal(err)
			}
			var rep report
			if err := json.Unmarshal(output, &rep); err != nil {
				t.Fatal(err)
			}
			got := map[string]int{}
			for _, result := range rep.Results {
				got[result.Name] = result.Checked
				if len(result.Figures) == 0 && result.Name != "history/stored" && unmeasured == "" {
					t.Errorf("%s measured nothing", result.Name)
				}
			}
			if !maps.Equal(got, want) || rep.Postgres == "" {
				t.Errorf("checked %v on Postgres %q, want %v", got, rep.Postgres, want)
			}
		})
	}
}

func TestAuditFindsWrongAnswers(t *testing.T) {
	here, elsewhere := chat.Place{Channel: "1"}, chat.Place{Channel: "2"}
	a, b := chattest.Sent{Place: here, Text: "a"}, chattest.Sent{Place: here, Text: "b"}
	for name, written := range map[string][]chattest.Sent{
		"right":      {a, b},
		"lost":       {a},
		"repeated":   {a, b, b},
		"reordered":  {b, a},
		"misplaced":  {a, b, {Place: elsewhere, Text: "b"}},
		"stray card": {a, b, {Place: here, Buttons: []chat.Button{{Label: approveLabel}}}},
	} {
		r := newRig(options{platform: chat.Telegram}, t.TempDir())
		r.talks.Store(here, &talk{place: here, owed: []string{"a", "b"}})
		for _, sent := range written {
			r.platform.Log().Add(sent)
		}
		if err := r.audit(); (err == nil) != (name == "right") {
			t.Errorf("%s: the audit said %v", name, err)
		}
		if err := r.close(); err != nil {
			t.Error(err)
		}
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for _, flag := range []string{"--platform", "--only", "--binary"} {
		if _, err := execute(t, flag, "nonesuch"); err == nil || !strings.Contains(err.Error(), "nonesuch") {
			t.Errorf("%s nonesuch: %v", flag, err)
		}
	}
}
