package budget

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"deputy/core/host"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

const (
	tendEvery = 2 * time.Second
	dropEvery = 24 * time.Hour
)

// Tend books what calls have taken, those of crashed nodes included, and sends warnings. It returns when ctx ends.
func Tend(ctx context.Context, h *host.Host) {
	var dropped time.Time
	for h.Store.Rest(ctx, tendEvery) {
		err := tend(ctx, h)
		if err == nil && time.Since(dropped) > dropEvery {
			dropped, err = time.Now(), h.Store.Do(ctx, func(tx *storage.Tx) error { tx.DropOldTallies(); return nil })
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("could not tend the budgets", "error", err)
		}
	}
}

func tend(ctx context.Context, h *host.Host) error {
	due, err := storage.Get(ctx, h.Store, (*storage.Tx).BudgetChores)
	if err == nil && due.Book {
		err = h.Store.Do(ctx, func(tx *storage.Tx) error { tx.Book(); return nil })
	}
	for err == nil && (due.Book || due.Warn) {
		var w *storage.Warning
		if w, err = storage.Get(ctx, h.Store, (*storage.Tx).NextWarning); w == nil || err != nil {
			break
		}
		err = warn(ctx, h, w)
	}
	if err == nil && due.Vacuum {
		err = h.Store.VacuumReservations(ctx, due.Calm)
	}
	return err
}

// warn tells the bot's holder, or else the admins. If the platform fails for all of them, it is tried again later.
func warn(ctx context.Context, h *host.Host, w *storage.Warning) error {
	setup := h.Setup()
	var lines []Line
	var people []storage.Person
	var holder storage.PersonID
	err := h.Store.Do(ctx, func(tx *storage.Tx) error {
		bot, err := tx.Bot(w.Bot)
		if err != nil {
			return err
		}
		if lines, err = linesOf(tx, setup.Timezone, w.Balance); err != nil {
			return err
		}
		holder = bot.HolderID
		people, err = tx.People()
		return err
	})
	if err != nil {
		return err
	}
	dms, err := ops.OpenDMs(ctx, setup, people, func(p storage.Person) bool { return p.ID == holder })
	if len(dms) == 0 {
		var second error
		dms, second = ops.OpenDMs(ctx, setup, people, func(p storage.Person) bool { return p.Admin })
		if err = errors.Join(err, second); len(dms) == 0 && err != nil {
			return err
		}
	}
	line := slices.MaxFunc(lines, func(a, b Line) int { return a.percent() - b.percent() })
	slog.Warn(line.warning(""))
	return h.Store.Do(ctx, func(tx *storage.Tx) error {
		for to, lang := range dms {
			tx.Send(to, line.warning(lang))
		}
		tx.Audit(storage.Audit{Kind: storage.AuditBudget, BotID: w.Bot, ChannelID: w.ChannelID, PersonID: w.PersonID,
			Detail: storage.Detail{Outcome: "warned", Note: line.In("")}})
		tx.Warned(w.Tally)
		return nil
	})
}

func (l Line) percent() int { return int(l.Spent * 100 / l.Limit) }

func (l Line) warning(lang say.Lang) string {
	return lang.F("Budget warning: %s is %s, of which %s (%d%%) is used. Requests that do not fit are refused until %s.",
		l.name(lang), l.figure(l.Limit), l.figure(l.Spent), l.percent(), l.resets())
}
