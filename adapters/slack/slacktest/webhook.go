package slacktest

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	signingSecret = "fake-signing-secret"
	// probeInterval stands in for Slack's minutes between retries too.
	probeInterval = 100 * time.Millisecond
)

// webhook is the state of the Events API over HTTP.
type webhook struct {
	url       string
	client    *http.Client
	wake      chan struct{}
	reachable bool
}

// PostTo turns Socket Mode off, and has events, clicks and commands posted to a URL, signed. Call it once, before
// a bot connects. Events go one at a time. One that is refused is tried three more times, and those for a URL that
// cannot be reached are kept. Connected is closed while the URL answers url_verification, which an idle server repeats.
func (s *Server) PostTo(url string) {
	defer s.lock()()
	s.hook = &webhook{url: url, client: &http.Client{Transport: &http.Transport{}}, wake: make(chan struct{}, 1)}
	s.pumps.Go(s.postEvents)
}

// postEvents takes the lock itself, as do the other methods here but reach.
func (s *Server) postEvents() {
	defer s.hook.client.CloseIdleConnections()
	for {
		if s.postEvent() {
			continue
		}
		challenge := rand.Text()
		status, answer := s.deliver(&envelope{Payload: object{"type": "url_verification", "challenge": challenge}})
		unlock := s.lock()
		s.reach(status == http.StatusOK && string(answer) == challenge)
		unlock()
		select {
		case <-s.hook.wake:
		case <-time.After(probeInterval):
		case <-s.closing:
			return
		}
	}
}

// postEvent reports whether there was an event and it was accepted.
func (s *Server) postEvent() bool {
	unlock := s.lock()
	if !s.hook.reachable || s.backlog.Len() == 0 {
		unlock()
		return false
	}
	e := s.backlog.Remove(s.backlog.Front()).(*envelope)
	unlock()
	status, _ := s.deliver(e)
	accepted := status/100 == 2
	defer s.lock()()
	if status != 0 {
		e.Attempt++
	}
	if accepted || e.Attempt == len(ackWaits) {
		s.unacknowledged--
	} else {
		s.backlog.PushFront(e)
	}
	return accepted
}

// postOnce delivers a click or a command.
func (s *Server) postOnce(e *envelope) {
	var answer *reply
	if status, body := s.deliver(e); status == http.StatusOK && json.Unmarshal(body, &answer) == nil {
		defer s.lock()()
		s.showReply(e, answer)
	}
}

// reach expects the lock held.
func (s *Server) reach(reachable bool) {
	if reachable && !s.hook.reachable {
		close(s.connected)
	} else if !reachable && s.hook.reachable {
		s.connected = make(chan struct{})
	}
	s.hook.reachable = reachable
}

// deliver posts a signed request. The status is zero if no answer comes in time.
func (s *Server) deliver(e *envelope) (status int, answer []byte) {
	payload, _ := json.Marshal(e.Payload)
	body, contentType := string(payload), "application/x-www-form-urlencoded"
	switch e.Type {
	case "interactive":
		body = url.Values{"payload": {body}}.Encode()
	case "slash_commands":
		form := url.Values{}
		for name, value := range e.Payload.(object) {
			form.Set(name, fmt.Sprint(value))
		}
		body = form.Encode()
	default:
		contentType = "application/json"
	}
	ctx, cancel := context.WithTimeout(context.Background(), ackWaits[0])
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.hook.url, strings.NewReader(body))
	if err != nil {
		panic("slacktest: " + err.Error())
	}
	request.Header = Sign(signingSecret, time.Now(), body)
	request.Header.Set("Content-Type", contentType)
	if e.Attempt > 0 {
		request.Header.Set("X-Slack-Retry-Num", strconv.Itoa(e.Attempt))
	}
	response, err := s.hook.client.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	answer, _ = io.ReadAll(response.Body)
	return response.StatusCode, answer
}

// Sign returns the headers with which Slack vouches for a request's body.
func Sign(secret string, at time.Time, body string) http.Header {
	stamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + stamp + ":" + body))
	return http.Header{"X-Slack-Request-Timestamp": {stamp}, "X-Slack-Signature": {fmt.Sprintf("v0=%x", mac.Sum(nil))}}
}
