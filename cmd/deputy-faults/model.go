//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"deputy/adapters/models/openai/openaitest"
	"deputy/core/tool"
)

const (
	timerDelay = 3 * time.Second
	// succeeded is the outcome of a call that did not fail, and of a message that needs none.
	succeeded = "ok"
	// A run gives up after four failures, so the model fails a message only twice, and all are owed a real answer.
	mostMishaps = 2
	// These stand for a delegate's work, a routine's or a subscriber's, a task's, and the check of a task's result.
	delegated, due, planned, checked deed = "delegated", "due", "planned", "checked"
)

var (
	// request is how all that the model is to do reads, apart from a task's goal. Nothing else that it is told does.
	request = regexp.MustCompile(`do (c\d+m\d+) (\w+)`)
	goal    = regexp.MustCompile(`The task's goal: "(c\d+m\d+)"`)
)

// asked reports false for a summary, or a search for lessons.
func asked(r openaitest.Request) (tag, deed, bool) {
	aim, found := goal.FindStringSubmatch(r.LastUser()), request.FindAllStringSubmatch(r.LastUser(), -1)
	switch acts := len(r.Tools) > 0; {
	case aim != nil && acts:
		return parseTag(aim[1]), planned, true
	case aim != nil:
		return parseTag(aim[1]), checked, true
	case found != nil && acts:
		return parseTag(found[len(found)-1][1]), deed(found[len(found)-1][2]), true
	}
	return tag{}, "", false
}

func parseTag(text string) (t tag) {
	_, _ = fmt.Sscanf(text, tagForm, &t.chat, &t.n) // It has matched a pattern.
	return t
}

// A mishap spoils the model's reply.
type mishap func(context.Context, openaitest.Reply) openaitest.Reply

// model does what each message asks, says how that ended, and counts the tokens that it serves to each chat.
type model struct {
	*openaitest.Server
	// stalled gets the name of a node whenever it asks about a stall. The first request for each is never answered.
	stalled chan string

	mu      sync.Mutex
	serial  int
	served  map[int]int64
	mishaps map[tag]int
	// owed spoils the next replies.
	owed []mishap
}

func newModel() *model {
	m := &model{stalled: make(chan string, 16), served: map[int]int64{}, mishaps: map[tag]int{}}
	m.Server = openaitest.NewServer(m.reply)
	m.DiscardRequests()
	return m
}

func (m *model) spoil(count int, how mishap) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owed = append(m.owed, slices.Repeat([]mishap{how}, count)...)
}

func silence(ctx context.Context, _ openaitest.Reply) openaitest.Reply {
	<-ctx.Done()
	return openaitest.Reply{Status: http.StatusGatewayTimeout}
}

func (m *model) reply(ctx context.Context, r openaitest.Request) openaitest.Reply {
	t, d, ok := asked(r)
	if !ok {
		return openaitest.Reply{Text: "[]"}
	}

	m.mu.Lock()
	m.serial++
	reply := play(t, d, r, m.serial)
	var spoil mishap
	switch {
	case d == stall && m.mishaps[t] == 0:
		spoil = silence
	case t.chat >= probes && len(m.owed) > 0 && m.mishaps[t] < mostMishaps:
		spoil, m.owed = m.owed[0], m.owed[1:]
	}
	if spoil != nil {
		m.mishaps[t]++
	} else {
		m.served[t.chat] += int64(r.Tokens() + reply.Tokens())
	}
	m.mu.Unlock()

	if d == stall {
		select {
		case m.stalled <- strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "):
		default:
		}
	}
	if spoil != nil {
		return spoil(ctx, reply)
	}
	return reply
}

// play makes a deed's calls, and once it has their results says how the first ended.
// A task has a turn in between, in which it reports its step.
func play(t tag, d deed, r openaitest.Request, serial int) openaitest.Reply {
	results := r.Results()
	switch calls := callsFor(t, d); {
	case len(results) == 0 && calls != nil:
		return openaitest.Reply{Calls: calls}
	case d == planned && len(results) == len(calls):
		return openaitest.Reply{Calls: call("step", `{"step":1,"result":"tried"}`)}
	case d == planned: // The result of its change comes before that turn and its result.
		results = []string{r.Messages[len(r.Messages)-3].Content}
	}
	outcome := succeeded
	if len(results) > 0 {
		var result tool.Result
		if _ = json.Unmarshal([]byte(results[0]), &result); result.Error != nil {
			outcome = string(result.Error.Code)
		} else if passedUp := delegateSaid.FindStringSubmatch(results[0]); passedUp != nil {
			outcome = passedUp[1]
		}
	}
	switch d {
	case delegated:
		return openaitest.Reply{Text: fmt.Sprintf(`{"answer":"outcome %s"}`, outcome)}
	case checked:
		return openaitest.Reply{Text: "PASS"}
	case due, planned:
		return openaitest.Reply{Text: fmt.Sprintf("fired %s `%s` %d", t, outcome, serial)}
	default:
		return openaitest.Reply{Text: fmt.Sprintf("answer %s `%s` %d", t, outcome, serial)}
	}
}

var delegateSaid = regexp.MustCompile(`outcome (\w+)`)

func call(name, format string, args ...any) []openaitest.Call {
	return []openaitest.Call{{Name: name, Arguments: fmt.Sprintf(format, args...)}}
}

func callsFor(t tag, d deed) []openaitest.Call {
	post := func(area string) []openaitest.Call { return call("ledger_post", `{"path":"/%s/%s"}`, area, t) }
	switch d {
	case read:
		return call("ledger_get", `{"path":"/%s/%s"}`, openArea, t)
	case write, hang, due, hook:
		return post(openArea)
	case trespass:
		return post(closedArea)
	case approved, denied, envelope:
		return call("vault_post", `{"path":"/%s/%s"}`, cardedArea, t)
	case delegate:
		return call("bots_delegate", `{"task":"do %s %s","grants":[{"tool":"ledger.post","where":{"path":"/%s/*"}}]}`, t, delegated, openArea)
	case delegated:
		return append(post(openArea), post(keptArea)...)
	case remind:
		return call("schedule", `{"remind":"fired %s","when":"in %s"}`, t, timerDelay)
	case routine:
		return call("schedule", `{"do":"do %s %s","when":"in %s"}`, t, due, timerDelay)
	case task:
		return call("plan", `{"goal":"%s"}`, t)
	case planned:
		return append(call("set_plan", `{"steps":[{"do":"Try the change"}]}`), post(openArea)...)
	case publish:
		return call("events_publish", `{"topic":"work","data":{"text":"do %s %s"}}`, t, due)
	default:
		return nil
	}
}
