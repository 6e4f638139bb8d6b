// Package ending is the one place where a run ends, whether it finishes, is halted or is cancelled.
package ending

import (
	"errors"

	"deputy/core/approve"
	"deputy/core/observe"
	"deputy/core/task"
	"deputy/core/timer"
	"deputy/core/tool"
	"deputy/storage"
)

// Run ends an unfinished run whose lane the caller has locked. Unless it is Done, what it still waits for ends with it.
// A task reports, and a delegate leaves the words for its delegator. Telling anyone else is up to the caller.
func Run(tx *storage.Tx, run *storage.Run, state storage.RunState, words string) error {
	return end(tx, run, state, words, nil)
}

// Cancel is Run for a run that is stopped from outside, perhaps by someone. It has no last words, and its timer takes note.
func Cancel(tx *storage.Tx, run *storage.Run, by *storage.Person) error {
	tx.Wake(run.LaneID)
	if err := end(tx, run, storage.Cancelled, "", by); err != nil {
		return err
	}
	return timer.Cancelled(tx, run)
}

func end(tx *storage.Tx, run *storage.Run, state storage.RunState, words string, by *storage.Person) error {
	if state != storage.Done {
		if err := abandon(tx, run, by); err != nil {
			return err
		}
	}
	tx.Finish(run, state)
	tx.AfterCommit(func() { observe.Ended(run, state) })
	if run.Trigger == storage.ByDelegation && state != storage.Cancelled {
		tx.AddLastWords(run, words)
	}
	return task.End(tx, run, state, words)
}

func abandon(tx *storage.Tx, run *storage.Run, by *storage.Person) error {
	calls, err := tx.Calls(run.ID)
	if err != nil {
		return err
	}
	for _, call := range calls {
		if call.State == storage.Delegated {
			if err := abandonDelegate(tx, run, call, by); err != nil {
				return err
			}
		}
	}
	return approve.Abandon(tx, run, calls, by)
}

// abandonDelegate ends a Delegated call, and cancels its delegate with all that is below that.
// The node at work on it hears of that within two seconds, and can commit nothing meanwhile.
func abandonDelegate(tx *storage.Tx, run *storage.Run, call *storage.Call, by *storage.Person) error {
	call.Finish(tool.Failure(tool.Withdrawn, "The request was stopped, and so was the delegate."))
	tx.SaveCall(call)
	if err := approve.Concluded(tx, call); err != nil {
		return err
	}
	child, err := tx.LockRun(call.DelegateID)
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if child.FinishedAt == nil {
		err = Cancel(tx, child, by)
	}
	if child.Borrowed { // A task's next attempt is shown the delegate's calls.
		tx.MarkBorrowed(run)
	}
	return err
}
