package timer

import (
	"context"
	"errors"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/storage"
)

// Tend finds out, for each config, which of its schedules are in their person's DM, so that no firing has to ask a platform.
func Tend(ctx context.Context, h *host.Host) {
	h.WithEachSetup(ctx, func(ctx context.Context) {
		for markDirect(ctx, h) != nil {
			select {
			case <-time.After(host.AskAgain):
			case <-ctx.Done():
				return
			}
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
