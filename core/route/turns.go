package route

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Party is who a request is for. Parties take turns where a model makes requests wait.
type Party struct{ Bot, Channel, Person int64 }

// turns is a semaphore that serves whoever has gone longest without a turn, and each party's requests in order.
// A nil one has no limit.
type turns struct {
	mu      sync.Mutex
	free    int
	waiting []*queue
	clock   int64
	// served holds each bot's, channel's and person's last turn since the waiting began.
	served map[Party]int64
}

type queue struct {
	Party
	requests []chan struct{}
}

func (t *turns) take(ctx context.Context, party Party) error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	if t.free > 0 {
		t.free--
		t.mu.Unlock()
		return nil
	}
	i := slices.IndexFunc(t.waiting, func(q *queue) bool { return q.Party == party })
	if i < 0 {
		i, t.waiting = len(t.waiting), append(t.waiting, &queue{Party: party})
	}
	q, turn := t.waiting[i], make(chan struct{})
	q.requests = append(q.requests, turn)
	t.mu.Unlock()
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(q.requests, turn); i >= 0 {
		t.remove(q, i)
	} else {
		t.pass() // Its turn came at the same moment.
	}
	return ctx.Err()
}

func (t *turns) give() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pass()
	}
}

func (t *turns) pass() {
	if len(t.waiting) == 0 {
		t.free, t.served = t.free+1, nil
		return
	}
	q := slices.MinFunc(t.waiting, t.compare)
	if t.clock++; t.served == nil {
		t.served = map[Party]int64{}
	}
	t.served[Party{Bot: q.Bot}], t.served[Party{Channel: q.Channel}], t.served[Party{Person: q.Person}] = t.clock, t.clock, t.clock
	close(q.requests[0])
	t.remove(q, 0)
}

// compare goes by bot, then by channel or person, whichever had a turn more recently: neither a person in
// many channels nor a channel of many people gains by their number.
func (t *turns) compare(a, b *queue) int {
	aChannel, aPerson := t.served[Party{Channel: a.Channel}], t.served[Party{Person: a.Person}]
	bChannel, bPerson := t.served[Party{Channel: b.Channel}], t.served[Party{Person: b.Person}]
	return cmp.Or(cmp.Compare(t.served[Party{Bot: a.Bot}], t.served[Party{Bot: b.Bot}]),
		cmp.Compare(max(aChannel, aPerson), max(bChannel, bPerson)), cmp.Compare(min(aChannel, aPerson), min(bChannel, bPerson)))
}

func (t *turns) remove(q *queue, i int) {
	if q.requests = slices.Delete(q.requests, i, i+1); len(q.requests) == 0 {
		t.waiting = slices.DeleteFunc(t.waiting, func(other *queue) bool { return other == q })
	}
}
