// Package schedule is what people do with timers: set, list, pause, try and delete them.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"deputy/core/chat"
	"deputy/core/learn"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/timer"
	"deputy/storage"
)

// The limits on what people set. MaxText counts characters.
const (
	MaxPerPerson = 50
	MaxText      = 2000
)

const shownChars = 300

// Desk is the operations on timers that the bot's own tool, chat commands and the command line share.
type Desk struct {
	ops.Ops
	// Channel is the one whose timers the actor sees. Zero, for the operator, means all.
	Channel storage.ChannelID
}

// Check completes a timer that the actor wants to set, or refuses it with a *say.Error.
func (d Desk) Check(t *storage.Timer, now time.Time) error {
	t.ChannelID, t.Account, t.PersonID = d.Channel, d.Actor.Account, d.Actor.ID
	t.Language, t.NextAt = string(d.Lang), timer.Next(t.When, now)
	switch pace := timer.CheckPace(t.Kind, t.When); {
	case t.Text == "" || utf8.RuneCountInString(t.Text) > MaxText:
		return say.Errorf("A schedule's text has 1 to %d characters.", MaxText)
	case learn.HoldsSecret(d.Host.Setup(), t.Text):
		return say.Errorf("That looks like a password, key or token, and a schedule keeps none.")
	case pace != nil:
		return say.Errorf("That schedule %s.", say.Literal(pace.Error()))
	case t.NextAt == nil || t.NextAt.Sub(now) > timer.Longest:
		return say.Errorf("That time is past, or more than ten years away. It is now %s.", say.Literal(timer.Local(d.Lang, t.When, now)))
	}
	count, err := d.Tx.CountTimersOf(d.Actor.ID)
	if err == nil && count >= MaxPerPerson {
		return say.Errorf("One person can have %d schedules. Delete one first.", MaxPerPerson)
	}
	return err
}

// Set stores a timer that has passed Check, and returns the gateway's confirmation.
func (d Desk) Set(t *storage.Timer) (string, error) {
	if err := d.Tx.AddTimers(t); err != nil {
		return "", err
	}
	d.record(t, "set")
	next, often, text := say.Text(timer.Local(d.Lang, t.When, *t.NextAt)), say.Text(timer.Repetition(d.Lang, t.When)), say.Text(say.Clip(t.Text, shownChars))
	if t.Kind == storage.Reminder {
		return d.Lang.F("Reminder %d is set for %s, %s: %s", t.ID, next, often, text), nil
	}
	return d.Lang.F("Routine %d is set for %s, %s: %s", t.ID, next, often, text), nil
}

func (d Desk) record(t *storage.Timer, outcome string) {
	d.Tx.Audit(storage.Audit{Kind: storage.AuditSchedule, ChannelID: t.ChannelID, PersonID: d.Actor.ID,
		Detail: storage.Detail{Account: d.Actor.Account, Outcome: outcome, Outside: t.Outside, Note: fmt.Sprintf("%s %d, %s", t.Kind, t.ID, timer.Repetition("", t.When))}})
}

// View is a timer as it is listed.
type View struct {
	ID       int64              `json:"id"`
	Name     string             `json:"name,omitempty"`
	Kind     storage.TimerKind  `json:"kind"`
	Text     string             `json:"text"`
	Repeats  string             `json:"repeats"`
	Zone     string             `json:"zone"`
	Next     time.Time          `json:"next,omitzero"`
	Paused   storage.TimerPause `json:"paused,omitempty"`
	Failures int                `json:"failures,omitempty"`
	Channel  chat.Address       `json:"channel"`
	Account  chat.Account       `json:"account"`
	// Person set it, unless the config did.
	Person storage.PersonID `json:"-"`
	// State words Next or Paused for people.
	State string `json:"-"`
	// Origin is that of Text.
	Origin storage.Origin `json:"-"`
}

// List returns the timers, the soonest first.
func (d Desk) List() ([]View, error) {
	timers, err := d.Tx.Timers(d.Channel)
	if err != nil {
		return nil, err
	}
	return d.Views(timers)
}

// Views words some timers.
func (d Desk) Views(timers []*storage.Timer) ([]View, error) {
	views := make([]View, len(timers))
	for i, t := range timers {
		channel, err := d.Tx.Channel(t.ChannelID)
		if err != nil {
			return nil, err
		}
		views[i] = View{ID: t.ID, Name: t.Name, Kind: t.Kind, Text: t.Text, Repeats: timer.Repetition(d.Lang, t.When), Zone: t.Zone,
			Paused: t.Paused, Failures: t.Failures, Channel: channel.Address, Account: t.Account, Person: t.PersonID, State: d.state(t), Origin: t.Origin}
		if t.NextAt != nil && t.Paused == "" {
			views[i].Next = t.NextAt.In(timer.ZoneOf(t.When))
		}
	}
	return views, nil
}

