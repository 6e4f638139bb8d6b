// Package send empties the outbox: in order within a conversation, at the platform's pace, with retries.
// With what is left of that pace it shows the progress of runs.
package send

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/observe"
	"deputy/core/ops"
	"deputy/storage"
)

const (
	attemptLimit = time.Minute
	longestPause = 5 * time.Minute
	// A message that a platform has not taken after this long is given up.
	patience = 24 * time.Hour
)

var (
	errStuck    = fmt.Errorf("%w: it keeps failing inside the gateway", chat.ErrUndeliverable)
	errOutdated = errors.New("the message must be read again")
	errNoRoom   = errors.New("the edit would have to wait")
)

// Sender serves all platforms. A process has one, which works on its send lanes and its draft lanes.
type Sender struct {
	host   *host.Host
	pacer  pacer
	shows  sync.Map // a draft's storage.LaneID to its *show
	crowds sync.Map // chat.Connection to *crowd
}

// New returns a sender.
func New(h *host.Host) *Sender { return &Sender{host: h} }

// Work is the storage.Worker of send lanes: it sends the lane's next message.
func (s *Sender) Work(ctx context.Context, claim *storage.Claim) error {
	o, err := storage.Get(ctx, s.host.Store, func(tx *storage.Tx) (*storage.Outgoing, error) { return tx.NextOutgoing(claim) })
	if err != nil {
		return err
	}
	d := &delivery{Sender: s, claim: claim, o: o}
	var failure error
	if o != nil && claim.Stuck() {
		failure = errStuck
	} else if o != nil {
		if d.draft = s.show(o.Draft); d.draft != nil {
			defer d.draft.dismiss()
		}
		connection, _ := o.Address.Split()
		end := observe.Delivery(ctx, connection, o.CreatedAt)
		if failure = d.deliver(ctx); !errors.Is(failure, errOutdated) && !errors.Is(failure, errNoRoom) {
			end(failure)
		}
	}
	if errors.Is(failure, storage.ErrFenced) || failure != nil && ctx.Err() != nil {
		return failure
	}
	if errors.Is(failure, chat.ErrRemoved) { // In a commit of its own, since the lanes of runs come before this one.
		if err := s.host.Store.Do(ctx, func(tx *storage.Tx) error { return ops.Ops{Tx: tx, Host: s.host}.Leave(o.Address) }); err != nil {
			return err
		}
	}
	return s.host.Store.Record(ctx, func(tx *storage.Tx) error {
		err := d.settle(tx, failure)
		tx.Release(claim)
		return err
	})
}

// settle records how a delivery ended.
func (d *delivery) settle(tx *storage.Tx, failure error) error {
	o := d.o
	hopeless := failure != nil && (refused(failure) || time.Since(o.CreatedAt) > patience)
	// A card's run and its notice are locked before the sender's lane.
	if hopeless {
		tx.LockLaneOf(o.CardID)
	} else if o != nil && failure == nil {
		if err := tx.CardSent(o); err != nil {
			return err
		}
	}
	tx.Hold(d.claim)
	switch {
	case o == nil, errors.Is(failure, errOutdated):
	case failure == nil:
		tx.Sent(o)
	case errors.Is(failure, errNoRoom):
		tx.SetAside(o, 0)
	case hopeless:
		if outdated, err := tx.Outdated(o); err != nil || outdated {
			return err
		}
		tx.AfterCommit(func() { slog.Warn("a message could not be delivered", "channel", o.Address, "error", failure) })
		if tx.SendFailed(o, failure); o.CardID != 0 {
			return approve.Undeliverable(tx, o.CardID)
		}
	case o.Edit && !o.Aside():
		tx.SetAside(o, pause(o.Target, o.Attempts, failure))
	default:
		tx.SendLater(o, pause(o.Target, o.Attempts, failure), failure)
	}
	return nil
}

// refused reports that the platform did not take a message, and never will.
func refused(err error) bool {
	return errors.Is(err, chat.ErrUndeliverable) || errors.Is(err, chat.ErrMarkup)
}

func pause(to storage.Target, attempts int, failure error) time.Duration {
	if limited, ok := errors.AsType[*chat.RateLimitedError](failure); ok && limited.RetryAfter > 0 {
		return limited.RetryAfter
	}
	slog.Warn("a call to a platform will be made again", "channel", to.Address, "error", failure)
	return min(500*time.Millisecond<<min(attempts, 10), longestPause)
}

// reach returns the connection that a target is on, and its place there.
func (s *Sender) reach(to storage.Target) (host.Connection, chat.Place, error) {
	name, channel := to.Address.Split()
	connection, ok := s.host.Setup().Connections[name]
	if !ok {
		return connection, chat.Place{}, fmt.Errorf("%s is not among this node's platforms", name)
	}
	return connection, chat.Place{Channel: channel, Thread: to.Thread}, nil
}
