package send

import (
	"context"
	"maps"
	"sync"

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
}

// budget is a rate that applies to a channel, or to a connection's sends or edits.
type budget struct {
	of   string
	rate chat.Rate
}

func (p *pacer) wait(ctx context.Context, connection host.Connection, to storage.Target, edit bool) error {
	if !connection.Pacing {
		return nil
	}
	name, _ := to.Address.Split()
	pace := connection.Pace()
	budgets := []budget{{string(to.Address), pace.Group}}
	if to.Direct {
		budgets[0].rate = pace.Direct
	}
	if edit {
		budgets = append(budgets, budget{string(name) + " edits", pace.Edits})
	}
	for _, b := range append(budgets, budget{string(name), pace.All}) {
		if b.rate == (chat.Rate{}) {
			continue
		}
		if err := p.limiter(b).Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pacer) limiter(b budget) *rate.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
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
