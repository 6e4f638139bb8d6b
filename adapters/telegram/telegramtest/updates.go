package telegramtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"deputy/adapters/chattest"
)

const (
	messageLife = 24 * time.Hour
	maxBatch    = 100
	maxPollWait = 50 * time.Second
)

var (
	errSecondPoller = refuse(http.StatusConflict, "terminated by other getUpdates request; make sure that only one bot instance is running")
	errWebhook      = refuse(http.StatusConflict, "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
	errWebhookSet   = refuse(http.StatusConflict, "terminated by setWebhook request")
	errClosed       = refuse(http.StatusBadGateway, "")
)

// queue holds the updates that the bot has not confirmed, under the server's lock.
type queue struct {
	lastUpdate int64
	pending    []update
	// repeats are served again whatever the offset, until an offset after that confirms them.
	repeats []update
	allowed []string
	// poll wakes the long poll or the webhook that is waiting, if any: with nil for news, or with the error that ends it.
	poll                chan error
	connected           chan struct{}
	isConnected, closed bool
}

type update struct {
	id      int64
	body    json.RawMessage
	expires time.Time
	served  bool
}

func newUpdate(id int64, kind string, payload []byte, expires time.Time) update {
	return update{id: id, body: fmt.Appendf(nil, `{"update_id":%d,%q:%s}`, id, kind, payload), expires: expires}
}

// Push delivers an update of any kind, such as "message", with the given JSON as its content.
func (s *Server) Push(kind, content string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(kind, encode(json.RawMessage(content)), time.Now().Add(messageLife))
}

// Redeliver serves a message's update once more after its confirmation, as if that had been lost.
func (s *Server) Redeliver(said chattest.Said) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.posts[number(said.ID)]
	if p == nil || p.update.id == 0 {
		panic("telegramtest: message " + said.ID + " was never delivered")
	}
	s.repeats = append(s.repeats, p.update)
	slices.SortStableFunc(s.repeats, func(a, b update) int { return cmp.Compare(a.id, b.id) })
	s.endPoll(nil)
}

// Unacknowledged counts the updates that neither an offset nor a webhook has confirmed.
func (s *Server) Unacknowledged() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending) + len(s.repeats)
}

// Connected is closed from a bot's first poll until it abandons one or is disconnected, and while it has a webhook.
func (s *Server) Connected() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connected
}

func (q *queue) setConnected(connected bool) {
	switch {
	case connected && !q.isConnected:
		close(q.connected)
	case !connected && q.isConnected:
		q.connected = make(chan struct{})
	}
	q.isConnected = connected
}

// enqueue returns the update, which is zero if the bot has not asked for its kind.
func (q *queue) enqueue(kind string, payload []byte, expires time.Time) update {
	if len(q.allowed) > 0 && !slices.Contains(q.allowed, kind) {
		return update{}
	}
	q.lastUpdate++
	q.pending = append(q.pending, newUpdate(q.lastUpdate, kind, payload, expires))
	q.endPoll(nil)
	return q.pending[len(q.pending)-1]
}

func (q *queue) endPoll(err error) {
	if q.poll != nil {
		q.poll <- err
		q.poll = nil
	}
}

// confirm forgets what lies below the offset, and what has expired. A negative offset counts from the end.
func (q *queue) confirm(offset int64) {
	if offset < 0 {
		offset += q.lastUpdate + 1
	}
	for now := time.Now(); len(q.pending) > 0 && (q.pending[0].id < offset || now.After(q.pending[0].expires)); {
		q.pending[0] = update{}
		q.pending = q.pending[1:]
	}
	q.repeats = slices.DeleteFunc(q.repeats, func(u update) bool { return u.served && u.id < offset })
}

// batch is in order of id.
func (q *queue) batch(limit int) []json.RawMessage {
	batch, now := []json.RawMessage{}, time.Now()
	for i := range q.repeats {
		if repeat := &q.repeats[i]; len(batch) < limit && (len(q.pending) == 0 || repeat.id < q.pending[0].id) {
			repeat.served = true
			batch = append(batch, repeat.body)
		}
	}
	for i := 0; i < len(q.pending) && len(batch) < limit; i++ {
		if now.Before(q.pending[i].expires) {
			batch = append(batch, q.pending[i].body)
		}
	}
	return batch
}

func (s *Server) getUpdates(ctx context.Context, r *request) (any, error) {
	limit := int(min(max(cmp.Or(r.number("limit"), maxBatch), 1), maxBatch))
	wait := min(time.Duration(r.number("timeout"))*time.Second, maxPollWait)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, errClosed
	case s.hook != nil:
		return nil, errWebhook
	}
	if err := r.object("allowed_updates", &s.allowed); err != nil {
		return nil, err
	}
	s.setConnected(true)
	s.confirm(r.number("offset"))
	if batch := s.batch(limit); len(batch) > 0 || wait <= 0 {
		return batch, nil
	}

	// Only a poll that waits ends another: Telegram's 409 is no lock.
	s.endPoll(errSecondPoller)
	woken := make(chan error, 1)
	s.poll = woken
	s.mu.Unlock()
	var err error
	select {
	case err = <-woken:
	case <-time.After(wait):
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.mu.Lock()
	if s.poll == woken {
		s.poll = nil
		s.setConnected(s.isConnected && err == nil)
	}
	if err != nil {
		return nil, err
	}
	return s.batch(limit), nil
}
