package notify

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

const (
	batch = 100
	// A notice of a series that has interrupted within repeatWindow does not do so again.
	repeatWindow = 15 * time.Minute
)

// Worker returns the storage.Worker of notice lanes. Each turn settles a batch of one person's notices in one commit.
func Worker(h *host.Host) storage.Worker {
	return func(ctx context.Context, claim *storage.Claim) error {
		size := batch
		if claim.Stuck() {
			size = 1
		}
		ready, err := prepare(ctx, h, claim.Lane, size)
		if err != nil {
			return err
		}
		turn := func(giveUp bool) error {
			return h.Store.Do(ctx, func(tx *storage.Tx) error {
				tx.Hold(claim)
				due, err := tx.DueNotices(claim.Lane, size)
				if err != nil {
					return err
				}
				d := newDesk(tx, h.Setup(), due...)
				for _, n := range due {
					found, looked := ready[n.ID]
					if d.outdates || !looked && n.Unplanned {
						break // It is first in the next turn.
					}
					if n.Direct, d.found = n.Direct || found.direct, found; giveUp {
						d.filter(n, broken)
					} else if err := d.handle(n); err != nil {
						return err
					}
				}
				return tx.ReleaseNotices(claim)
			})
		}
		if err = turn(false); err != nil && claim.Stuck() && ctx.Err() == nil {
			slog.Warn("a notice was given up", "lane", claim.Lane, "error", err)
			return turn(true)
		}
		return err
	}
}

// desk works on notices in one transaction, which has locked their lane.
type desk struct {
	tx    *storage.Tx
	setup *host.Setup
	now   time.Time
	// outdates says that other notices than the one in hand have changed, so that what was read of them no longer holds.
	outdates bool
	// inHand holds the ids of those that were read and are yet to be handled.
	inHand map[int64]bool
	tastes map[storage.Topic]Taste

	// These are of the notice being handled.
	found  findings
	seat   *storage.Seat
	person *storage.Person
	lang   say.Lang
}

func newDesk(tx *storage.Tx, setup *host.Setup, notices ...*storage.Notice) *desk {
	d := &desk{tx: tx, setup: setup, now: time.Now(), inHand: map[int64]bool{}, tastes: map[storage.Topic]Taste{}}
	for _, n := range notices {
		d.inHand[n.ID] = true
	}
	return d
}

// address turns to a notice's recipient, and reports whether they may still be told anything in its channel.
func (d *desk) address(n *storage.Notice) (admitted bool, err error) {
	if d.seat, err = d.tx.SeatIn(n.ChannelID); d.seat == nil {
		return false, err
	}
	if d.person, err = d.tx.Requester(n.Account, n.PersonID); d.person == nil {
		return false, err
	}
	if d.lang = say.Lang(d.person.Language); d.lang == "" {
		d.lang = say.Lang(d.seat.Language)
	}
	return d.seat.Admits(d.person), nil
}

// handle takes a notice that is due one step further.
func (d *desk) handle(n *storage.Notice) error {
	delete(d.inHand, n.ID)
	admitted, err := d.address(n)
	switch {
	case err != nil:
		return err
	case !admitted && n.State == storage.NoticeSent:
		d.move(n, storage.NoticeSent, time.Time{})
		return nil
	case !admitted:
		d.filter(n, barred)
		return nil
	case n.State == storage.NoticeCollected:
		d.outdates = true
		return d.digest(n)
	case n.State == storage.NoticeSent:
		return d.revisit(n)
	case n.ToldAt != nil || n.Kind == sequelKind:
		return d.deliver(n) // Its plan is overdue, or it has waited out quiet hours since.
	case isAlert(n):
		if folded, err := d.fold(n); folded || err != nil {
			return err
		}
	}
	if now, err := d.admit(n); !now || err != nil {
		return err
	}
	if n.ToldAt = &d.now; n.Unplanned && !isAlert(n) {
		if started, err := d.plan(n, d.target(n)); started || err != nil {
			d.move(n, storage.NoticePlanning, d.now.Add(planLimit))
			return err
		}
	}
	return d.show(n)
}

// admit reports whether a notice may interrupt now, and otherwise puts it where it belongs.
func (d *desk) admit(n *storage.Notice) (bool, error) {
	if n.Passes {
		return d.admitPassing(n)
	}
	taste, known := d.tastes[n.Topic]
	if !known {
		var err error
		if taste, err = TasteFor(d.tx, n.Topic); err != nil {
			return false, err
		}
		d.tastes[n.Topic] = taste
	}
	switch {
	case taste.Muted:
		d.filter(n, muted)
		return false, nil
	case n.Level == storage.Digest:
		d.collect(n)
		return false, nil
	case n.Score == nil && taste.demotes():
		because(n, learned, "")
		d.collect(n)
		return false, nil
	case d.holdForQuiet(n):
		return false, nil
	}
	limit := d.setup.AttentionOf(n.Account).PerHour
	count, err := d.tx.Interruptions(n, d.now.Add(-time.Hour))
	if err != nil || count >= limit {
		because(n, capped, strconv.Itoa(limit))
		d.collect(n)
		return false, err
	}
	if isAlert(n) {
		return true, nil // Its repeats have been folded.
	}
	repeats, err := d.tx.SeriesTold(n, d.now.Add(-repeatWindow))
	if repeats {
		because(n, repeat, "")
		d.collect(n)
	}
	return !repeats, err
}

// holdForQuiet reports whether the notice now waits for the end of quiet hours.
func (d *desk) holdForQuiet(n *storage.Notice) bool {
	end := d.setup.QuietUntil(d.person, d.now)
	if n.Passes || end.IsZero() {
		return false
	}
	because(n, quiet, "")
	d.move(n, storage.NoticeHeld, end)
	return true
}

// deliver shows a notice that has been admitted, as soon as quiet hours allow.
func (d *desk) deliver(n *storage.Notice) error {
	if d.holdForQuiet(n) {
		return nil
	}
	return d.show(n)
}

func (d *desk) collect(n *storage.Notice) {
	n.Unplanned = false
	d.move(n, storage.NoticeCollected, d.setup.AttentionOf(n.Account).DigestAt.Next(d.now.In(d.setup.Zone(d.person))))
}

func (d *desk) filter(n *storage.Notice, cause storage.Cause) {
	because(n, cause, "")
	d.move(n, storage.NoticeFiltered, time.Time{})
}

// move saves a notice in a state. It is looked at again when it is due, which is never if that is zero.
func (d *desk) move(n *storage.Notice, to storage.NoticeState, due time.Time) {
	if n.State, n.DueAt = to, &due; due.IsZero() {
		n.DueAt = nil
	}
	d.tx.SaveNotice(n)
}

func (d *desk) target(n *storage.Notice) storage.Target {
	return storage.Target{Address: d.seat.Channel.Address, Direct: n.Direct, Thread: n.Thread, ReplyTo: n.ReplyTo}
}
