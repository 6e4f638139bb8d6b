package approve

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"deputy/core/gate"
	"deputy/core/host"
	"deputy/storage"
)

// A card that lives less than this gets no reminders.
const shortLife = time.Minute

// nextDue is when a card next needs attention: it is sent again after a third of its life,
// goes to the approvers' DMs after two thirds, and then expires.
func nextDue(card *storage.Card, now time.Time) time.Time {
	life := card.ExpiresAt.Sub(card.CreatedAt)
	for _, at := range []time.Time{card.CreatedAt.Add(life / 3), card.CreatedAt.Add(life / 3 * 2)} {
		if life >= shortLife && !card.IsLoan() && at.After(now) {
			return at
		}
	}
	return card.ExpiresAt
}

// Waiting returns those of a run's cards that are still open, after closing any that
// have expired or are outdated. The caller holds the run's lane.
func Waiting(tx *storage.Tx, setup *host.Setup, calls []*storage.Call) (open []*storage.Card, err error) {
	var seen []storage.CardID
	for _, call := range calls {
		if call.State != storage.Asked || slices.Contains(seen, call.CardID) {
			continue
		}
		seen = append(seen, call.CardID)
		r, err := lock(tx, call.CardID)
		if err == nil {
			err = r.lapse(tx, setup)
		}
		if err != nil {
			return nil, err
		}
		if r.card.State == storage.CardOpen {
			open = append(open, r.card)
		}
	}
	return open, nil
}

// lapse closes an open card whose time is up, or whose tools are no longer what it asked about.
func (r request) lapse(tx *storage.Tx, setup *host.Setup) error {
	switch {
	case r.card.State != storage.CardOpen:
	case outdated(r.card, setup):
		return r.close(tx, storage.CardOutdated, nil)
	case !time.Now().Before(r.card.ExpiresAt):
		return r.close(tx, storage.CardExpired, nil)
	}
	return nil
}

func outdated(card *storage.Card, setup *host.Setup) bool {
	for name, pin := range card.Tools {
		if pin.Fingerprint != gate.Fingerprint(setup, name) {
			return true
		}
	}
	return false
}

// Remind shows an open card again if that is due. When both reminders are overdue it gives only the second.
func Remind(ctx context.Context, h *host.Host, run *storage.Run, card *storage.Card) error {
	now := time.Now()
	if now.Before(card.DueAt) || !card.DueAt.Before(card.ExpiresAt) {
		return nil
	}
	a, err := audienceOf(ctx, h, run, card)
	if err != nil {
		return err
	}
	next, outcome, places := nextDue(card, now), "sent again", []placement(nil)
	switch {
	case unseen(card):
		outcome, places = "sent after quiet hours", a.places(ctx)
	case !a.quiet.IsZero():
		next = slices.MinFunc([]time.Time{a.quiet, card.ExpiresAt}, time.Time.Compare)
	case next.Before(card.ExpiresAt):
		places = a.places(ctx)
	default:
		outcome, places = "escalated", a.directs(ctx, nil)
	}
	return h.Store.Do(ctx, func(tx *storage.Tx) error {
		r, err := lock(tx, card.ID)
		if err != nil || r.card.State != storage.CardOpen || !r.card.DueAt.Equal(card.DueAt) {
			return err
		}
		if tx.PostponeCard(card.ID, run.LaneID, next); len(places) > 0 {
			r.audit(tx, nil, outcome)
		}
		return r.show(tx, places...)
	})
}

// Tend voids the open cards and the standing approvals whose tools have changed, at start and after each reload.
// The gate would refuse them anyway; this tells people, and keeps a change that is undone from reviving them.
func Tend(ctx context.Context, h *host.Host) {
	var swept *host.Setup
	for ; ctx.Err() == nil; storage.Beat(ctx, 2*time.Second) {
		if setup := h.Setup(); setup != swept {
			if err := sweep(ctx, h); err == nil {
				swept = setup
			} else if ctx.Err() == nil {
				slog.Warn("could not look for outdated approvals", "error", err)
				storage.Pause(ctx, 10*time.Second)
			}
		}
	}
}

func sweep(ctx context.Context, h *host.Host) error {
	cards, err := storage.Get(ctx, h.Store, func(tx *storage.Tx) ([]storage.CardID, error) {
		all, err := tx.StandingApprovals(storage.StandingApproval{})
		for _, s := range all {
			if err == nil && s.Fingerprint != gate.Fingerprint(h.Setup(), s.Tool) {
				err = tx.EndStandingApproval(s, nil, string(storage.CardOutdated))
			}
		}
		if err != nil {
			return nil, err
		}
		return tx.OpenCardsWhose(func(tools map[string]storage.Pin) bool { return outdated(&storage.Card{Tools: tools}, h.Setup()) })
	})
	for _, card := range cards {
		if err == nil {
			err = h.Store.Do(ctx, func(tx *storage.Tx) error {
				r, err := lock(tx, card)
				if err != nil {
					return err
				}
				return r.lapse(tx, h.Setup())
			})
		}
	}
	return err
}
