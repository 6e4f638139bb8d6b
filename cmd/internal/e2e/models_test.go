package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"deputy/adapters/models/anthropic/anthropictest"
	"deputy/adapters/models/modeltest"
	"deputy/adapters/models/openai/openaitest"
	"deputy/adapters/models/responses/responsestest"
	"deputy/core/chat"
)

var modelAPIs = map[string]func(modeltest.Script) *modeltest.Server{
	"openai":           openaitest.NewServer,
	"anthropic":        anthropictest.NewServer,
	"openai-responses": responsestest.NewServer,
}

// serveModel starts a fake, and returns it with the keys of a model's entry that lead to it.
func (r *rig) serveModel(api string, think script) (*modeltest.Server, string) {
	server := modelAPIs[api](think)
	r.t.Cleanup(server.Close)
	return server, fmt.Sprintf("api: %s, base_url: %q, model: scripted", api, server.URL())
}

// replaceModels puts these entries in the place of the model that configure wrote.
func (r *rig) replaceModels(format string, args ...any) {
	r.rewrite(`(?m)^  default: \{base_url.*$`, fmt.Sprintf(format, args...))
}

func overloadedModel(context.Context, modeltest.Request) modeltest.Reply {
	return modeltest.Reply{Status: http.StatusServiceUnavailable, Text: "overloaded"}
}

func TestEachModelAPICallsAToolBehindACard(t *testing.T) {
	t.Parallel()
	for api := range modelAPIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, chat.Telegram)
			server, entry := d.serveModel(api, func(ctx context.Context, r modeltest.Request) modeltest.Reply {
				reply := d.think(ctx, r)
				reply.Reasoning = "thinking it over" // The fake refuses a later request that has lost this.
				return reply
			})
			d.permit("tickets.*", "")
			d.replaceModels("  default: {%s, api_key: k}", entry)
			p := d.open()
			card := d.propose(d.ana, d.dm, "first")
			p.end(syscall.SIGTERM)
			d.open()
			d.effects()
			d.Click(d.ana, card, "Approve")
			d.hears(d.dm, "first ended ok")
			d.ask(d.ana, d.dm, "next", "next ended")
			d.effects("POST /first")
			for _, request := range server.Requests() {
				if request.Refused != "" {
					t.Errorf("the server refused a request: %s\n%s", request.Refused, request.Raw)
				}
			}
		})
	}
}

func TestFallbackAnswersAndEachKeyReachesOnlyItsModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	first, firstEntry := r.serveModel("openai-responses", overloadedModel)
	second, secondEntry := r.serveModel("anthropic", overloadedModel)
	keyless, keylessEntry := r.serveModel("openai", echo)
	r.configure("")
	r.replaceModels("  default: {%s, api_key: key-of-first, fallback: [second, keyless]}\n  second: {%s, api_key: key-of-second}\n  keyless: {%s}",
		firstEntry, secondEntry, keylessEntry)
	p := r.start("OPENAI_API_KEY=key-of-openai", "ANTHROPIC_API_KEY=key-of-anthropic", "ANTHROPIC_AUTH_TOKEN=key-of-bearer")
	p.expect(`Model default: scripted \(openai-responses API, falls back to second then keyless\)`)
	r.ask(r.ana, r.DM(r.ana), "hello", "echo hello")

	anyKey := regexp.MustCompile(`key-of-\w+`)
	for server, want := range map[*modeltest.Server]string{first: "key-of-first", second: "key-of-second", keyless: ""} {
		if len(server.Requests()) == 0 {
			t.Errorf("the model with the key %q was not asked", want)
		}
		for _, request := range server.Requests() {
			if got := strings.Join(anyKey.FindAllString(fmt.Sprint(request.Header, string(request.Raw)), -1), " "); got != want {
				t.Errorf("the model with the key %q was sent %q", want, got)
			}
		}
	}
	if key := anyKey.FindString(p.output()); key != "" {
		t.Errorf("the program printed %s", key)
	}
}

func TestReloadRemembersWhichModelIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	down, downEntry := r.serveModel("openai", overloadedModel)
	spare, spareEntry := r.serveModel("openai", echo)
	r.configure("")
	r.replaceModels("  default: {%s, fallback: spare}\n  spare: {%s, max_tokens: 100}", downEntry, spareEntry)
	p, dm := r.start(), r.DM(r.ana)
	r.ask(r.ana, dm, "before", "echo before")
	asked := len(down.Requests())

	r.rewrite("max_tokens: 100", "max_tokens: 200")
	p.signal(syscall.SIGHUP)
	p.expect("The config is reloaded")
	r.ask(r.ana, dm, "after", "echo after")
	if last := spare.Requests()[1]; max(last.MaxTokens, last.MaxCompletionTokens) != 200 {
		t.Errorf("the changed model was not replaced: %s", last.Raw)
	}
	if len(down.Requests()) != asked {
		t.Error("the unchanged model forgot that it was resting")
	}
}

func TestMaskedPlaceholdersSurviveARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, echo)
	server, entry := r.serveModel("openai", echo)
	r.configure("")
	r.replaceModels("  default: {%s, api_key: k, mask: true}", entry)
	p, dm := r.start(), r.DM(r.ana)
	r.ask(r.ana, dm, "one kim@example.org", "echo one kim@example.org")
	p.end(syscall.SIGTERM)
	r.start()
	r.ask(r.ana, dm, "two kim@example.org", "echo two kim@example.org")
	requests := server.Requests()
	before, after := strings.TrimPrefix(lastLine(requests[0]), "one"), strings.TrimPrefix(lastLine(requests[1]), "two")
	if before != after || strings.Contains(string(requests[1].Raw), "kim@") {
		t.Errorf("the model saw %q and then %q, in %s", before, after, requests[1].Raw)
	}
}
