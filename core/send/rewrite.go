package send

import (
	"context"

	"deputy/core/chat"
	"deputy/storage"
)

// takeDraft makes this node's draft the message's own, if editing it is prompt and keeps the conversation in order.
// That commits before the edit, so that whoever takes over edits it again, and nobody clears it away.
func (d *delivery) takeDraft(ctx context.Context) error {
	o, draft := d.o, d.draft
	if draft == nil || o.DraftID != "" {
		return nil
	}
	claim := draft.takeOver()
	if claim == nil || o.MaybeSent || o.Target != draft.Target {
		return nil
	}
	if d.paid = d.pacer.take(budgets(d.connection, o.Target, editing)); !d.paid {
		return nil
	}
	return d.host.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.Hold(claim)
		tx.Hold(d.claim)
		tx.TakeDraft(o, &draft.Draft, draft.after)
		return nil
	})
}

// rewrite edits the message's draft, if it has one, into the first part. With neither that done nor an error, the part is to be sent.
func (d *delivery) rewrite(ctx context.Context, part chat.Part) (done bool, err error) {
	o := d.o
	if err := d.takeDraft(ctx); err != nil || !o.Rewrites {
		return false, err
	}
	if !d.paid {
		if err := d.awaitTurn(ctx, editing); err != nil {
			return false, err
		}
	}
	brief, cancel := context.WithTimeout(ctx, finishLimit)
	defer cancel()
	err = d.connection.Edit(brief, o.DraftID, chat.Outgoing{Place: d.place, ReplyTo: o.ReplyTo, Part: &part})
	switch limited := d.pacer.heed(o.Target, err); {
	case err == nil:
		o.MessageID, o.MaybeSent = o.DraftID, false
		return true, nil
	case limited && o.MaybeSent, !limited && !refused(err) && o.Attempts == 0:
		// People may be reading the answer already, and an edit is safe to repeat.
		o.MaybeSent = true
		return false, err
	}
	return false, d.host.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.Hold(d.claim)
		tx.GiveUpRewrite(o)
		return nil
	})
}
