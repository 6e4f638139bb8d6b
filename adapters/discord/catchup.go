package discord

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"deputy/core/chat"
)

const (
	// maxPlaces is how many of the cursor's channels, and of its threads, are read. An idle one costs one request.
	maxPlaces = 2000
	// maxReaders is how many gaps are read at once.
	maxReaders = 4
)

// gap is the part of a channel's history that no session delivered.
type gap struct {
	channel string
	after   uint64
	turn    turn
}

// turn says how soon a gap is read: by its kind, and then the lowest order first.
type turn struct {
	kind  int
	order uint64
}

// The kinds of gap.
const (
	// blocking keeps a new message waiting.
	blocking = iota
	// written is in a served channel that Discord says has been written in.
	written
	// possible is in a DM or an archived thread, of which Discord says nothing.
	possible
	// unfamiliar has been written in, and is probably not served.
	unfamiliar
)

func (t turn) before(other turn) bool {
	return cmp.Or(cmp.Compare(t.kind, other.kind), cmp.Compare(t.order, other.order)) < 0
}

// hole is what is left of a gap, with the news that waits behind it.
type hole struct {
	gap
	behind []arrival
	// claimed is set from when a page is asked for until it is committed. Meanwhile after does not change.
	claimed bool
}

// gaps holds at most one hole for each channel. Readers only claim them, and the rest is for deliver,
// which therefore needs the lock only to write.
type gaps struct {
	mu      sync.Mutex
	open    map[string]*hole
	readers int
	// waiting counts the news behind them now, and held all there has been.
	waiting int
	held    uint64
}

// add replaces an earlier hole, since a page that is on its way may predate the new gap.
func (g *gaps) add(missed gap) {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := &hole{gap: missed}
	if old := g.open[missed.channel]; old != nil {
		if h.after, h.behind = min(h.after, old.after), old.behind; old.turn.before(h.turn) {
			h.turn = old.turn
		}
	}
	g.open[missed.channel] = h
}

// hold puts news behind its channel's hole, which is then read sooner. It reports false if there is none.
func (g *gaps) hold(news arrival) bool {
	h := g.open[news.message.ChannelID]
	if h == nil {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting, g.held = g.waiting+1, g.held+1; h.behind == nil {
		h.turn = turn{blocking, g.held}
	}
	h.behind = append(h.behind, news)
	return true
}

// hire counts the readers that should start now.
func (g *gaps) hire() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	wanted := max(0, min(maxReaders, len(g.open))-g.readers)
	g.readers += wanted
	return wanted
}

// claim returns the hole whose turn it is, or nil to dismiss the reader.
func (g *gaps) claim() (first *hole) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, h := range g.open {
		if !h.claimed && (first == nil || h.turn.before(first.turn)) {
			first = h
		}
	}
	if first == nil {
		g.readers--
	} else {
		first.claimed = true
	}
	return first
}

// advance moves a hole past a page that is committed. After its last, it returns what waited behind it.
func (g *gaps) advance(f find) []arrival {
	g.mu.Lock()
	defer g.mu.Unlock()
	h := f.hole
	if len(f.page) == historyPage {
		h.after, h.claimed = snowflake(f.page[historyPage-1].ID), false
		return nil
	}
	delete(g.open, h.channel)
	g.waiting -= len(h.behind)
	return h.behind
}

// release voids all claims, once the readers have ended.
func (g *gaps) release() {
	g.readers = 0
	for _, h := range g.open {
		h.claimed = false
	}
}

// find is the next page of a hole, oldest first. It is empty if Discord will not show the channel.
type find struct {
	hole *hole
	in   channel
	page []message
}

// readGaps runs ahead of the commits, so that a slow database takes many pages at once and not one after another.
func (l *listener) readGaps(ctx context.Context, finds chan<- find) {
	for h := l.backlog.gaps.claim(); h != nil && ctx.Err() == nil; h = l.backlog.gaps.claim() {
		select {
		case finds <- l.read(ctx, h):
		case <-ctx.Done():
		}
	}
}

// read waits out a rejected token like an outage, so that the cursor does not pass what could not be read.
func (l *listener) read(ctx context.Context, h *hole) find {
	yield := func() error { return l.rest.allowance.wait(ctx, l.cursor == nil || l.cursor.Paced()) }
	f, _ := fetch(ctx, func() (f find, err error) {
		if err = yield(); err == nil {
			f.page, err = l.page(ctx, h.channel, "after", h.after)
		}
		var known bool
		if f.in, known = l.directory.channel(h.channel); !known && len(f.page) > 0 {
			if err = yield(); err == nil {
				f.in, err = l.channel(ctx, h.channel)
			}
		}
		if err != nil {
			return find{}, err
		}
		return f, nil
	}, chat.ErrUndeliverable)
	f.hole = h
	return f
}

// fill commits pages together. What waited behind a hole is taken up after its last. It fails only when work is abandoned.
func (l *listener) fill(finds ...find) error {
	b := &l.backlog
	finds = slices.DeleteFunc(finds, func(f find) bool { return b.gaps.open[f.hole.channel] != f.hole })
	var batch []chat.Message
	for _, f := range finds {
		for _, m := range f.page {
			batch = l.translate(batch, &m, "", f.in)
		}
	}
	if err := l.receive(batch); err != nil {
		return err
	}
	for _, f := range finds {
		b.taken = append(b.taken, b.gaps.advance(f)...)
	}
	return nil
}
