// Package send empties the outbox: in order within a conversation, at the platform's pace, with retries.
package send

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

const (
	attemptLimit = time.Minute
	longestPause = 5 * time.Minute
	// A message that a platform has not taken after this long is given up.
	patience = 24 * time.Hour
)

var errStuck = fmt.Errorf("%w: it keeps failing inside the gateway", chat.ErrUndeliverable)

// Sender serves all platforms.
type Sender struct {
	host  *host.Host
	pacer pacer
}

// New returns a sender.
func New(h *host.Host) *Sender { return &Sender{host: h} }

// Work is the storage.Worker of send lanes: it sends the lane's next message.
func (s *Sender) Work(ctx context.Context, claim *storage.Claim) error {
	store := s.host.Store
	o, err := storage.Get(ctx, store, func(tx *storage.Tx) (*storage.Outgoing, error) { return tx.NextOutgoing(claim) })
	if err != nil {
		return err
	}
	var failure error
	if o != nil && claim.Stuck() {
		failure = errStuck
	} else if o != nil {
		failure = s.deliver(ctx, claim, o)
	}
	if errors.Is(failure, storage.ErrFenced) || failure != nil && ctx.Err() != nil {
		return failure
	}
	// What has gone is recorded even while the node stops, or the next start would send it again.
	return store.Do(context.WithoutCancel(ctx), func(tx *storage.Tx) (err error) {
		hopeless := failure != nil && (errors.Is(failure, chat.ErrUndeliverable) || errors.Is(failure, chat.ErrMarkup) || time.Since(o.CreatedAt) > patience)
		if hopeless {
			tx.LockLaneOf(o.CardID)
		}
		tx.Hold(claim)
		switch {
		case o == nil:
		case failure == nil:
			tx.Sent(o)
		case hopeless:
			tx.AfterCommit(func() { slog.Warn("a message could not be delivered", "channel", o.Address, "error", failure) })
			if tx.SendFailed(o, failure); o.CardID != 0 {
				err = approve.Undeliverable(tx, o.CardID)
			}
		default:
			tx.SendLater(o, pause(o, failure), failure)
		}
		tx.Release(claim)
		return err
	})
}

func pause(o *storage.Outgoing, failure error) time.Duration {
	var limited *chat.RateLimitedError
	if errors.As(failure, &limited) && limited.RetryAfter > 0 {
		return limited.RetryAfter
	}
	slog.Warn("a message will be sent again", "channel", o.Address, "error", failure)
	return min(500*time.Millisecond<<min(o.Attempts, 10), longestPause)
}

func (s *Sender) deliver(ctx context.Context, claim *storage.Claim, o *storage.Outgoing) error {
	if o.Edit && (o.Superseded || o.MessageID == "") {
		return nil
	}
	name, channel := o.Address.Split()
	connection, ok := s.host.Setup().Connections[name]
	if !ok {
		return fmt.Errorf("%s is not among this node's platforms", name)
	}
	message := chat.Outgoing{Place: chat.Place{Channel: channel, Thread: o.Thread}, ReplyTo: o.ReplyTo, Card: o.Content.Card, File: o.Content.File}
	if message.Card != nil || message.File != nil {
		return s.attempt(ctx, connection, o, message)
	}
	parts := connection.Render(o.Content.Markdown)
	for o.PartsSent < len(parts) {
		message.Part = &parts[o.PartsSent]
		if o.PartsSent > 0 {
			message.ReplyTo = ""
		}
		err := s.attempt(ctx, connection, o, message)
		if errors.Is(err, chat.ErrMarkup) {
			message.Part = &chat.Part{Plain: message.Part.Plain}
			err = s.attempt(ctx, connection, o, message)
		}
		if err != nil {
			return err
		}
		if o.PartsSent++; o.PartsSent == len(parts) {
			break
		}
		err = s.host.Store.Do(context.WithoutCancel(ctx), func(tx *storage.Tx) error {
			tx.Hold(claim)
			tx.SentPart(o)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// attempt makes one call to the platform, when its pace allows.
func (s *Sender) attempt(ctx context.Context, connection host.Connection, o *storage.Outgoing, message chat.Outgoing) (err error) {
	if err := s.pacer.wait(ctx, connection, o.Target, o.Edit); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	// The time keeps keys apart when two databases have used one bot account.
	message.Key = strconv.FormatInt(o.CreatedAt.Unix(), 36) + "-" + strconv.FormatInt(o.ID, 36) + "-" + strconv.Itoa(o.PartsSent)
	if o.Edit {
		return connection.Edit(ctx, o.MessageID, message)
	}
	o.MessageID, err = connection.Send(ctx, message)
	return err
}
