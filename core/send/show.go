package send

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

// Caret ends a draft that is an ordinary message, so that nobody takes it for the answer.
const Caret = "▍"

const (
	// draftAfter is the time from the sign to the first draft, and draftEvery the least between versions.
	draftAfter = 350 * time.Millisecond
	draftEvery = time.Second
	// lookAgain is the pause when there is no budget to spare, and between versions where there is no pace at all.
	lookAgain = 100 * time.Millisecond
	// A streamed draft that vanishes by itself is shown again after refreshAfter.
	refreshAfter = 20 * time.Second
	callLimit    = 5 * time.Second
	never        = 24 * time.Hour
	// longestDraft is in bytes, and bounds the cost of rendering each version.
	longestDraft = 12000
)

// crowd is the runs that show progress on one connection.
type crowd struct {
	size atomic.Int64
	// fading says that the last sign there faded by itself, so that the next need not be recorded beforehand.
	fading atomic.Bool
}

// show is the visible side of a Progress. Until still is closed, only run touches its plain fields.
type show struct {
	storage.Draft
	handover
	sender     *Sender
	progress   *Progress
	lane       storage.LaneID
	name       chat.Connection
	connection host.Connection
	live       chat.Live
	streamer   chat.Streamer // nil where the draft is a message that is edited
	crowd      *crowd
	place      chat.Place
	user       string
	changed    chan struct{}

	// ctx outlasts the run, for calls whose outcome must be known. brief is for the others.
	ctx, brief      context.Context
	signAt, draftAt time.Time
	// after is the last row of the outbox before the draft was posted.
	after int64
	// shown is the Markdown of the last version, and text the part of it that is the answer.
	shown, text string
	shownAt     time.Time
	fleeting    bool
	room        int
}

// newShow returns nil where the platform cannot show progress.
func (s *Sender) newShow(ctx context.Context, p *Progress, to storage.Target, user string) *show {
	connection, place, _ := s.reach(to)
	live, ok := connection.Adapter.(chat.Live)
	if !ok {
		return nil
	}
	sh := &show{
		Draft: storage.Draft{Key: rand.Text()[:20], Target: to}, sender: s, progress: p, connection: connection, live: live,
		place: place, user: user, changed: make(chan struct{}, 1), ctx: ctx, draftAt: time.Now().Add(draftAfter), room: longestDraft,
	}
	sh.lane, sh.still, sh.over = sh.Lane(), make(chan struct{}), make(chan struct{})
	sh.brief, sh.cut = context.WithCancel(ctx)
	sh.streamer, _ = live.(chat.Streamer)
	sh.name, _ = to.Address.Split()
	shared, _ := s.crowds.LoadOrStore(sh.name, &crowd{})
	sh.crowd = shared.(*crowd)
	s.shows.Store(sh.lane, sh)
	return sh
}

// show returns the draft of a lane if this process is showing it.
func (s *Sender) show(lane storage.LaneID) *show {
	found, _ := s.shows.Load(lane)
	sh, _ := found.(*show)
	return sh
}

// run makes one call at a time until the turn ends.
func (sh *show) run() {
	sh.crowd.size.Add(1)
	for {
		text, status, ended := sh.progress.state()
		if ended {
			break
		}
		next, changed := sh.draftAt, sh.changed
		switch now := time.Now(); {
		case !now.Before(sh.signAt):
			sh.signAt = now.Add(sh.sign())
			continue
		case !now.Before(sh.draftAt):
			if wait := sh.draft(text, status); wait > 0 {
				sh.draftAt = time.Now().Add(wait)
				continue
			}
			next = now.Add(refreshAfter / 4)
		}
		select {
		case <-changed:
		case <-time.After(min(time.Until(next), time.Until(sh.signAt))):
		}
	}
	sh.crowd.size.Add(-1)
	close(sh.still)
	<-sh.over
	sh.sender.shows.Delete(sh.lane)
}

