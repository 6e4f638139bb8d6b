package send

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

// pacer keeps this node within the platforms' rates. Where several nodes together exceed them, a 429 holds the message back.
type pacer struct {
	mu       sync.Mutex
	limiters map[budget]*rate.Limiter
	pruneAt  int
	// quiet holds until when a connection shows no progress, after a 429.
	quiet map[chat.Connection]time.Time
}

// budget is a rate that applies to a channel, or is shared by all of a connection's.
type budget struct {
	of     string
	rate   chat.Rate
	shared bool
}

// call is a kind of request to a platform.
type call int

const (
	posting call = iota
	editing
	streaming
	// marking is a sign of work or a deletion.
	marking
)

// budgets lists what a call draws on, the scarcest first.
func budgets(connection host.Connection, to storage.Target, kind call) []budget {
	if !connection.Pacing {
		return nil
	}
	name, _ := to.Address.Split()
	pace := connection.Pace()
	all, channel := budget{string(name), pace.All, true}, budget{string(to.Address), pace.Group, false}
	if to.Direct {
		channel.rate = pace.Direct
	}
	var list []budget
	switch kind {
	case posting:
		list = []budget{channel, all}
	case editing:
		list = []budget{{string(name) + " edits", pace.Edits, true}, channel, all}
	case streaming:
		list = []budget{{string(name) + " streams", pace.Streams, true}, all}
	case marking:
		list = []budget{all}
	}
	return slices.DeleteFunc(list, func(b budget) bool { return b.rate == chat.Rate{} })
}

// wait draws on the budgets in turn.
func (p *pacer) wait(ctx context.Context, budgets []budget) error {
	for _, b := range budgets {
		p.mu.Lock()
		limiter := p.limiter(b)
		p.mu.Unlock()
		if err := limiter.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// take draws on all the budgets if that needs no wait, or on none.
func (p *pacer) take(budgets []budget) bool { return p.draw(budgets, func(int) int { return 0 }) }

// spare is take for progress, which leaves the larger half of every burst to answers and cards.
func (p *pacer) spare(connection chat.Connection, budgets []budget) bool {
	p.mu.Lock()
	quiet := time.Now().Before(p.quiet[connection])
	p.mu.Unlock()
	return !quiet && p.draw(budgets, func(burst int) int { return min(burst-1, (burst+1)/2) })
}

func (p *pacer) draw(budgets []budget, reserve func(burst int) int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range budgets {
		if limiter := p.limiter(b); limiter.Tokens() < float64(1+reserve(limiter.Burst())) {
			return false
		}
	}
	for _, b := range budgets {
		p.limiter(b).Reserve()
	}
	return true
}

// heed reports whether a call was refused for its rate, and then silences the connection's progress for a while.
func (p *pacer) heed(to storage.Target, err error) bool {
	limited, ok := errors.AsType[*chat.RateLimitedError](err)
	if !ok {
		return false
	}
	name, _ := to.Address.Split()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.quiet == nil {
		p.quiet = map[chat.Connection]time.Time{}
	}
	if until := time.Now().Add(limited.RetryAfter + time.Second); until.After(p.quiet[name]) {
		p.quiet[name] = until
	}
	return true
}

// share is how long each of so many runs waits between calls, if all are to get the same part of the shared budgets.
func share(budgets []budget, runs int64) (wait time.Duration) {
	for _, b := range budgets {
		if b.shared {
			wait = max(wait, b.rate.Every*time.Duration(runs))
		}
	}
	return wait
}

// limiter needs p.mu held.
func (p *pacer) limiter(b budget) *rate.Limiter {
	if limiter, ok := p.limiters[b]; ok {
		return limiter
	}
	if p.limiters == nil {
		p.limiters = map[budget]*rate.Limiter{}
	}
	if len(p.limiters) >= p.pruneAt {
		// A full bucket is the same as a new one.
		maps.DeleteFunc(p.limiters, func(_ budget, l *rate.Limiter) bool { return l.Tokens() >= float64(l.Burst()) })
		p.pruneAt = 2*len(p.limiters) + 1024
	}
	p.limiters[b] = rate.NewLimiter(rate.Every(b.rate.Every), max(b.rate.Burst, 1))
	return p.limiters[b]
}
