package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/adapters/models"
	"deputy/adapters/models/modeltest"
	"deputy/core/model"
)

const patience = time.Minute

func failures(t *testing.T, s Subject, onText func(string)) {
	for status, want := range map[int]model.Failure{
		400: model.Rejected, 401: model.Unauthorized, 404: model.Rejected, 413: model.Overflow,
		429: model.Unavailable, 500: model.Unavailable, 529: model.Unavailable,
	} {
		server, m := s.Serve(t, modeltest.Reply{Status: status, Text: "No, " + Key, RetryAfter: 1500 * time.Millisecond})
		failed := Fails(t, m, Question(onText), want, fmt.Sprint(status))
		if failed.RetryAfter != 1500*time.Millisecond || len(server.Requests()) != 1 {
			t.Errorf("%d: RetryAfter %s after %d requests", status, failed.RetryAfter, len(server.Requests()))
		}
	}
	Fails(t, s.Canned(t, http.StatusOK, "<html>Welcome</html>"), Question(onText), model.Unavailable, "base URL")
	Fails(t, s.Canned(t, http.StatusOK, "{}"), Question(onText), model.Unavailable, "")
	Fails(t, s.Canned(t, http.StatusBadGateway, "<html>Bad</html>"), Question(onText), model.Unavailable, "Bad Gateway")

	// A server that keeps asking for changes does not keep the call going.
	_, m := s.Serve(t, modeltest.Reply{Status: http.StatusBadRequest, Text: "reasoning_effort thinking stream_options prompt_cache_key thought_signature encrypted content is not supported"})
	Fails(t, m, Question(onText), model.Rejected, "HTTP 400")
}

func cutAnswer(t *testing.T, s Subject, onText func(string)) {
	_, m := s.Serve(t, modeltest.Reply{Text: "The start", Cut: true})
	Fails(t, m, Question(onText), model.Unavailable, "")
}

func timeOutAndCancel(t *testing.T, s Subject, onText func(string)) {
	server, m := s.Serve(t, modeltest.Reply{Text: "The start", Hold: make(chan struct{})})
	Fails(t, s.Connect(t, models.Options{BaseURL: server.URL(), Timeout: 20 * time.Millisecond}), Question(onText), model.Unavailable, "within 20ms")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if onText != nil {
		onText = func(string) { cancel() }
	} else {
		time.AfterFunc(20*time.Millisecond, cancel)
	}
	if _, err := m.Complete(ctx, Question(onText)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	server.Close()
	Fails(t, m, Question(onText), model.Unavailable, "")
}

func onlyTheGivenKey(t *testing.T, s Subject) {
	for _, vendor := range []string{"OPENAI_", "ANTHROPIC_"} {
		for _, name := range []string{"API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WORKSPACE_ID", "PROFILE", "BASE_URL"} {
			t.Setenv(vendor+name, "inherited")
		}
		t.Setenv(vendor+"CUSTOM_HEADERS", "X-Extra: inherited")
	}
	server, _ := s.Serve(t, modeltest.Reply{Text: "ok"})
	for given, want := range map[string][]string{"": nil, Key + "\n": {"Bearer " + Key}} {
		Complete(t, s.Connect(t, models.Options{BaseURL: server.URL(), APIKey: given}), Question(nil))
		if header := Last(server).Header; !slices.Equal(header["Authorization"], want) || strings.Contains(fmt.Sprint(header), "inherited") {
			t.Errorf("with the key %q it sent %v", given, header)
		}
	}
}

func noRedirects(t *testing.T, s Subject) {
	elsewhere, _ := s.Serve(t, modeltest.Reply{Text: "ok"})
	m := s.Handle(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL()+r.URL.Path, http.StatusTemporaryRedirect)
	})
	if Fails(t, m, Question(nil), model.Rejected, "redirects"); len(elsewhere.Requests()) > 0 {
		t.Error("the request reached the other server")
	}
}

func proxy(t *testing.T, s Subject) {
	target, _ := s.Serve(t, modeltest.Reply{Text: "direct"})
	proxy, _ := s.Serve(t, modeltest.Reply{Text: "proxied"})
	m := s.Connect(t, models.Options{BaseURL: target.URL(), Proxy: strings.TrimSuffix(proxy.URL(), "/v1")})
	if got := Parts(Complete(t, m, Question(nil))); got != `[{"text":"proxied"}]` {
		t.Errorf("the answer is %s", got)
	}
}

func connectionsAreReused(t *testing.T, s Subject) {
	_, m := s.Serve(t, modeltest.Reply{Text: "ok"})
	reused := false
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = c.Reused }})
	for i := 0; i < 20 && !reused; i++ {
		if _, err := m.Complete(ctx, Question(func(string) {})); err != nil {
			t.Fatal(err)
		}
	}
	if !reused {
		t.Error("every stream had a new connection")
	}
}

func badOptions(t *testing.T, s Subject) {
	for _, options := range []models.Options{
		{},
		{Model: "m", BaseURL: "localhost:11434"},
		{Model: "m", BaseURL: "http://me:" + Key + "@localhost"},
		{Model: "m", BaseURL: "http://localhost?key=" + Key},
		{Model: "m", APIKey: Key + "\nx"},
		{Model: "m", MaxTokens: -1},
		{Model: "m", Proxy: Key},
	} {
		if _, err := s.New(options); err == nil || strings.Contains(err.Error(), Key) {
			t.Errorf("New(%+v) = %v", options, err)
		}
	}
}
