package learn

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"deputy/core/budget"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/model"
	"deputy/storage"
)

const (
	// unreadAtOnce and notesShown bound a call, however long the conversation has lasted.
	unreadAtOnce, notesShown = 100, 30
	maxAttempts              = 3
)

// piece is what one call of the model is about.
type piece struct {
	*storage.Lesson
	// seat is nil if the bot no longer works there, or is paused.
	seat *storage.Seat
	// partner is nil in a group.
	partner *storage.Person
	unread  []storage.Unread
	notes   []storage.Memory
	// taken counts the unread that the model had room for, and passages and notes are then what it was shown.
	taken     int
	passages  []passage
	localOnly bool
}

// Worker returns the storage.Worker of learning lanes. Each turn extracts from one piece of an idle conversation.
func Worker(h *host.Host) storage.Worker {
	return func(ctx context.Context, claim *storage.Claim) error {
		p, err := storage.Get(ctx, h.Store, func(tx *storage.Tx) (*piece, error) { return load(tx, claim) })
		if p == nil || err != nil {
			return err
		}
		setup, meter := h.Setup(), budget.NewMeter(h)
		defer meter.Close(ctx)
		var found findings
		var failure error
		if p.taken = len(p.unread); slices.ContainsFunc(p.unread, mayHoldFact) {
			meter.Payer = budget.Payer{Seat: p.seat}
			found, failure = p.ask(ctx, setup, meter)
		}
		if failure != nil && ctx.Err() == nil {
			slog.Warn("could not learn from a conversation", "channel", p.seat.Channel.Address, "attempt", p.Attempts+1, "error", failure)
		}
		return h.Store.Do(ctx, func(tx *storage.Tx) error {
			tx.Hold(claim)
			if meter.Settle(tx); failure != nil {
				p.retry(tx, failure)
				return nil //nolint:nilerr // The failure is the model's, and is now recorded.
			}
			return p.commit(tx, newScreen(setup), found)
		})
	}
}

// load returns nil, and releases the lane, if there is nothing to read now.
func load(tx *storage.Tx, claim *storage.Claim) (p *piece, err error) {
	p = &piece{}
	if p.Lesson, err = tx.Lesson(claim); err != nil {
		return nil, err
	}
	if p.Lesson != nil && !claim.Stuck() {
		if p.seat, err = identity.SeatIn(tx, p.Scope.Channel); err != nil {
			return nil, err
		}
	}
	working := p.seat != nil && p.seat.Bot.ID == p.Scope.Bot
	if working && p.seat.Bot.LearnAfter != storage.NeverLearn {
		return p, p.read(tx)
	}
	var paused *storage.Bot
	if p.Lesson != nil && !working && !claim.Stuck() {
		if paused, err = pausedBot(tx, p.Scope.Bot); err != nil {
			return nil, err
		}
	}
	switch tx.Hold(claim); {
	case p.Lesson == nil:
	case paused != nil:
		tx.PostponeLesson(p.Lesson, p.Attempts, min(paused.Idle(), storage.DefaultLearnAfter))
	case working || claim.Stuck():
		tx.AdvanceLesson(p.Lesson, p.ActiveAt, false)
	default:
		tx.AdvanceLesson(p.Lesson, p.Through, false)
	}
	tx.Release(claim)
	return nil, nil
}

// pausedBot returns a bot if it is paused, and otherwise nil.
func pausedBot(tx *storage.Tx, id storage.BotID) (*storage.Bot, error) {
	bot, err := tx.Bot(id)
	if err != nil {
		return nil, err
	}
	if standing, err := identity.Of(tx, bot); err != nil || standing.State != identity.Paused {
		return nil, err
	}
	return bot, nil
}

func (p *piece) read(tx *storage.Tx) (err error) {
	if p.Partner != "" {
		if p.partner, err = tx.Person(p.Partner); err != nil {
			return err
		}
	}
	for _, partition := range p.partitions() {
		notes, err := tx.Extracted(partition, p.Conversation, notesShown)
		if p.notes = append(p.notes, notes...); err != nil {
			return err
		}
	}
	p.unread, err = tx.Unread(p.Lesson, unreadAtOnce)
	return err
}

// partitions are the channel's and, in a direct conversation, the partner's profile.
func (p *piece) partitions() []storage.Partition {
	if p.partner == nil {
		return []storage.Partition{p.Scope.Partition()}
	}
	return []storage.Partition{p.Scope.Partition(), storage.PersonPartition(p.Scope.Bot, p.partner.ID)}
}

// commit stores what passes the review, and moves on. If anything that the model read has been
// edited, deleted or forgotten meanwhile, it does neither, and the piece is read again.
func (p *piece) commit(tx *storage.Tx, secrets screen, found findings) error {
	if read := p.unread[:p.taken]; len(found.Facts)+len(found.Drop) > 0 {
		tx.HoldUnread(read)
		for _, partition := range p.partitions() {
			tx.LockPartition(partition)
		}
		if now, err := tx.Unread(p.Lesson, unreadAtOnce); err != nil || !stillHolds(now, read) {
			return err
		}
		if err := p.review(tx, secrets, found); err != nil {
			return err
		}
	}
	p.advance(tx)
	return nil
}

func stillHolds(now, read []storage.Unread) bool {
	return !slices.ContainsFunc(read, func(was storage.Unread) bool {
		return !slices.ContainsFunc(now, func(is storage.Unread) bool { return is.MessageID == was.MessageID && reflect.DeepEqual(is, was) })
	})
}

func (p *piece) advance(tx *storage.Tx) {
	through := p.Through
	if p.taken > 0 {
		through = p.unread[p.taken-1].Until
	}
	tx.AdvanceLesson(p.Lesson, through, p.taken < len(p.unread) || len(p.unread) == unreadAtOnce)
}

// retry has a piece tried again later, a few times. Then one that the model cannot cope with is
// passed over, and one that never reached a model waits until the conversation is next idle.
func (p *piece) retry(tx *storage.Tx, failure error) {
	refusal, _ := errors.AsType[*model.Error](failure)
	switch {
	case p.Attempts+1 < maxAttempts:
		wait := min(p.seat.Bot.Idle(), storage.DefaultLearnAfter) << p.Attempts
		if exhausted, ok := errors.AsType[*budget.Exhausted](failure); ok {
			wait = max(wait, time.Until(exhausted.Line.Resets))
		}
		tx.PostponeLesson(p.Lesson, p.Attempts+1, wait)
	case errors.Is(failure, errMalformed) || refusal != nil && (refusal.Failure == model.Rejected || refusal.Failure == model.Overflow):
		p.advance(tx)
	default:
		tx.AdvanceLesson(p.Lesson, p.Through, false)
	}
}
