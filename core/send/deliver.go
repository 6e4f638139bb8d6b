package send

import (
	"context"
	"errors"
	"strconv"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

const (
	// An answer of more parts than this goes as its first part and a file.
	mostParts = 5
	// fileAttempts is how often that file may fail before the parts go instead.
	fileAttempts = 3
	// After a wait this long, what was read before it is checked again.
	longWait = 500 * time.Millisecond
)

// delivery is one try at a row of the outbox.
type delivery struct {
	*Sender
	claim      *storage.Claim
	o          *storage.Outgoing
	connection host.Connection
	place      chat.Place
	// draft led up to the message, if this node showed one. paid says that its last edit has drawn on the budgets.
	draft *show
	paid  bool
}

func (d *delivery) deliver(ctx context.Context) (err error) {
	o := d.o
	if o.Edit && (o.Superseded || o.MessageID == "") {
		return nil
	}
	if d.connection, d.place, err = d.reach(o.Target); err != nil {
		return err
	}
	if o.Content.Card != nil || o.Content.File != nil {
		return d.attempt(ctx, "0", chat.Outgoing{ReplyTo: o.ReplyTo, Card: o.Content.Card, File: o.Content.File})
	}
	markdown, err := d.withLink(ctx)
	if err != nil {
		return err
	}
	parts := d.connection.Render(markdown)
	for o.PartsSent < len(parts) {
		if o.PartsSent == 1 && len(parts) > mostParts && o.Attempts < fileAttempts {
			err := d.attempt(ctx, "f", chat.Outgoing{File: &chat.File{Name: "answer.md", Data: []byte(o.Content.Markdown)}})
			if !refused(err) && !errors.Is(err, chat.ErrMisconfigured) {
				return err
			}
		}
		if err := d.sendPart(ctx, parts[o.PartsSent]); err != nil {
			return err
		}
		if o.PartsSent++; o.PartsSent == len(parts) {
			break
		}
		err := d.host.Store.Record(ctx, func(tx *storage.Tx) error {
			tx.Hold(d.claim)
			tx.SentPart(o)
			return nil
		})
		if err != nil {
			return err
		}
		if d.draft != nil {
			d.draft.dismiss()
		}
	}
	return nil
}

func (d *delivery) sendPart(ctx context.Context, part chat.Part) error {
	name, message := strconv.Itoa(d.o.PartsSent), chat.Outgoing{Part: &part}
	if d.o.PartsSent == 0 {
		if done, err := d.rewrite(ctx, part); done || err != nil {
			return err
		}
		message.ReplyTo, message.Buttons = d.o.ReplyTo, d.o.Content.Buttons
	}
	err := d.attempt(ctx, name, message)
	if errors.Is(err, chat.ErrMarkup) {
		message.Part = &chat.Part{Plain: part.Plain}
		err = d.attempt(ctx, name, message)
	}
	return err
}

// attempt makes one call to the platform, when its pace allows. name tells apart the messages of one row.
func (d *delivery) attempt(ctx context.Context, name string, message chat.Outgoing) (err error) {
	o, kind := d.o, posting
	if o.Edit {
		kind = editing
	}
	if err := d.awaitTurn(ctx, kind); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	// The time keeps keys apart when two databases have used one bot account.
	message.Key = strconv.FormatInt(o.CreatedAt.Unix(), 36) + "-" + strconv.FormatInt(o.ID, 36) + "-" + name
	message.Place = d.place
	if o.Edit {
		err = d.connection.Edit(ctx, o.MessageID, message)
		d.pacer.heed(o.Target, err)
		return err
	}
	if o.MaybeSent {
		message.MaybeSent = o.CreatedAt
	}
	o.MessageID, err = d.connection.Send(ctx, message)
	if !d.pacer.heed(o.Target, err) && !refused(err) {
		o.MaybeSent = err != nil
	}
	return err
}

func (d *delivery) awaitTurn(ctx context.Context, kind call) error {
	o := d.o
	needs, began := budgets(d.connection, o.Target, kind), time.Now()
	if o.Edit && !o.Aside() {
		if o.Behind || !d.pacer.take(needs) {
			return errNoRoom
		}
		return nil
	}
	if err := d.pacer.wait(ctx, needs); err != nil || time.Since(began) < longWait {
		return err
	}
	outdated, err := storage.Get(ctx, d.host.Store, func(tx *storage.Tx) (bool, error) {
		tx.CheckClaim(d.claim)
		return tx.Outdated(o)
	})
	if outdated {
		return errOutdated
	}
	return err
}
