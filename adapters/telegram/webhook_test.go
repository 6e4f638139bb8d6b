package telegram_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"deputy/adapters/chattest"
	"deputy/adapters/chattest/conformance"
	"deputy/adapters/telegram"
	"deputy/adapters/telegram/telegramtest"
	"deputy/core/chat"
)

// cluster is one node that listens and another that serves the webhook.
type cluster struct {
	*telegram.Adapter
	other   *telegram.Adapter
	handler atomic.Pointer[http.Handler]
}

func (c *cluster) Listen(ctx context.Context, inbox chat.Inbox) error {
	c.handler.Store(new(c.other.Handler(inbox)))
	return c.Adapter.Listen(ctx, inbox)
}

func hooked(server *telegramtest.Server, address string) telegram.Options {
	return telegram.Options{Token: server.Tokens()["token"], APIURL: server.URL(), WebhookURL: address}
}

func TestConformanceByWebhook(t *testing.T) {
	conformance.Run(t, func(t *testing.T) (chattest.Server, chat.Adapter) {
		c := &cluster{}
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*c.handler.Load()).ServeHTTP(w, r) }))
		t.Cleanup(front.Close)
		server, _ := open(t)
		c.Adapter, c.other = connect(t, hooked(server, front.URL)), connect(t, hooked(server, front.URL))
		return server, c
	})
}

// announcer ends Listen as soon as it is connected.
type announcer struct {
	inbox
	done context.CancelFunc
}

func (a announcer) Connected(string) { a.done() }

func announce(t *testing.T, options telegram.Options) {
	ctx, cancel := context.WithCancel(patient(t))
	if err := connect(t, options).Listen(ctx, announcer{done: cancel}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestWebhookChecksEachRequest(t *testing.T) {
	server, polling := open(t)
	if polling.Handler(inbox{}) != nil {
		t.Error("an adapter that polls has a handler")
	}
	secrets := make(chan string, 1)
	front := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		secrets <- r.Header.Get("X-Telegram-Bot-Api-Secret-Token")
	}))
	t.Cleanup(front.Close)
	announce(t, hooked(server, front.URL))
	server.Push("message", `{}`)
	secret := <-secrets

	const good = `{"update_id":1,"message":{"message_id":1,"chat":{"id":1},"from":{"id":1},"text":"hi"}}`
	for name, c := range map[string]struct {
		secret, body    string
		inbox           error
		status, commits int
	}{
		"good":         {secret, good, nil, 200, 1},
		"no secret":    {"", good, nil, 401, 0},
		"wrong secret": {secret[1:], good, nil, 401, 0},
		"too large":    {secret, good + strings.Repeat(" ", 1<<20), nil, 413, 0},
		"not JSON":     {secret, "hi", nil, 400, 0},
		"unreadable":   {secret, `{"update_id":1,"message":{"text":5}}`, nil, 200, 0},
		"not stored":   {secret, good, errEnough, 503, 1},
	} {
		request, response, commits := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body)), httptest.NewRecorder(), 0
		request.Header.Set("X-Telegram-Bot-Api-Secret-Token", c.secret)
		in := inbox{receive: func([]chat.Message) error { commits++; return c.inbox }}
		connect(t, hooked(server, front.URL)).Handler(in).ServeHTTP(response, request)
		if response.Code != c.status || commits != c.commits {
			t.Errorf("%s: got %d after %d commits, want %d after %d", name, response.Code, commits, c.status, c.commits)
		}
	}
}

func TestPollingRemovesOnlyItsOwnWebhook(t *testing.T) {
	away := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(away.Close)
	for path, own := range map[string]bool{"/base/platforms/work": true, "/platforms/telegram": false, "/hook?next=/platforms/work": false} {
		server, _ := open(t)
		announce(t, hooked(server, away.URL+path))
		ana := server.User("ana")
		server.Say(chattest.Speech{From: ana, Place: server.DM(ana), Text: "kept"})
		options := hooked(server, "")
		options.Connection = "work"
		if own {
			if got := firstBatch(t, connect(t, options)); got[0].Text != "kept" || server.Webhook() != "" {
				t.Errorf("%s: got %+v, and the webhook is %q", path, got, server.Webhook())
			}
			continue
		}
		err := connect(t, options).Listen(patient(t), inbox{})
		if !errors.Is(err, chat.ErrMisconfigured) || !strings.Contains(err.Error(), "deleteWebhook") || server.Webhook() != away.URL+path {
			t.Errorf("%s: got %v, and the webhook is %q", path, err, server.Webhook())
		}
	}
}
