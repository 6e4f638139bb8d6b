package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"deputy/core/budget"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/model"
	"deputy/core/say"
	"deputy/core/send"
	"deputy/core/tool"
	"deputy/core/toolbox"
	"deputy/memory"
	"deputy/storage"
)

// turn is a run at work, from when it is loaded until it ends or waits.
type turn struct {
	*storage.Work
	host     *host.Host
	claim    *storage.Claim
	lang     say.Lang
	to       storage.Target
	progress *send.Progress
	meter    *budget.Meter
	shelf    *toolbox.Shelf
	// habits names the tools that the channel uses most.
	habits       []string
	habitsLoaded bool
	// denied and kin are as of the start of the step in hand.
	denied gate.Denials
	kin    []*storage.Call
	// saved counts the steps that are committed.
	saved int
	// sent holds the requests that are not yet committed.
	sent []storage.Sending
	// authority and tools are as of the last look. The gate looks for itself.
	authority *gate.Authority
	tools     []*tool.Tool
	pictures  map[int64][]byte
	// fresh says that the conversation has no past, and overgrown that its past should be summarised.
	fresh, overgrown bool
	// heardUntil is the last message that an earlier run has seen.
	heardUntil int64
	// meaning is the vector of what the run searches memory for next.
	meaning memory.Meaning
	// approval is the card on which the own call in hand was approved, if it was.
	approval *storage.Card
	// task is as of the last look, if the run is an attempt at one.
	// earlier is what was done for it before that attempt, and handed what the attempt's delegates did.
	task            *storage.Task
	earlier, handed []*storage.Call
	// doubt is what a check found against the step that the call in hand reports.
	doubt string
}

// errOver is how any stage ends the turn in good order: the run has ended, waits, or is to be loaded again.
var errOver = errors.New("the turn is over")

// over ends the turn after a commit, with that commit's error if it failed.
func over(err error) error { return cmp.Or(err, errOver) }

// rested is the error of a whole turn, for which being over is none.
func rested(err error) error {
	if errors.Is(err, errOver) {
		return nil
	}
	return err
}

// advance takes the run as far as it can go.
func (t *turn) advance(ctx context.Context) error {
	err := t.begin(ctx)
	for err == nil {
		err = t.step(ctx)
	}
	return rested(err)
}

// step carries out the calls that the model last asked for, and then asks it what comes next.
func (t *turn) step(ctx context.Context) error {
	if err := t.carryOut(ctx, t.lastCalls()); err != nil {
		return err
	}
	if t.authority == nil {
		return t.fail(ctx, t.unadmitted())
	}
	if err := t.oversee(ctx); err != nil {
		return err
	}
	if limit := t.maxSteps(); t.modelSteps() >= limit {
		return t.fail(ctx, t.lang.F("I stopped after %d steps without finishing. Tell me to go on, or ask for less at once.", limit))
	}
	reply, err := t.ask(ctx)
	if err != nil {
		return t.modelFailed(ctx, err)
	}
	t.add(reply.Message, "")
	if slices.ContainsFunc(reply.Message.Parts, func(p model.Part) bool { return p.Call != nil }) {
		return t.propose(ctx, reply.Message)
	}
	return t.answer(ctx, reply)
}

// carryOut settles some calls, and adds their results to the transcript.
func (t *turn) carryOut(ctx context.Context, calls []*storage.Call) error {
	if len(calls) == 0 {
		return nil
	}
	if err := t.settleInOrder(ctx, calls); err != nil {
		return err
	}
	for _, call := range calls {
		t.Inherit(call.Origin)
	}
	if withdrawn(calls) && t.Trigger != storage.ByTask {
		return t.finish(ctx, storage.Cancelled, "")
	}
	if t.Trigger == storage.ByCommand {
		return t.finish(ctx, storage.Done, t.report(calls[0]))
	}
	var notes []storage.StepNote
	err := t.host.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		tx.CheckRun(&t.Run) // It may have been stopped during a call.
		if err = t.look(tx); err == nil && t.authority != nil && len(t.Steps) == 0 {
			notes, err = t.notes(tx) // A run that asks again has had no briefing.
		}
		return err
	})
	if err != nil {
		return err
	}
	t.addResults(calls, notes)
	if call := t.rut(calls); call != nil {
		return t.fail(ctx, t.lang.F("I stopped, because the same call of %s failed %d times.", say.Code(say.Clip(wireName(call.Tool), 64)), maxFailures))
	}
	return nil
}

// answer ends the run with a reply that makes no call, unless that has to be checked or corrected first.
func (t *turn) answer(ctx context.Context, reply model.Response) error {
	text := textOf(reply.Message)
	if again, err := t.checkResult(ctx, text); again || err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		t.Steps = t.Steps[:len(t.Steps)-1]
		return t.fail(ctx, t.lang.F("The model gave an empty answer. Please try again."))
	}
	if t.Trigger == storage.ByTask {
		// The claim stays, so the run is loaded again, and then its answer is checked.
		return over(t.commit(ctx, func(tx *storage.Tx) error {
			tx.Proceed(&t.Run)
			return nil
		}))
	}
	if reply.Truncated {
		text += "\n\n" + t.lang.F("(The answer was cut off at the model's output limit.)")
	}
	return t.finish(ctx, storage.Done, text)
}

// look reads the run's task, authority and tools anew, and its notes by the end of tx, since some may have been forgotten.
func (t *turn) look(tx *storage.Tx) (err error) {
	tx.QueueNotes(t.Steps)
	if t.task, err = tx.TaskOf(&t.Run); err != nil {
		return err
	}
	t.tools = nil
	if t.authority, err = gate.AuthorityOf(tx, t.host.Setup(), &t.Run); t.authority != nil {
		t.tools = callable(t.host.Setup().Tools, t.authority.Chain)
		t.Inherit(storage.Origin{LocalOnly: t.authority.Seat.LocalOnly})
	}
	return err
}

func (t *turn) add(message model.Message, briefing string, notes ...storage.StepNote) {
	t.Steps = append(t.Steps, storage.Step{Briefing: briefing, Notes: notes, Message: message, Labels: t.Labels()})
}

func (t *turn) modelSteps() (count int) {
	for _, step := range t.Steps {
		if step.Message.Role == model.Assistant {
			count++
		}
	}
	return count
}

// commit writes in the run's name, with its new steps, unless the claim is lost or the run was stopped.
func (t *turn) commit(ctx context.Context, write func(tx *storage.Tx) error) error {
	return t.commitAfter(ctx, func(*storage.Tx, *storage.Run) {}, write)
}

// commitAfter is commit with locks that come before that of the run's lane.
func (t *turn) commitAfter(ctx context.Context, lock func(*storage.Tx, *storage.Run), write func(tx *storage.Tx) error) error {
	err := t.host.Store.Do(ctx, func(tx *storage.Tx) error {
		lock(tx, &t.Run)
		tx.Hold(t.claim)
		tx.CheckRun(&t.Run)
		t.meter.Settle(tx)
		tx.AddSteps(t.ID, t.saved, t.Steps[t.saved:])
		err := write(tx)
		tx.AddRequests(&t.Run, t.sent)
		return err
	})
	// Calls that run side by side commit with nothing unsaved, and so write nothing here.
	if err == nil && (t.saved < len(t.Steps) || len(t.sent) > 0) {
		t.saved, t.sent = max(t.saved, len(t.Steps)), nil
	}
	return err
}

func (t *turn) tell(tx *storage.Tx, words string) error {
	to, err := tx.ReplyTo(&t.Run)
	if err == nil && words != "" {
		tx.Send(to, words)
	}
	return err
}
