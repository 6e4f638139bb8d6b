// Package run does the work that a message asks for: recall, model, gate, tool, model, reply.
// A run is rows in Postgres, so any node can take it up from its last commit.
//
// Start reading at turn.advance. pass.go takes a call through the gate, kit.go lists the bot's own tools, and finish.go ends a run.
package run

import (
	"context"
	"errors"

	"deputy/core/budget"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/observe"
	"deputy/core/say"
	"deputy/core/send"
	"deputy/core/toolbox"
	"deputy/storage"
)

// Runner works on the runs of the lanes that this node has claimed.
type Runner struct {
	host   *host.Host
	sender *send.Sender
	shelf  *toolbox.Shelf
}

// New returns a runner.
func New(h *host.Host, sender *send.Sender) *Runner {
	return &Runner{host: h, sender: sender, shelf: NewShelf()}
}

// Work is the storage.Worker of run lanes: it takes the lane's next run as far as it can go.
func (r *Runner) Work(ctx context.Context, claim *storage.Claim) error {
	err := r.work(ctx, claim)
	if errors.As(err, new(identity.State)) {
		return r.halt(ctx, claim)
	}
	return err
}

func (r *Runner) work(ctx context.Context, claim *storage.Claim) error {
	if claim.Stuck() {
		return r.giveUp(ctx, claim)
	}
	t, err := storage.Get(ctx, r.host.Store, func(tx *storage.Tx) (*turn, error) { return r.load(tx, claim) })
	if err != nil || t == nil {
		return err
	}
	t.progress = r.sender.Begin(ctx, &t.Run, t.to)
	defer t.progress.Close()
	defer t.meter.Close(ctx)
	if err := observe.Turn(ctx, &t.Run, t.advance); !errors.Is(err, storage.ErrEnded) {
		return err
	}
	return nil
}

// load returns nil, and releases the lane, if no run is due. A plain message is opened at once, with no further read.
func (r *Runner) load(tx *storage.Tx, claim *storage.Claim) (*turn, error) {
	work, err := tx.NextWork(claim)
	if err != nil {
		return nil, err
	}
	if work == nil {
		tx.Hold(claim)
		tx.Release(claim)
		return nil, nil
	}
	t := r.newTurn(claim, work)
	if t.to, err = tx.ReplyTo(&t.Run); err != nil {
		return nil, err
	}
	if err := t.look(tx); err != nil || t.Trigger == storage.ByCommand {
		return t, err
	}
	if err := t.loadRecord(tx); err != nil {
		return nil, err
	}
	t.sinceReset()
	t.Inherit(t.Summary.Origin)
	for _, past := range t.History {
		t.Inherit(past.Origin())
	}
	if t.unopened() && len(t.attachments()) == 0 && !t.joinsThread() && !t.recallsByMeaning() && len(t.calendars()) == 0 {
		if err := t.open(tx, gathered{}); err != nil {
			return nil, err
		}
	}
	return t, t.loadPictures(tx)
}

func (r *Runner) newTurn(claim *storage.Claim, work *storage.Work) *turn {
	return &turn{Work: work, host: r.host, shelf: r.shelf, claim: claim, meter: budget.NewMeter(r.host), lang: say.Lang(work.Language), saved: len(work.Steps)}
}

func (r *Runner) giveUp(ctx context.Context, claim *storage.Claim) error {
	work, err := storage.Get(ctx, r.host.Store, func(tx *storage.Tx) (*storage.Work, error) {
		run, err := tx.NextRun(claim)
		if err != nil || run == nil {
			return nil, err
		}
		message, err := tx.Message(run.MessageID)
		if err != nil {
			message = &storage.Message{} // It may be the very thing that cannot be read.
		}
		calls, err := tx.Calls(run.ID)
		return &storage.Work{Run: *run, Message: *message, Calls: calls}, err
	})
	if err != nil || work == nil {
		return err
	}
	t := r.newTurn(claim, work)
	return rested(t.fail(ctx, t.lang.F("Something went wrong inside the gateway, and I had to give this up. The operator's log has the cause.")))
}
