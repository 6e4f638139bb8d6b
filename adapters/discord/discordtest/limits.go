package discordtest

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

const globalLimit = 50

// limits is what Discord holds against a bot as a whole.
type limits struct {
	enforced bool
	// recent holds the times of the last second's requests.
	recent  []time.Time
	invalid int
	// held has, for some channels, what a read of their history waits for.
	held map[string]chan struct{}
}

// EnforceGlobalLimit answers 429 to any request past 50 in a second. Answers to interactions are exempt.
func (s *Server) EnforceGlobalLimit() {
	defer s.lock()()
	s.limits.enforced = true
}

// Invalid counts the answers that lead to a ban: 401, 403 and 429.
func (s *Server) Invalid() int {
	defer s.lock()()
	return s.limits.invalid
}

// HoldHistory leaves reads of a channel's history unanswered until release is called.
func (s *Server) HoldHistory(channel string) (release func()) {
	defer s.lock()()
	if s.limits.held == nil {
		s.limits.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	s.limits.held[channel] = released
	return func() { close(released) }
}

// stall takes the lock itself.
func (s *Server) stall(r *http.Request) {
	unlock := s.lock()
	released := s.limits.held[r.PathValue("channel")]
	unlock()
	if released != nil && r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/messages") {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}
}

func (l *limits) admit() bool {
	if !l.enforced {
		return true
	}
	l.recent = append(slices.DeleteFunc(l.recent, func(at time.Time) bool { return time.Since(at) >= time.Second }), time.Now())
	return len(l.recent) <= globalLimit
}

func (l *limits) count(status int) {
	if status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests {
		l.invalid++
	}
}