// sign shows typing or a reaction, and returns when to do so again.
func (sh *show) sign() time.Duration {
	needs := budgets(sh.connection, sh.Target, marking)
	turn := share(needs, sh.crowd.size.Load())
	if !sh.sender.pacer.spare(sh.name, needs) {
		return max(lookAgain, turn/4)
	}
	ctx := sh.brief
	if !sh.crowd.fading.Load() {
		if ctx, sh.Sign = sh.ctx, true; !sh.save() {
			return never
		}
	}
	if sh.ended() {
		return never
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	lasts, err := sh.live.Working(ctx, sh.place, sh.ReplyTo, true)
	if sh.sender.pacer.heed(sh.Target, err) {
		return draftEvery
	} else if err != nil {
		slog.Debug("could not show a sign of work", "channel", sh.Address, "error", err)
		return never
	}
	if sh.crowd.fading.Store(lasts > 0); lasts > 0 {
		return max(lasts*4/5, 2*turn) // Drafts get the other half.
	}
	if !sh.Sign {
		sh.Sign = true
		sh.save()
	}
	return never
}

// draft shows the newest version. It returns the pause before the next, or zero if there was nothing new.
func (sh *show) draft(text, status string) time.Duration {
	text = strings.TrimSpace(text)
	stale := sh.fleeting && time.Since(sh.shownAt) > refreshAfter
	if sh.compose(sh.clip(text), status) == sh.shown && !stale || sh.shown == "" && text == "" && status == "" {
		return 0
	}
	kind := posting
	if sh.streamer != nil {
		kind = streaming
	} else if sh.MessageID != "" {
		kind = editing
	}
	needs := budgets(sh.connection, sh.Target, kind)
	turn := share(needs, sh.crowd.size.Load())
	first := sh.MessageID == "" && !sh.fleeting
	if !sh.sender.pacer.spare(sh.name, needs) {
		return max(lookAgain, turn/8)
	}
	if first && !sh.announce(kind) {
		return draftEvery
	}
	part := sh.fit(text, status)
	err := errors.ErrUnsupported
	if part != nil && !sh.ended() {
		err = sh.write(kind, *part, first)
	}
	limited, unsupported := sh.sender.pacer.heed(sh.Target, err), errors.Is(err, errors.ErrUnsupported)
	if first && (sh.Posting || sh.MessageID != "") {
		sh.Posting = sh.Posting && err != nil && !limited && !refused(err)
		sh.save()
	}
	switch {
	case unsupported && sh.streamer != nil:
		sh.streamer, sh.fleeting = nil, false
		return time.Millisecond
	case err != nil && !limited && !errors.Is(err, chat.ErrMarkup):
		slog.Debug("could not show a draft", "channel", sh.Address, "error", err)
		sh.troubled = true
		return never
	case sh.connection.Pace() == chat.Pace{}:
		return lookAgain
	}
	return max(draftEvery, turn)
}

// announce records that a message is about to be posted, unless that would overtake one in the outbox.
// Only Send can find a message again, so a stream is recorded once it has an id.
func (sh *show) announce(kind call) bool {
	var waiting bool
	err := sh.sender.host.Store.Do(sh.ctx, func(tx *storage.Tx) (err error) {
		sh.after, waiting, err = tx.OutboxEnd(sh.Target)
		if sh.Posting = err == nil && !waiting && kind == posting; sh.Posting {
			tx.SaveDraft(&sh.Draft)
		}
		return err
	})
	sh.Posting = sh.Posting && err == nil
	return err == nil && !waiting
}

func (sh *show) write(kind call, part chat.Part, first bool) (err error) {
	ctx := sh.brief
	if first {
		ctx = sh.ctx
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	id, message := sh.MessageID, chat.Outgoing{Key: sh.Key, Place: sh.place, ReplyTo: sh.ReplyTo, Part: &part}
	switch kind {
	case streaming:
		id, err = sh.streamer.Stream(ctx, id, chat.Draft{Key: sh.Key, Place: sh.place, Direct: sh.Direct, ReplyTo: sh.ReplyTo, For: sh.user, Markdown: sh.shown})
	case editing:
		err = sh.connection.Edit(ctx, id, message)
	default:
		id, err = sh.connection.Send(ctx, message)
	}
	if sh.shownAt = time.Now(); err == nil {
		sh.MessageID, sh.fleeting = id, id == ""
	}
	return err
}

// fit composes the next version, with as much of the answer as one message holds. It returns nil if nothing fits.
func (sh *show) fit(text, status string) *chat.Part {
	for {
		text = sh.clip(text)
		markdown := sh.compose(text, status)
		switch parts := sh.connection.Render(markdown); {
		case len(parts) == 1:
			sh.shown, sh.text = markdown, text
			return &parts[0]
		case len(parts) == 0 || text == "":
			return nil
		case len(sh.text) < len(text) && len(sh.text) > len(text)*3/4:
			sh.room = len(sh.text) // A draft that stops growing looks better than one that shrinks.
		default:
			sh.room = len(text) * 3 / 4
		}
	}
}

func (sh *show) clip(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), sh.room)], "")
}

func (sh *show) compose(text, status string) string {
	if status != "" && strings.Count(text, "```")%2 == 1 {
		text += "\n```"
	}
	markdown := strings.TrimSpace(text + "\n\n" + status)
	switch {
	case markdown == "":
		return Caret
	case sh.streamer != nil:
		return markdown
	case strings.HasSuffix(markdown, "```") || strings.HasSuffix(markdown, "|"):
		return markdown + "\n\n" + Caret
	}
	return markdown + " " + Caret
}

func (sh *show) ended() bool {
	_, _, ended := sh.progress.state()
	return ended
}

func (sh *show) save() bool {
	return sh.sender.host.Store.Do(sh.ctx, func(tx *storage.Tx) error {
		tx.SaveDraft(&sh.Draft)
		return nil
	}) == nil
}
