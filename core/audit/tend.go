package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"deputy/core/host"
	"deputy/storage"
)

const (
	sealEvery   = 2 * time.Second
	retainEvery = time.Hour
	pruneBatch  = 1000
)

// Tend seals the trail and applies retention until ctx ends, and then seals once more.
func Tend(ctx context.Context, h *host.Host) {
	var retaining sync.WaitGroup
	defer retaining.Wait()
	retaining.Go(func() {
		for ok := true; ok; ok = storage.Pause(ctx, retainEvery) {
			if err := Retain(ctx, h.Store, h.Setup().Retention, time.Now()); err != nil && ctx.Err() == nil {
				slog.Error("could not apply retention", "error", err)
			}
		}
	})
	var kept storage.Checkpoint
	var failing bool
	seal := func(ctx context.Context) {
		head, _, err := extend(ctx, h.Store)
		// Every node keeps the heads that it sees, whichever node sealed them.
		if err == nil && head.Seq > 0 && !bytes.Equal(head.Hash, kept.Hash) {
			if err = keep(h.Store, head); err == nil {
				kept = head
			}
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Error("could not seal the audit trail", "error", err)
		}
		failing = err != nil
	}
	for storage.Beat(ctx, sealEvery) {
		seal(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	seal(last)
}

// Retain removes what is older, as of now, than it may be kept, and the lanes of finished errands.
func Retain(ctx context.Context, store *storage.Store, r host.Retention, now time.Time) (err error) {
	if r.Runs > 0 {
		err = store.ExpireRuns(ctx, now.Add(-r.Runs))
	}
	if r.Messages > 0 {
		err = errors.Join(err, store.ExpireMessages(ctx, now.Add(-r.Messages)))
	}
	if r.Audit > 0 {
		err = errors.Join(err, prune(ctx, store, now.Add(-r.Audit)))
	}
	return errors.Join(err, store.DropIdleLanes(ctx))
}

// prune removes the start of the chain, and signs where it now begins. It removes nothing
// from a chain that is not intact, since that would destroy the evidence.
func prune(ctx context.Context, store *storage.Store, cutoff time.Time) error {
	due, err := storage.Get(ctx, store, func(tx *storage.Tx) (bool, error) { return tx.ChainStartsBefore(cutoff) })
	if err != nil || !due {
		return err
	}
	var cuts []storage.Checkpoint
	_, err = walk(ctx, store, nil, func(_ *verifier, l *storage.Link) {
		if due = due && l.At.Before(cutoff); !due {
			return
		}
		if len(cuts) == 0 || l.Seq%pruneBatch == 1 {
			cuts = append(cuts, storage.Checkpoint{})
		}
		cuts[len(cuts)-1] = storage.Checkpoint{Seq: l.Seq, Hash: l.Hash}
	})
	if err != nil {
		return fmt.Errorf("old audit rows are kept: %w", err)
	}
	n, err := notaryOf(ctx, store)
	for i := 0; i < len(cuts) && err == nil; i++ {
		cut := cuts[i]
		err = store.Do(ctx, func(tx *storage.Tx) error {
			chain, err := tx.LockChain()
			if err != nil || chain.Base.Seq >= cut.Seq {
				return err
			}
			if tx.PruneChain(n.checkpoint(pruned, cut.Seq, cut.Hash)); i == len(cuts)-1 {
				note := fmt.Sprintf("rows from before %s, up to position %d", cutoff.UTC().Format(time.RFC3339), cut.Seq)
				tx.Audit(storage.Audit{Kind: storage.AuditRetention, Detail: storage.Detail{Outcome: "pruned", Note: note}})
			}
			return nil
		})
	}
	return err
}
