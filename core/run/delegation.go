package run

import (
	"context"
	"slices"

	"deputy/core/delegate"
	"deputy/core/host"
	"deputy/core/model"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/storage"
)

// unadmitted is the last words of a run that has no authority left.
func (t *turn) unadmitted() string {
	if t.WithinID != 0 {
		return unadmittedAbove(t.lang)
	}
	return t.lang.F("I stopped, because you or this channel are no longer admitted.")
}

func unadmittedAbove(lang say.Lang) string {
	return lang.F("I stopped, because the person, the channel or a bot that this work came through no longer has the permission for it.")
}

func delegates(declared *tool.Tool) bool {
	_, ok := declared.Resource.(delegate.Resource)
	return ok
}

// handOver starts the delegate of a call that tx has found permitted.
func (t *turn) handOver(tx *storage.Tx, setup *host.Setup, call *storage.Call) error {
	refusal, err := delegate.Start(tx, setup, &t.Run, call)
	if refusal != nil {
		return conclude(tx, call, tool.Result{Error: refusal})
	}
	return err
}

// collect finishes a Delegated call if its delegate has ended.
func (t *turn) collect(ctx context.Context, call *storage.Call) error {
	var result *tool.Result
	err := t.commit(ctx, func(tx *storage.Tx) (err error) {
		if result, err = delegate.Collect(tx, &t.Run, call); result == nil || err != nil {
			return err
		}
		return t.loadRecord(tx)
	})
	if err != nil || result == nil {
		return err
	}
	return t.record(ctx, call, *result)
}

// kinCalls returns what went wrong in the other runs that work on the same request, so that
// handing work on neither repeats a change that is in doubt nor asks again for what was denied.
func (t *turn) kinCalls(ctx context.Context) ([]*storage.Call, error) {
	if !t.Delegated && !slices.ContainsFunc(t.Calls, func(c *storage.Call) bool { return c.DelegateID != 0 }) {
		return nil, nil
	}
	return storage.Get(ctx, t.host.Store, func(tx *storage.Tx) ([]*storage.Call, error) { return tx.KinCalls(&t.Run) })
}

// checkResult holds a delegate's answer to its schema. Unless the answer may stand,
// it has asked the model again, which it reports, or has ended the run.
func (t *turn) checkResult(ctx context.Context, words string) (again bool, err error) {
	if t.Trigger != storage.ByDelegation || words == "" {
		return false, nil
	}
	call, err := storage.Get(ctx, t.host.Store, func(tx *storage.Tx) (*storage.Call, error) { return tx.DelegatingCall(&t.Run) })
	if err != nil {
		return false, err
	}
	mismatch, asked := delegate.Mismatch(call, words), 0
	if mismatch == "" {
		return false, nil
	}
	for _, step := range t.Steps {
		if step.Message.Role == model.User {
			asked++
		}
	}
	if asked > delegate.Corrections {
		return false, t.fail(ctx, "Its answer did not fit the schema: "+mismatch+".")
	}
	t.add(model.Text(model.User, "That is not the result: "+mismatch+". Answer again, with only JSON that fits the schema."), "")
	return true, t.commit(ctx, func(tx *storage.Tx) error {
		tx.Proceed(&t.Run)
		return t.look(tx)
	})
}
