package discord

import (
	"cmp"
	"context"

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

// hole is what is left of a gap, with the news that waits behind it. While it is being read, channel and after do not change.
type hole struct {
	gap
	behind []arrival
}

// gaps holds at most one hole for each channel.
type gaps struct {
	open map[string]*hole
	// waiting counts the news behind them now, and held all there has been.
	waiting int
	held    uint64
}

// add replaces an earlier hole, since a page that is on its way may predate the new gap.
func (g *gaps) add(missed gap) {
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
	if g.waiting, g.held = g.waiting+1, g.held+1; h.behind == nil {
		h.turn = turn{blocking, g.held}
	}
	h.behind = append(h.behind, news)
	return true
}

// next returns the hole whose turn it is, or nil.
func (g *gaps) next(busy map[*hole]bool) (first *hole) {
	for _, h := range g.open {
		if !busy[h] && (first == nil || h.turn.before(first.turn)) {
			first = h
		}
	}
	return first
}

// find is the next page of a hole, oldest first. It is empty if Discord will not show the channel.
type find struct {
	hole *hole
	in   channel
	page []message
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

// fill commits a page. After the last, what waited behind the hole is taken up. It fails only when work is abandoned.
func (l *listener) fill(f find) error {
	b, h := &l.backlog, f.hole
	if b.gaps.open[h.channel] != h {
		return nil
	}
	var batch []chat.Message
	for _, m := range f.page {
		batch = l.translate(batch, &m, "", f.in)
	}
	if err := l.receive(batch); err != nil {
		return err
	}
	if len(f.page) == historyPage {
		h.after = snowflake(f.page[historyPage-1].ID)
		return nil
	}
	delete(b.gaps.open, h.channel)
	b.taken, b.gaps.waiting = h.behind, b.gaps.waiting-len(h.behind)
	return nil
}
