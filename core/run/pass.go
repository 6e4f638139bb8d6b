package run

import (
	"cmp"
	"context"
	"fmt"

	"deputy/core/approve"
	"deputy/core/chat"
	"deputy/core/events"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// pass takes one call that has no open card through the gate, and then carries it out, refuses it or leaves it to be
// asked about. A call that is held would overtake one that waits, so it does not start unless its card was approved.
func (t *turn) pass(ctx context.Context, call *storage.Call, inDoubt, held bool) (verdict gate.Verdict, err error) {
	setup := t.host.Setup()
	resumed := call.State == storage.Started
	if resumed && !gate.Repeatable(setup.Tools.Get(call.Tool)) {
		return verdict, t.record(ctx, call, gate.Unknown())
	}
	var next storage.Call
	err = t.commit(ctx, func(tx *storage.Tx) error {
		next, verdict = *call, gate.Verdict{}
		approval, refusal, err := approve.Answer(tx, call)
		if err != nil {
			return err
		}
		if refusal != nil {
			next.Finish(*refusal)
			tx.SaveCall(&next)
			return nil
		}
		if verdict, err = gate.Check(tx, setup, gate.Request{Run: &t.Run, Call: call, Approval: approval, InDoubt: inDoubt, Denied: t.denied}); err != nil {
			return err
		}
		if verdict.Mode == policy.Deny {
			return conclude(tx, &next, verdict.Refusal)
		}
		next.Arguments = verdict.Args.String()
		if instead, err := t.forestall(tx, call, verdict.Args); err != nil {
			return err
		} else if instead != nil {
			verdict = gate.Verdict{}
			return conclude(tx, &next, *instead)
		}
		if verdict.Mode == policy.Auto && (!held || approval != nil) {
			if delegates(setup.Tools.Get(call.Tool)) {
				return t.handOver(tx, setup, &next)
			}
			next.State = storage.Started
			tx.SaveCall(&next)
		}
		return nil
	})
	if err != nil {
		return verdict, err
	}
	if *call = next; verdict.Mode != policy.Auto || call.State != storage.Started {
		return verdict, nil
	}
	return verdict, t.execute(ctx, setup, call, verdict, resumed)
}

// execute carries out a started call and records how it ended. resumed says that it may have been sent before.
func (t *turn) execute(ctx context.Context, setup *host.Setup, call *storage.Call, verdict gate.Verdict, resumed bool) error {
	t.progress.Status(t.lang.F("Using %s…", say.Code(call.Tool)))
	defer t.progress.Status("")
	outcome, err := gate.Execute(ctx, t.host, verdict)
	if other := setup.FallbackFor(call.Tool); err == nil && other != nil && outcome.Replaceable && (!resumed || other.Effect == policy.Read) {
		outcome, err = t.fallBack(ctx, setup, *call, other, outcome)
	}
	if err != nil {
		return err
	}
	call.Origin = outcome.Origin
	return t.record(ctx, call, outcome.Result, outcome.Destinations...)
}

// record stores how a started call ended, even if the run has been stopped since.
func (t *turn) record(ctx context.Context, call *storage.Call, result tool.Result, destinations ...string) error {
	return t.host.Store.Record(ctx, func(tx *storage.Tx) error {
		tx.Hold(t.claim)
		if stored, err := tx.Call(call.ID); err != nil || stored.State == storage.Finished {
			return err
		}
		if err := t.postFiles(tx, result.Files...); err != nil {
			return err
		}
		if err := t.postElsewhere(tx, result.Posts); err != nil {
			return err
		}
		kept, err := t.keepResult(tx, call, result)
		if err != nil {
			return err
		}
		if err := conclude(tx, call, kept); err != nil {
			return err
		}
		if t.changes(call) && (result.OK || endedAs(call, tool.Unknown)) {
			if err := approve.Ran(tx, &t.Run, call); err != nil {
				return err
			}
		}
		if err := events.Called(tx, t.host.Setup(), &t.Run, call); err != nil {
			return err
		}
		outcome := "ok"
		if !result.OK {
			outcome = string(result.Error.Code)
		}
		tx.Audit(t.Audit(storage.AuditCall, storage.Detail{Call: call.ID, Tool: cmp.Or(result.Via, call.Tool), Outcome: outcome, Destinations: destinations}))
		if !endedAs(call, tool.Unknown) {
			return nil
		}
		return t.tell(tx, t.lang.F("%s was interrupted, and may or may not have taken effect. I will not repeat it on my own: please check.", say.Code(cmp.Or(result.Via, call.Tool))))
	})
}

func conclude(tx *storage.Tx, call *storage.Call, result tool.Result) error {
	call.Finish(result)
	tx.SaveCall(call)
	return approve.Concluded(tx, call)
}

// postElsewhere puts a call's posts in the outbox. They keep the run's origin, for when someone there quotes them.
func (t *turn) postElsewhere(tx *storage.Tx, posts []tool.Post) error {
	for _, post := range posts {
		channel, err := tx.ChannelAt(chat.Address(post.Channel))
		if channel == nil {
			return cmp.Or(err, fmt.Errorf("post to %s: %w", post.Channel, storage.ErrNotFound))
		}
		tx.NoteShown(channel.ID, t.Origin)
		tx.Send(storage.Target{Address: channel.Address}, post.Text)
	}
	return nil
}
