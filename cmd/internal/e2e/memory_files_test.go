package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// importLines writes a file for deputy memory import, and returns the command's arguments.
func (r *rig) importLines(channel string, lines ...string) []string {
	path := filepath.Join(r.t.TempDir(), "entries.jsonl")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		r.t.Fatal(err)
	}
	return []string{"memory", "import", "--channel", channel, path}
}

func (r *rig) searchedIDs(channel, query string) (ids []string) {
	r.t.Helper()
	output, err := r.command("memory", "search", "--json", "--limit", "1", "--channel", channel, query).Output()
	var found []struct{ ID string }
	if err != nil || json.Unmarshal(output, &found) != nil {
		r.t.Fatalf("search printed %s: %v", output, err)
	}
	for _, entry := range found {
		ids = append(ids, entry.ID)
	}
	return ids
}

func TestMemoryIsImportedBeforeAnyGatewayHasServed(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	ops := r.Group("ops", r.ana)
	r.configure("channels:\n  %s: {}\n", r.id(ops.Channel))
	channel := "telegram:" + ops.Channel
	lines := []string{`{"id":"a","text":"billing-api runs on kiwi"}`, `{"id":7,"text":"Lunch is at noon","author":"Ana","time":"2026-03-04"}`}

	r.cliRefuses("line 3", r.importLines(channel, append(lines, "oops")...)...)
	mustHold(t, r.cli(r.importLines(channel, lines...)...), "Imported: 2.")
	mustHold(t, r.cli(r.importLines(channel, r.cli("memory", "export", "--channel", channel))...), "Imported: 0.")
	if got := r.searchedIDs(channel, "when is lunch?"); !slices.Equal(got, []string{"7"}) {
		t.Errorf("found %q", got)
	}
	r.cliRefuses("nothing was forgotten", "memory", "forget", "--channel", channel, "a", "zz")
	mustHold(t, r.cli("memory", "forget", "--channel", channel, "7"), "Lunch")
	r.cliRefuses("not enabled", "memory", "list", "--channel", "telegram:-5")

	r.start()
	r.ask(r.ana, ops, "where is billing-api?", "where is")
	mustHold(t, string(r.model.Requests()[0].Raw), "runs on kiwi")
	r.neverToldModel("Lunch")
}

func TestMemoryIsFoundByMeaningAndSurvivesItsEmbedder(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	embedder := openaitest.NewEmbeddingServer("sk-embed-0123456789", func(ctx context.Context, model, text string) ([]float32, int) {
		vector := []float32{-1, 1}
		switch {
		case down.Load():
			<-ctx.Done()
			return nil, http.StatusServiceUnavailable
		case strings.Contains(text, "poison"):
			return nil, http.StatusBadRequest
		case strings.Contains(text, "puppy") || strings.Contains(text, "dog"):
			vector = []float32{2, -1}
		}
		if model == "second" {
			vector = append(vector, 0.1)
		}
		return vector, 0
	})
	t.Cleanup(embedder.Close)
	r := newRig(t, chat.Telegram, echo)
	ops, vault := r.Group("ops", r.ana), r.Group("vault", r.ana)
	open, closed := "telegram:"+ops.Channel, "telegram:"+vault.Channel
	configure := func(model, vaultSettings string) {
		r.configure("embedding: {base_url: %q, api_key: sk-embed-0123456789, model: %s}\nchannels:\n  %q: {}\n  %q: {%s}\n", embedder.BaseURL, model, open, closed, vaultSettings)
		config, err := os.ReadFile(filepath.Join(r.dir, "deputy.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		r.writeConfig(strings.Replace(string(config), "model: scripted", "model: scripted, local: true", 1))
	}
	configure("first", "")
	r.cli(r.importLines(closed, `{"text":"hush: from before the channel was local-only"}`)...)
	r.cli(r.importLines(open, `{"text":"hush: labelled","local_only":true}`, `{"text":"poison"}`, `{"id":"rex","text":"Rex is our puppy"}`, `{"id":"tea","text":"Tea at four"}`)...)

	for _, model := range []string{"first", "second"} {
		configure(model, "local_only: true")
		p := r.start()
		for deadline := time.Now().Add(time.Minute); !slices.Equal(r.searchedIDs(open, "dog"), []string{"rex"}); {
			if time.Now().After(deadline) {
				t.Fatalf("the %s model never found the puppy:\n%s", model, p.output())
			}
		}
		r.ask(r.ana, ops, "dog "+model, "dog "+model)
		mustHold(t, strings.Join(embedder.Texts(), "\n"), "dog "+model)
		asked := r.model.Requests()
		if raw := string(asked[len(asked)-1].Raw); !strings.Contains(raw, "Rex") || strings.LastIndex(raw, "Rex") > strings.LastIndex(raw, "Tea at") {
			t.Errorf("the run was not given the puppy first: %s", raw)
		}
		r.ask(r.ana, vault, "hush "+model, "hush "+model)
		p.end(syscall.SIGTERM)
	}
	r.searchedIDs(closed, "hush")
	if sent := strings.Join(embedder.Texts(), "\n"); strings.Contains(sent, "hush") {
		t.Errorf("the embedder was sent:\n%s", sent)
	}
	down.Store(true)
	if got := r.searchedIDs(open, "tea"); !slices.Equal(got, []string{"tea"}) {
		t.Errorf("with a hanging embedder, found %q", got)
	}
}