func (d Desk) state(t *storage.Timer) string {
	switch {
	case t.Paused == storage.PausedFailing:
		return d.Lang.F("paused, as it kept failing")
	case t.Paused == storage.PausedBarred:
		return d.Lang.F("paused, as its person or bot may not act")
	case t.Paused != "":
		return d.Lang.F("paused")
	case t.NextAt == nil:
		return d.Lang.F("finished")
	}
	return d.Lang.F("next on %s", timer.Local(d.Lang, t.When, *t.NextAt))
}

// Find locks the timer with the number or name that was typed, if the actor set it or is an admin.
func (d Desk) Find(typed string) (*storage.Timer, error) {
	id, _ := strconv.ParseInt(strings.TrimPrefix(typed, "#"), 10, 64)
	t, err := d.Tx.LockTimer(id, typed)
	if err != nil || t == nil || d.Channel != 0 && t.ChannelID != d.Channel {
		return nil, cmp.Or(err, say.Errorf("There is no schedule %s here.", say.Literal(say.Clip(typed, 40))))
	}
	owner, err := d.Tx.Requester(t.Account, t.PersonID)
	if err == nil && !d.Actor.Admin && (owner == nil || owner.ID != d.Actor.ID) {
		return nil, say.Errorf("Only the person whose schedule that is, or an admin, can do that.")
	}
	return t, err
}

// Verb returns the operation that people call pause, resume, delete or try, or nil.
// It takes a timer's number or name, and answers in plain text.
func (d Desk) Verb(name string) func(typed string) (string, error) {
	change := map[string]func(*storage.Timer) (string, error){"pause": d.pause, "resume": d.resume, "delete": d.Delete, "try": d.try}[name]
	if change == nil {
		return nil
	}
	return func(typed string) (string, error) {
		t, err := d.Find(typed)
		if err != nil {
			return "", err
		}
		return change(t)
	}
}

func (d Desk) pause(t *storage.Timer) (string, error) {
	t.Paused = storage.PausedByHand
	d.Tx.SaveTimer(t)
	d.record(t, "paused")
	return d.Lang.F("Paused schedule %d.", t.ID), nil
}

// resume also ends a heartbeat's back-off. Of the times that passed during a pause, only a one-off's is made up for.
func (d Desk) resume(t *storage.Timer) (string, error) {
	if t.Repeats() && (t.Paused != "" || t.Silences > 0) {
		t.NextAt = timer.Next(t.When, time.Now())
	}
	t.Paused, t.Failures, t.Silences, t.Owed = "", 0, 0, false
	d.Tx.SaveTimer(t)
	d.record(t, "resumed")
	return d.Lang.F("Resumed schedule %d: %s.", t.ID, d.state(t)), nil
}

// Delete removes a timer that Find has returned, and cancels its unfinished run.
func (d Desk) Delete(t *storage.Timer) (string, error) {
	if t.Name != "" {
		return "", say.Errorf("The config declares %s. Pause it, or remove it there.", say.Literal(t.Name))
	}
	d.Tx.LockLane(d.Tx.ErrandLane(t.Line())) // Its first firing may have made the lane while Find waited.
	runs, err := d.Tx.OpenRunsOf(t.Line())
	for _, run := range runs {
		if err := d.Cancel(&run); err != nil {
			return "", err
		}
	}
	d.Tx.DeleteTimer(t)
	d.record(t, "deleted")
	d.Tx.NoteShown(t.ChannelID, t.Origin)
	return d.Lang.F("Deleted schedule %d: %s", t.ID, say.Clip(say.Line(t.Text), shownChars)), err
}

// try fires a timer now, paused or not, with its own person's authority. It still fires at its time.
func (d Desk) try(t *storage.Timer) (string, error) {
	now := time.Now()
	switch err := timer.Fire(d.Tx, t, now, now); {
	case errors.Is(err, timer.ErrBusy):
		return "", say.Errorf("Its last run has not ended yet.")
	case errors.Is(err, timer.ErrBarred):
		return "", say.Errorf("Its person or its bot may no longer act in its channel.")
	case err != nil:
		return "", err
	}
	if d.record(t, "tried"); t.Kind == storage.Heartbeat {
		return d.Lang.F("Fired schedule %d. A heartbeat stays silent if there is nothing to say.", t.ID), nil
	}
	return d.Lang.F("Fired schedule %d.", t.ID), nil
}
