package peers_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"deputy/adapters/peers"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// shouter is an agent on the SDK's own server. It leaves a task open if told to wait.
type shouter struct{}

func (shouter) Execute(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		text, end := c.Message.Parts[0].Text(), a2a.TaskStateCompleted
		if text == "wait" {
			end = a2a.TaskStateInputRequired
		}
		_ = yield(a2a.NewSubmittedTask(c, c.Message), nil) && yield(a2a.NewArtifactEvent(c, a2a.NewTextPart(strings.ToUpper(text))), nil) &&
			yield(a2a.NewStatusUpdateEvent(c, end, nil), nil)
	}
}

func (shouter) Cancel(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCanceled, nil), nil)
	}
}

// agentAt serves a card that points to endpoint, or else to its own rpc, and returns how to call its resource.
func agentAt(t *testing.T, endpoint string, rpc http.Handler) func(action, args string) (string, error) {
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	if endpoint == "" {
		endpoint = server.URL + "/rpc"
	}
	routes.Handle("/agent"+a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Skills: []a2a.AgentSkill{{ID: "shout"}}, SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(endpoint, a2a.TransportProtocolJSONRPC)},
	}))
	routes.HandleFunc("/rpc", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			t.Error("a request lacks the credential")
		}
		rpc.ServeHTTP(w, r)
	})
	agent, err := peers.NewAgent(peers.Options{BaseURL: server.URL + "/agent"})
	if err != nil {
		t.Fatal(err)
	}
	return func(action, args string) (string, error) {
		call := tool.Call{Action: action, Credential: "token"}
		if err := json.Unmarshal([]byte(args), &call.Args); err != nil {
			t.Fatal(err)
		}
		data, err := agent.CallIn(t.Context(), nil, nil, call)
		return string(data), err
	}
}

func codeOf(err error) tool.Code {
	if definite, ok := errors.AsType[*tool.Error](err); ok {
		return definite.Code
	} else if err != nil {
		return tool.Unknown
	}
	return ""
}

func TestAgentWorksWithTheSDKServer(t *testing.T) {
	call := agentAt(t, "", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(shouter{})))
	until := func(action, args, want string) string {
		t.Helper()
		for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
			got, err := call(action, args)
			if strings.Contains(got, want) {
				return got
			} else if err != nil || action != "get" || time.Now().After(deadline) {
				t.Fatalf("%s gave %s, %v; want %s", action, got, err, want)
			}
		}
	}
	until("card", `{}`, `"id":"shout"`)
	task := until("send", `{"text":"hello"}`, "task_id")
	until("get", task, `COMPLETED","answer":[{"text":"HELLO"}]`)
	if _, err := call("cancel", task); codeOf(err) != tool.Failed {
		t.Errorf("cancelling what has ended: %v", err)
	}
	task = until("send", `{"text":"wait"}`, "task_id")
	until("get", task, "INPUT_REQUIRED")
	until("cancel", task, "CANCELED")
	if _, err := call("get", `{"task_id":"none"}`); codeOf(err) != tool.NotFound {
		t.Errorf("getting no task: %v", err)
	}
}

func TestAgentSendsOnceAndOnlyToItsHost(t *testing.T) {
	var strayed, sent atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	defer elsewhere.Close()
	for want, call := range map[tool.Code]func(string, string) (string, error){
		tool.NotAllowed: agentAt(t, elsewhere.URL, nil),
		tool.Failed:     agentAt(t, "", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect)),
		tool.Unknown: agentAt(t, "", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			sent.Add(1)
			panic(http.ErrAbortHandler)
		})),
	} {
		if _, err := call("send", `{"text":"hello"}`); codeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if strayed.Load() != 0 || sent.Load() != 1 {
		t.Errorf("%d requests strayed, and the one with no answer was sent %d times", strayed.Load(), sent.Load())
	}
}

func TestNothingLocalOrInexactIsSent(t *testing.T) {
	for want, run := range map[tool.Code]*storage.Run{tool.NotAllowed: {Origin: storage.Origin{LocalOnly: true}}, tool.InvalidArguments: {}} {
		if refusal, _ := new(peers.Envelopes).Resolve(nil, run, nil, "send", policy.Args{"content": []byte(`{"n":9007199254740993}`)}); refusal == nil || refusal.Code != want {
			t.Errorf("got %v, want %s", refusal, want)
		}
	}
}
