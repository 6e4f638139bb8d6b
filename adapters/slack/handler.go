package slack

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/slack-go/slack"

	"deputy/core/chat"
)

const maxBody = 1 << 20

// Handler takes events, clicks and commands at one URL. It is nil without a signing secret.
func (a *Adapter) Handler(inbox chat.Inbox) http.Handler {
	if a.options.SigningSecret == "" {
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, status := a.verify(w, r)
		if status != http.StatusOK {
			http.Error(w, http.StatusText(status), status)
			return
		}
		serve := a.serveForm
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			serve = a.serveEvent
		}
		if err := serve(r.Context(), w, inbox, body); err != nil {
			slog.WarnContext(r.Context(), "could not store what arrived from Slack", "error", err)
			http.Error(w, "not stored", http.StatusInternalServerError)
		}
	})
}

// verify returns the body of a request that Slack signed in the last five minutes, or the status that refuses it.
func (a *Adapter) verify(w http.ResponseWriter, r *http.Request) ([]byte, int) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed
	}
	verifier, err := slack.NewSecretsVerifier(r.Header, a.options.SigningSecret)
	if err != nil {
		return nil, http.StatusUnauthorized
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxBody), &verifier))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge
	}
	if err != nil || verifier.Ensure() != nil {
		return nil, http.StatusUnauthorized
	}
	return body, http.StatusOK
}

// serveEvent accepts what is of no use, or Slack would repeat it.
func (a *Adapter) serveEvent(ctx context.Context, w http.ResponseWriter, inbox chat.Inbox, body []byte) error {
	var callback struct {
		Type, Challenge string
		Event           event
	}
	understood := json.Unmarshal(body, &callback) == nil
	if callback.Type == "url_verification" {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, callback.Challenge)
		return nil
	}
	t, err := a.signedIn(ctx)
	if err != nil {
		return err
	}
	if news := t.news(callback.Event); understood && news != nil {
		message, _ := news.translate(ctx)
		return inbox.Receive(ctx, message)
	}
	return nil
}

func (a *Adapter) serveForm(ctx context.Context, w http.ResponseWriter, inbox chat.Inbox, body []byte) error {
	t, err := a.signedIn(ctx)
	if err != nil {
		return err
	}
	form, _ := url.ParseQuery(string(body))
	if pressed, ok := press([]byte(form.Get("payload"))); ok {
		click := t.click(ctx, pressed)
		note, err := inbox.Click(ctx, click)
		if err == nil {
			go a.whisper(context.WithoutCancel(ctx), click, note)
		}
		return err
	}
	if !form.Has("command") {
		return nil
	}
	message, echo := t.command(command{
		Name: form.Get("command"), Text: form.Get("text"), Trigger: form.Get("trigger_id"),
		Channel: form.Get("channel_id"), User: form.Get("user_id"), Username: form.Get("user_name"),
	}).translate(ctx)
	if err := inbox.Receive(ctx, message); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(echo)
	return nil
}
