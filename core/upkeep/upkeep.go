// Package upkeep does memory's work that no write should wait for: it embeds entries and deletes the expired.
package upkeep

import (
	"context"
	"log/slog"
	"time"

	"deputy/core/host"
	"deputy/storage"
)

const (
	tendEvery   = 2 * time.Second
	longestWait = time.Minute
	sweepEvery  = time.Minute
)

// Tend returns when ctx ends. While the embedder fails, it tries less and less often.
func Tend(ctx context.Context, h *host.Host) {
	var swept time.Time
	b := backlog{host: h, unpaid: map[storage.Scope]time.Time{}}
	for wait := tendEvery; storage.Beat(ctx, wait); {
		var err error
		if time.Since(swept) > sweepEvery {
			swept, err = time.Now(), h.Store.Do(ctx, func(tx *storage.Tx) error { tx.DeleteExpiredMemories(); return nil })
		}
		more := false
		if embedder := h.Setup().Embedder; embedder != nil && err == nil {
			more, err = b.embed(ctx, embedder)
		}
		switch {
		case err != nil && ctx.Err() == nil:
			slog.Warn("could not embed or sweep memory", "error", err)
			wait = min(2*max(wait, tendEvery), longestWait)
		case more:
			wait = time.Millisecond
		default:
			wait = tendEvery
		}
	}
}
