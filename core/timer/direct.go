package timer

import (
	"context"
	"errors"
	"log/slog"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

// Tend finds out, for each config, which of its schedules are in their person's DM, so that no firing has to ask a platform.
func Tend(ctx context.Context, h *host.Host) {
	h.WithEachSetup(ctx, func(ctx context.Context) {
		for ok := true; ok; ok = storage.Pause(ctx, host.AskAgain) {
			err := markDirect(ctx, h)
			if err == nil || ctx.Err() != nil {
				return
			}
			slog.Warn("could not find out which schedules are in a DM", "error", err)
		}
	})
}

func markDirect(ctx context.Context, h *host.Host) error {
	places, failure := storage.Get(ctx, h.Store, (*storage.Tx).TimerPlaces)
	for _, place := range places {
		is, err := h.IsDM(ctx, place.Address, place.Account)
		if is {
			err = h.Store.Do(ctx, func(tx *storage.Tx) error {
				tx.MarkTimersDirect(place)
				return nil
			})
		}
		if err != nil && !errors.Is(err, chat.ErrUndeliverable) {
			failure = err
		}
	}
	return failure
}
