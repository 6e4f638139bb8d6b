package telegram

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"deputy/core/chat"
)

// maxUpdate bounds the body of a webhook request, far above the longest message with its quote.
const maxUpdate = 1 << 20

// webhook has no url when the adapter polls.
type webhook struct{ url, secret, ownPath string }

func newWebhook(options Options) (webhook, error) {
	// Derived from the token, so that all nodes agree on it and it gives nothing away.
	mac := hmac.New(sha256.New, []byte(options.Token))
	mac.Write([]byte("deputy webhook"))
	hook := webhook{
		url: options.WebhookURL, secret: hex.EncodeToString(mac.Sum(nil)),
		ownPath: "/platforms/" + string(cmp.Or(options.Connection, "telegram")),
	}
	if hook.url == "" {
		return hook, nil
	}
	// Only a Bot API server of one's own posts over plain HTTP.
	if u, err := url.Parse(hook.url); err != nil || u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || options.APIURL == "") {
		return webhook{}, fmt.Errorf("%w: Telegram's webhook needs a public address, written https://host", chat.ErrMisconfigured)
	}
	return hook, nil
}

// setWebhook allows one connection, so that updates arrive in order.
func (a *Adapter) setWebhook(ctx context.Context) error {
	params := tgbotapi.Params{"url": a.hook.url, "secret_token": a.hook.secret, "max_connections": "1", "allowed_updates": wanted}
	return a.callWithin(ctx, patience, "setWebhook", params, nil)
}

// dropOwnWebhook keeps the waiting updates. It leaves any other webhook alone, since a program relies on it.
func (a *Adapter) dropOwnWebhook(ctx context.Context) error {
	var info struct {
		URL string `json:"url"`
	}
	if err := a.callWithin(ctx, patience, "getWebhookInfo", nil, &info); err != nil || info.URL == "" {
		return err
	}
	if u, err := url.Parse(info.URL); err != nil || !strings.HasSuffix(u.Path, a.hook.ownPath) {
		return errHooked
	}
	return a.callWithin(ctx, patience, "deleteWebhook", nil, nil)
}

// Handler takes Telegram's posts, and is nil without a WebhookURL. Telegram repeats a post until it gets a 200.
func (a *Adapter) Handler(inbox chat.Inbox) http.Handler {
	if a.hook.url == "" {
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !hmac.Equal([]byte(r.Header.Get("X-Telegram-Bot-Api-Secret-Token")), []byte(a.hook.secret)) {
			http.Error(w, "wrong secret token", http.StatusUnauthorized)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxUpdate))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, "an update has at most 1 MB", http.StatusRequestEntityTooLarge)
			return
		}
		var u update
		if err == nil {
			err = json.Unmarshal(body, &u)
		}
		switch {
		case u.ID == 0:
			http.Error(w, "not an update", http.StatusBadRequest)
		case err != nil:
			// Refusing it would hold up all that follow.
			slog.WarnContext(r.Context(), "skipped a Telegram update that cannot be read", "update", u.ID, "error", err)
		default:
			if err := a.accept(r.Context(), w, inbox, &u); err != nil {
				slog.WarnContext(r.Context(), "a Telegram update was not stored, and will come again", "update", u.ID, "error", err)
				http.Error(w, "not stored", http.StatusServiceUnavailable)
			}
		}
	})
}

// accept commits an update. A click is answered in the response, which Telegram takes as a call.
func (a *Adapter) accept(ctx context.Context, w http.ResponseWriter, inbox chat.Inbox, u *update) error {
	if u.Click != nil {
		answer, err := u.Click.commit(ctx, inbox)
		if err == nil {
			answer["method"] = "answerCallbackQuery"
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer) // If Telegram has gone, it posts the click again.
		}
		return err
	}
	if a.self.Load() == nil { // This node does not listen.
		if _, err := a.identify(ctx); err != nil {
			return err
		}
	}
	if message, ok := u.translate(*a.self.Load()); ok {
		return inbox.Receive(ctx, message)
	}
	return nil
}
