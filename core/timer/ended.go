package timer

import (
	"time"

	"deputy/core/notify"
	"deputy/core/say"
	"deputy/storage"
)

// maxFailures in a row pause a timer.
const maxFailures = 3

// Ended delivers the last words of a timer's run, in the commit that ends it, and has the timer take note.
func Ended(tx *storage.Tx, run *storage.Run, brief *storage.Brief, state storage.RunState, words string) error {
	to, err := tx.ReplyTo(run)
	if err != nil {
		return err
	}
	t, err := tx.LockTimer(brief.Ref, "")
	if err != nil {
		return err
	}
	if t == nil { // It has fired for the last time.
		t = &storage.Timer{ID: brief.Ref}
	}
	lang, beat, now := say.Lang(run.Language), brief.Trigger == storage.ByHeartbeat, time.Now()
	switch t.Silences++; state {
	case storage.Failed:
		t.Failures++
		if words = lang.F("Schedule %s failed. %s", label(t), words); !beat || t.Failures >= maxFailures {
			tx.Send(to, words)
		}
	case storage.Done:
		if t.Failures = 0; words == "" {
			break
		}
		if t.Silences, t.ToldID = 0, run.ID; !beat {
			tx.Send(to, words)
		} else if err := notify.Tell(tx, report(t, run, words)); err != nil {
			return err
		}
	}
	switch {
	case t.Failures >= maxFailures && t.Paused == "":
		t.Paused = storage.PausedFailing
		err = announce(tx, t, func(lang say.Lang, resume string) string {
			return lang.F("I have paused schedule %s, because it failed %d times in a row. %s starts it again.", label(t), t.Failures, resume)
		})
	case beat && t.Repeats():
		t.NextAt = backedOff(t, now)
	case t.Owed:
		t.NextAt = &now
	}
	tx.SaveTimer(t)
	return err
}

// Cancelled stands in for Ended when any run is stopped from outside. If it was a timer's, and in the way
// of that timer's last time, the timer fires now, since nothing else would make it. One that has a next time waits for that.
func Cancelled(tx *storage.Tx, run *storage.Run) error {
	if !run.IsErrand() {
		return nil
	}
	order, err := tx.Message(run.MessageID)
	if err != nil || order.Brief() == nil || order.Brief().Trigger != storage.ByTimer {
		return err
	}
	t, err := tx.LockTimer(order.Brief().Ref, "")
	if t != nil && t.Owed && t.NextAt == nil {
		t.NextAt = new(time.Now())
		tx.SaveTimer(t)
	}
	return err
}
