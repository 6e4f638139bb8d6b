package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/chat"
)

// withModel is a config for the rig with ana as its admin, a second model, and then the formatted text.
func (r *rig) withModel(name string, server *openaitest.Server, keys, format string, args ...any) {
	r.t.Cleanup(server.Close)
	models := fmt.Sprintf("models:\n  %s: {base_url: %q, model: other, %s}\n", name, server.URL(), keys)
	r.writeConfig(strings.Replace(r.connections(), "models:\n", models, 1) +
		fmt.Sprintf("people:\n  ana: {accounts: [%s], admin: true}\n", r.id(r.ana.ID)) + fmt.Sprintf(format, args...))
}

func TestWhatIsLocalOnlyReachesNoOtherModel(t *testing.T) {
	t.Parallel()
	const secret = "salary-4711"
	var down atomic.Bool
	think := func(who string) script {
		return func(_ context.Context, r openaitest.Request) openaitest.Reply {
			switch line, results := lastLine(r), r.Results(); {
			case who == "local" && down.Load():
				return openaitest.Reply{Status: http.StatusUnauthorized}
			case summarising(r):
				return openaitest.Reply{Text: "about " + secret}
			case line == "look" && len(results) == 0:
				return callTo("hr_get", `{"path":"/pay"}`)
			case line == "look" && strings.Contains(results[0], secret):
				return callTo("remember", `{"text":"the payroll says %s"}`, secret)
			case line == "harder" && len(results) == 0:
				return callTo("escalate", `{}`)
			default:
				return openaitest.Reply{Text: who + " " + line}
			}
		}
	}
	r := newRig(t, chat.Telegram, think("cloud"))
	local, dm, group := openaitest.NewServer(think("local")), r.DM(r.ana), r.Group("hr", r.ana)
	r.withModel("home", local, fmt.Sprintf("local: true, fallback: [default]}\n  strong: {model: strong, base_url: %q", r.model.URL()), `resources:
  hr: {type: http, base_url: %q, local_only: true, trusted: true}
bots:
  default: {model: default, housekeeping_model: default, escalate_to: strong, grants: [hr.get]}
channels:
  %s: {local_only: true}
`, serving(t, secret), r.id(group.Channel))
	r.start()

	r.ask(r.ana, group, secret, "local ana: "+secret)
	r.ask(r.ana, dm, "hello", "cloud hello")
	r.ask(r.ana, dm, "look", "local look")
	r.ask(r.ana, dm, "harder", "local harder")
	for i := 0; !slices.ContainsFunc(local.Requests(), summarising); i++ {
		if r.ask(r.ana, dm, fmt.Sprint("more", i), fmt.Sprint("local more", i)); i > 200 {
			t.Fatal("the local model was never asked for a summary")
		}
	}
	r.ask(r.ana, dm, "/new", "afresh")
	r.ask(r.ana, dm, "weather", "cloud weather")
	r.ask(r.ana, dm, "payroll", "local payroll")
	down.Store(true)
	r.ask(r.ana, dm, "fall back", "refused the key")
	for _, request := range r.model.Requests() {
		if bytes.Contains(request.Raw, []byte(secret)) {
			t.Fatalf("the cloud model was sent: %s", request.Raw)
		}
	}
}

func TestABotHandsHardWorkToAStrongerModel(t *testing.T) {
	t.Parallel()
	r := newRig(t, chat.Telegram, func(_ context.Context, r openaitest.Request) openaitest.Reply {
		if lastLine(r) == "hard" && slices.Contains(r.ToolNames(), "escalate") {
			return callTo("escalate", `{}`)
		}
		return openaitest.Reply{Text: "cheap " + lastLine(r)}
	})
	r.withModel("strong", openaitest.NewServer(echo), "", "bots:\n  default: {escalate_to: strong}\n")
	r.start()
	r.ask(r.ana, r.DM(r.ana), "hard", "echo hard")
	r.ask(r.ana, r.DM(r.ana), "easy", "cheap easy")
}
