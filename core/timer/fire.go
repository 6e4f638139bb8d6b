// Package timer keeps reminders, routines and heartbeats, and fires each once when it is due.
// A firing commits with the timer's next time, so neither a crash nor a second node can repeat or lose it.
package timer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"deputy/core/errand"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/say"
	"deputy/storage"
)

// A reminder that is later than this says when it was due.
const punctual = 2 * time.Minute

// The reasons why Fire did nothing.
var (
	ErrBarred = errors.New("the timer's person, channel or bot may no longer act")
	ErrBusy   = errors.New("the timer's last run is unfinished")
)

// Worker returns the storage.Worker of a workspace's clock lane.
func Worker(store *storage.Store) storage.Worker {
	return func(ctx context.Context, claim *storage.Claim) error {
		var stuck *storage.Timer
		err := store.Do(ctx, func(tx *storage.Tx) error {
			tx.Hold(claim)
			due, now, err := tx.DueTimers(claim)
			if err != nil {
				return err
			}
			for _, t := range due {
				if claim.Stuck() {
					slog.Error("paused a timer that cannot be fired", "timer", t.ID)
					t.Paused, stuck = storage.PausedFailing, t
					tx.SaveTimer(t)
				} else if err := advance(tx, t, now); err != nil {
					return err
				}
			}
			tx.ReleaseClock(claim)
			return nil
		})
		if err == nil && stuck != nil {
			announceStuck(ctx, store, stuck)
		}
		return err
	}
}

// announceStuck has a commit of its own, since what keeps the timer from firing may stop this too.
func announceStuck(ctx context.Context, store *storage.Store, t *storage.Timer) {
	err := store.Do(ctx, func(tx *storage.Tx) error {
		return announce(tx, t, func(lang say.Lang, resume string) string {
			return lang.F("I have paused schedule %s, because it keeps failing inside the gateway. %s starts it again.", label(t), resume)
		})
	})
	if err != nil {
		slog.Warn("could not say that a timer is paused", "timer", t.ID, "error", err)
	}
}

// advance fires a timer that is due, and moves it past now however many of its times were missed.
func advance(tx *storage.Tx, t *storage.Timer, now time.Time) error {
	switch err := Fire(tx, t, *t.NextAt, now); {
	case errors.Is(err, ErrBarred):
		slog.Warn("paused a timer", "timer", t.ID, "cause", err)
		t.Paused = storage.PausedBarred
		tx.SaveTimer(t)
		return announce(tx, t, func(lang say.Lang, resume string) string {
			return lang.F("I have paused schedule %s, because its person or its bot may no longer act here. %s starts it again.", label(t), resume)
		})
	case errors.Is(err, ErrBusy):
		t.Owed = true
	case err != nil:
		return err
	default:
		t.Owed = false
	}
	if t.NextAt = Next(t.When, now); t.NextAt == nil && t.Name == "" && !t.Owed {
		tx.DeleteTimer(t)
	} else {
		tx.SaveTimer(t)
	}
	return nil
}

// Fire does what a timer is for, under the admissions of this moment.
func Fire(tx *storage.Tx, t *storage.Timer, due, now time.Time) error {
	seat, err := tx.SeatIn(t.ChannelID)
	if err != nil {
		return err
	}
	person, err := tx.Requester(t.Account, t.PersonID)
	if err != nil || seat == nil || person == nil || !seat.Admits(person) {
		return cmp.Or(err, ErrBarred)
	}
	bot, err := identity.Of(tx, seat.Bot)
	if err != nil || bot.State != identity.Active && bot.State != identity.Paused {
		return cmp.Or(err, ErrBarred)
	}
	switch {
	case t.Kind == storage.Reminder:
		remind(tx, t, seat, person, due, now)
		return nil
	case t.Kind == storage.Heartbeat && bot.State == identity.Paused:
		return nil // Its run would say that it waits.
	}
	return start(tx, t, now)
}

func remind(tx *storage.Tx, t *storage.Timer, seat *storage.Seat, person *storage.Person, due, now time.Time) {
	lang, lines := languageOf(t, person, seat), strings.Split(t.Text, "\n")
	for i, line := range lines {
		lines[i] = say.Text(line)
	}
	text := strings.Join(lines, "\n")
	words := lang.F("Reminder: %s", text)
	if !t.Direct && t.Name == "" {
		words = lang.F("Reminder from %s: %s", say.Text(person.Name), text)
	}
	if now.Sub(due) > punctual {
		words += "\n\n" + lang.F("It was due on %s.", say.Text(Local(lang, t.When, due)))
	}
	tx.NoteShown(t.ChannelID, t.Origin)
	tx.Send(target(t, seat), words)
}

func start(tx *storage.Tx, t *storage.Timer, now time.Time) error {
	if open, err := tx.OpenRunsOf(t.Line()); err != nil || len(open) > 0 {
		return cmp.Or(err, ErrBusy)
	}
	e := errand.Errand{
		Key: fmt.Sprint(t.Line(), "/", now.UnixNano()), Line: t.Line(), Brief: storage.Brief{Trigger: storage.ByTimer, Ref: t.ID},
		Channel: t.ChannelID, Account: t.Account, Requester: t.PersonID, Direct: t.Direct, Thread: t.Thread, ReplyTo: t.ReplyTo, Language: t.Language,
		Title: "the schedule " + cmp.Or(t.Name, fmt.Sprint(t.ID)), Prompt: t.Text, Origin: t.Origin,
	}
	if t.Kind == storage.Heartbeat {
		if err := asHeartbeat(tx, t, &e, now); err != nil {
			return err
		}
	}
	run, err := errand.Start(tx, e)
	if run != nil {
		tx.WakeAfterwards(run.LaneID)
	}
	return err
}

func target(t *storage.Timer, seat *storage.Seat) storage.Target {
	return storage.Target{Address: seat.Channel.Address, Direct: t.Direct, Thread: t.Thread, ReplyTo: t.ReplyTo}
}

func languageOf(t *storage.Timer, person *storage.Person, seat *storage.Seat) say.Lang {
	return cmp.Or(host.Language(person, seat, ""), say.Lang(t.Language))
}

// label is what people call a timer by, in Markdown.
func label(t *storage.Timer) string {
	if t.Name != "" {
		return say.Code(t.Name)
	}
	return fmt.Sprint(t.ID)
}

// announce says in a timer's thread why it is paused, unless the channel is no longer served.
func announce(tx *storage.Tx, t *storage.Timer, word func(lang say.Lang, resume string) string) error {
	seat, err := tx.SeatIn(t.ChannelID)
	if seat == nil {
		return err
	}
	person, err := tx.Requester(t.Account, t.PersonID)
	platform, _ := t.Account.Split()
	tx.Send(target(t, seat), word(languageOf(t, person, seat), say.Code(platform.Command(fmt.Sprint("schedules resume ", t.ID)))))
	return err
}
