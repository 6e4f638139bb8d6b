package send

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"deputy/core/chat"
	"deputy/storage"
)

const (
	// An answer gives a call for progress that is under way stillLimit to end, and each try at its draft's last edit finishLimit.
	stillLimit  = 100 * time.Millisecond
	finishLimit = 2 * time.Second
	// handoverLimit is how long a draft waits for its answer, which may be delayed or sent by another node.
	handoverLimit = 3 * time.Second
	clearAttempts = 20
)

// handover decides whether a draft becomes the answer or is cleared away. Never both.
type handover struct {
	// still is closed when no more calls are made for progress, and over when what is left may be cleared.
	still, over chan struct{}
	cut         context.CancelFunc
	// troubled says that the platform failed at the draft, so that the answer should not depend on it.
	troubled bool

	mu               sync.Mutex
	claim            *storage.Claim
	taken, dismissed bool
}

// takeOver ends the calls for progress. It returns the draft's claim if its message
// may become the answer; nothing is then cleared away before dismiss.
func (sh *show) takeOver() *storage.Claim {
	defer sh.cut()
	select {
	case <-sh.still:
	case <-time.After(stillLimit):
		return nil
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.dismissed || sh.troubled || sh.MessageID == "" {
		return nil
	}
	sh.taken = true
	return sh.claim
}

// dismiss has what is left cleared away.
func (h *handover) dismiss() { h.end(true) }

// giveUp is dismiss, unless the answer has taken over.
func (h *handover) giveUp() { h.end(false) }

func (h *handover) end(evenIfTaken bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.dismissed && (evenIfTaken || !h.taken) {
		h.dismissed = true
		h.cut()
		close(h.over)
	}
}

// outlast holds the draft's claim until the show has ended or ctx has.
func (h *handover) outlast(ctx context.Context, claim storage.Claim) {
	h.mu.Lock()
	h.claim = &claim
	h.mu.Unlock()
	for _, ended := range []chan struct{}{h.still, h.over} {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}

// Clear is the storage.Worker of draft lanes. Once a turn has ended, or its node has, it removes what progress left behind.
func (s *Sender) Clear(ctx context.Context, claim *storage.Claim) error {
	if sh := s.show(claim.Lane); sh != nil {
		sh.outlast(ctx, *claim)
	}
	d, err := storage.Get(ctx, s.host.Store, func(tx *storage.Tx) (*storage.Draft, error) { return tx.Draft(claim) })
	if err != nil {
		return err
	}
	var failure error
	if (d.Sign || d.Posting || d.MessageID != "") && !claim.Stuck() {
		failure = s.remove(ctx, d)
	}
	return s.host.Store.Record(ctx, func(tx *storage.Tx) error {
		if tx.Hold(claim); failure != nil && d.Attempts < clearAttempts {
			tx.ClearLater(claim, d, pause(d.Target, d.Attempts, failure))
		} else {
			tx.DropDraft(claim)
		}
		return nil
	})
}

// remove takes a draft off the platform, and leaves in it what has yet to go.
func (s *Sender) remove(ctx context.Context, d *storage.Draft) error {
	connection, place, err := s.reach(d.Target)
	live, ok := connection.Adapter.(chat.Live)
	if !ok {
		return err
	}
	var failures error
	done := func(kind call, do func(ctx context.Context) error) bool {
		err := s.pacer.wait(ctx, budgets(connection, d.Target, kind))
		if err == nil {
			ctx, cancel := context.WithTimeout(ctx, callLimit)
			defer cancel()
			err = do(ctx)
		}
		if s.pacer.heed(d.Target, err); refused(err) || errors.Is(err, chat.ErrMisconfigured) {
			slog.Debug("could not clear a draft away", "channel", d.Address, "error", err)
			return true
		}
		failures = errors.Join(failures, err)
		return err == nil
	}
	// Sending it again is how the id of a message that may have been posted is found.
	d.Posting = d.Posting && !done(posting, func(ctx context.Context) (err error) {
		d.MessageID, err = connection.Send(ctx, chat.Outgoing{Key: d.Key, MaybeSent: d.CreatedAt, Place: place, Part: &chat.Part{Plain: Caret}})
		return err
	})
	if d.MessageID != "" && done(marking, func(ctx context.Context) error { return live.Delete(ctx, place, d.MessageID) }) {
		d.MessageID = ""
	}
	d.Sign = d.Sign && !done(marking, func(ctx context.Context) error {
		_, err := live.Working(ctx, place, d.ReplyTo, false)
		return err
	})
	return failures
}
