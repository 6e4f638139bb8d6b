package ops

import (
	"cmp"
	"errors"
	"fmt"

	"deputy/core/say"
	"deputy/storage"
)

// steered locks a run that the actor may steer. task is the number of the task that it is an attempt at, or empty.
func (s Sight) steered(id storage.RunID) (run *storage.Run, task string, err error) {
	if run, err = s.Tx.Run(id); err != nil || !s.Follows(run) {
		return nil, "", cmp.Or(err, ErrUnseen)
	}
	if t, err := s.Tx.TaskOf(run); err != nil {
		return nil, "", err
	} else if t != nil && t.RunID == id {
		return run, fmt.Sprint(t.ID), nil
	}
	run, err = s.Tx.LockRun(id)
	return run, "", err
}

// CancelRun stops one run, with its cards and its delegates.
func (s Sight) CancelRun(id storage.RunID) error {
	run, task, err := s.steered(id)
	switch {
	case err != nil:
		return err
	case task != "":
		_, err = s.CancelTask(run.ChannelID, task)
		return err
	case run.FinishedAt != nil:
		return say.Errorf("That run has ended.")
	}
	s.Record(run, "cancelled")
	return s.Cancel(run)
}

// Retriable reports whether RetryRun is worth offering.
func Retriable(run *storage.Run) bool {
	return (run.State == storage.Failed || run.State == storage.Cancelled) && (run.Trigger == storage.ByMessage || run.Trigger == storage.ByTask)
}

// RetryRun takes up a task again, or answers anew a message whose run failed or was stopped, with its requester's current
// authority. It refuses a message whose run may have changed something, since that could then happen twice.
func (s Sight) RetryRun(id storage.RunID) error {
	run, task, err := s.steered(id)
	switch {
	case err != nil:
		return err
	case task != "":
		_, err = s.RetryTask(run.ChannelID, task)
		return err
	case !Retriable(run) || run.Trigger != storage.ByMessage:
		return say.Errorf("Only the last attempt at a message or a task can be retried, if it failed or was stopped.")
	}
	repeated, acted, err := s.Tx.Aftermath(run)
	if err != nil {
		return err
	}
	message, err := s.Tx.Message(run.MessageID)
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	switch {
	case repeated:
		return say.Errorf("A later run has taken up that message.")
	case acted:
		return say.Errorf("That run may have changed something, and a retry could do so twice. Ask again in the chat.")
	case err != nil || message.Kind != storage.Request:
		return say.Errorf("Its message has been deleted.")
	}
	seat, err := s.Tx.SeatIn(run.ChannelID)
	if err != nil {
		return err
	}
	requester, err := s.Tx.Requester(run.Account, run.RequesterID)
	if err != nil || seat == nil || requester == nil || seat.Bot.ID != run.BotID || !seat.Admits(requester) {
		return cmp.Or(err, say.Errorf("The person who asked, or the channel, is no longer admitted."))
	}
	again := storage.NewRun(seat, requester, storage.Target{Direct: run.Direct, Thread: run.Thread, ReplyTo: run.ReplyTo}, storage.ByMessage)
	again.MessageID, again.Language = run.MessageID, run.Language
	s.Record(run, "retried")
	return s.Tx.AddRun(again)
}
