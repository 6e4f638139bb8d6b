package telegramtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// retryPause is far shorter than Telegram's, which grows to minutes.
const retryPause = 25 * time.Millisecond

type webhook struct {
	URL            string `json:"url"`
	MaxConnections int64  `json:"max_connections,omitempty"`

	secret string
	stop   context.CancelFunc
}

var secretShape = regexp.MustCompile(`^[\w-]{0,256}$`)

// Webhook is the address that the bot has set, if any.
func (s *Server) Webhook() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.hook, &webhook{}).URL
}

func (s *Server) getWebhookInfo(*request) (any, error) { return cmp.Or(s.hook, &webhook{}), nil }

// setWebhook also serves deleteWebhook, which has no url. It takes any HTTPS address,
// but posts only to one on loopback, which may be plain HTTP.
func (s *Server) setWebhook(r *request) (any, error) {
	hook := &webhook{URL: r.text("url"), MaxConnections: cmp.Or(r.number("max_connections"), 40), secret: r.text("secret_token")}
	address, err := url.Parse(hook.URL)
	if err != nil {
		return nil, badRequest("invalid webhook URL specified")
	}
	local := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	switch {
	case s.closed:
		return nil, errClosed
	case hook.URL != "" && !local && address.Scheme != "https":
		return nil, badRequest("bad webhook: An HTTPS URL must be provided for webhook")
	case !secretShape.MatchString(hook.secret):
		return nil, badRequest("secret token contains unallowed characters")
	}
	if err := r.object("allowed_updates", &s.allowed); err != nil {
		return nil, err
	}
	if r.text("drop_pending_updates") == "true" {
		s.pending, s.repeats = nil, nil
	}
	s.unhook()
	if hook.URL != "" {
		s.endPoll(errWebhookSet)
		var ctx context.Context
		ctx, hook.stop = context.WithCancel(context.Background())
		s.hook = hook
		s.setConnected(true)
		if local {
			s.posters.Go(func() { s.postAll(ctx, hook) })
		}
	}
	return true, nil
}

func (s *Server) unhook() {
	if s.hook != nil {
		s.hook.stop()
		s.hook = nil
		s.endPoll(nil)
		s.setConnected(false)
	}
}

// postAll delivers the updates one at a time, each until it is answered with a 2xx.
func (s *Server) postAll(ctx context.Context, hook *webhook) {
	transport := &http.Transport{ResponseHeaderTimeout: time.Minute}
	defer transport.CloseIdleConnections()
	s.mu.Lock()
	defer s.mu.Unlock()
	for ctx.Err() == nil {
		s.confirm(0)
		batch := s.batch(1)
		if len(batch) == 0 {
			woken := make(chan error, 1)
			s.poll = woken
			s.mu.Unlock()
			if err := <-woken; err != nil {
				s.mu.Lock()
				return
			}
			s.mu.Lock()
			continue
		}
		s.mu.Unlock()
		call, taken := hook.post(ctx, transport, batch[0])
		if !taken {
			time.Sleep(retryPause)
		}
		s.mu.Lock()
		var posted struct {
			ID int64 `json:"update_id"`
		}
		if taken && json.Unmarshal(batch[0], &posted) == nil {
			s.confirm(posted.ID + 1)
			if method := s.method(strings.ToLower(call.text("method"))); method != nil {
				_, _ = method(call) // Nobody learns how a call in a response went.
			}
		}
	}
}

// post returns the call that the response holds, which may be empty. Like Telegram, it follows no redirect.
func (h *webhook) post(ctx context.Context, transport *http.Transport, body []byte) (call *request, taken bool) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, h.URL, bytes.NewReader(body))
	if err != nil {
		return nil, false
	}
	post.Header.Set("Content-Type", "application/json")
	if h.secret != "" {
		post.Header.Set("X-Telegram-Bot-Api-Secret-Token", h.secret)
	}
	response, err := transport.RoundTrip(post)
	if err != nil {
		return nil, false
	}
	defer response.Body.Close()
	call, _ = parseRequest(&http.Request{Method: http.MethodPost, Header: response.Header, Body: response.Body})
	return cmp.Or(call, &request{}), response.StatusCode/100 == 2
}
