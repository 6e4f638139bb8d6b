package storage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

// start gives the claim a worker, unless it has one.
func (l *life) start(claim Claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := Claim{Lane: claim.Lane, fence: claim.fence}
	if claim.Lane.kind() == ListenLane || l.working[held] || l.ctx.Err() != nil {
		return
	}
	ctx, worker := l.ctx, Worker(l.node.giveBack)
	if service := l.node.service(claim.workspace); service != nil {
		ctx, worker = l.contextOf(service), service.workers[claim.Lane.kind()]
	}
	if worker == nil {
		return
	}
	if claim.swept {
		l.sweptAt = time.Now()
	} else if claim.ahead != nil && !claim.ahead.asked.After(l.sweptAt) {
		claim.ahead = nil // The sweep may have seen this very claim first, and its worker have done that piece.
	}
	if len(l.working) == 0 {
		l.idle = make(chan struct{})
	}
	l.working[held] = true
	go func() {
		work(ctx, worker, claim)
		l.mu.Lock()
		defer l.mu.Unlock()
		if delete(l.working, held); len(l.working) == 0 {
			close(l.idle)
		}
	}()
}

// work leaves a claim held if ctx ends. While the life lasts, its next sweep starts the claim again.
func work(ctx context.Context, worker Worker, claim Claim) {
	for !claim.released {
		err := Recovered(func() error { return worker(ctx, &claim) })
		if errors.Is(err, ErrFenced) || ctx.Err() != nil {
			return
		}
		if err == nil {
			claim.failures, claim.pauses = 0, 0
			continue
		}
		slog.Warn("work failed and will be tried again", "lane", claim.Lane, "error", err)
		Pause(ctx, backoff(claim.pauses))
		if claim.pauses++; !unavailable(err) {
			claim.failures++
		}
	}
}

func backoff(pauses int) time.Duration { return 100 * time.Millisecond << min(pauses, 6) }

// Record is Do for noting what has already happened outside, so work must be harmless to commit twice. It tries
// once even if ctx has ended, a few times more after a failure, and for as long as the database is away.
func (s *Store) Record(ctx context.Context, work func(tx *Tx) error) error {
	for pauses := 0; ; pauses++ {
		err := s.Do(context.WithoutCancel(ctx), work)
		if err == nil || errors.Is(err, ErrFenced) || pauses >= 3 && !unavailable(err) || !Pause(ctx, backoff(pauses)) {
			return err
		}
	}
}

func (l *life) busy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.working) > 0
}

// wait returns when no worker is left or ctx ends.
func (l *life) wait(ctx context.Context) {
	l.mu.Lock()
	idle := l.idle
	l.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

// Recovered turns a panic in work into an error, so that one bad input cannot end the process at every start.
func Recovered(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// Alone runs work on one node at a time. It waits for the lane, and calls work again whenever
// the lane was lost and has been regained. It returns when ctx ends or work returns by itself.
// It calls standBy the first time that another node has the lane.
func (n *Node) Alone(ctx context.Context, lane LaneID, standBy func(), work func(ctx context.Context)) {
	n.alone(ctx, lane, standBy, func(ctx context.Context, _ *Claim) { work(ctx) })
}

func (n *Node) alone(ctx context.Context, lane LaneID, standBy func(), work func(context.Context, *Claim)) {
	standBy = sync.OnceFunc(standBy)
	for ok := true; ok; ok = Beat(ctx, heartbeat/2) {
		l, claim, claimed := n.current(), Claim{Lane: lane}, false
		if l == nil {
			continue
		}
		err := n.store.Do(ctx, func(tx *Tx) error {
			tx.exec(`INSERT INTO lanes AS l (id, workspace_id, node_id, fence)
				SELECT $1::text, 0, $2, 1 WHERE NOT EXISTS (SELECT FROM lanes WHERE id = $1 AND node_id <> $2)
				ON CONFLICT (id) DO UPDATE SET node_id = $2, fence = l.fence + 1 WHERE coalesce(l.node_id, $2) = $2
				RETURNING fence`, lane, l.id).QueryRow(optional(&claimed, &claim.fence))
			return nil
		})
		if err != nil {
			continue
		}
		if !claimed {
			standBy()
			continue
		}
		held, release := context.WithCancel(l.lease.Cover(ctx))
		unhook := context.AfterFunc(l.ctx, release)
		work(held, &claim)
		unhook()
		release()
		if l.ctx.Err() == nil {
			// If this fails, the lane is freed when the node ends.
			_ = n.store.Do(l.ctx, func(tx *Tx) error {
				tx.Hold(&claim)
				tx.Release(&claim)
				return nil
			})
			return
		}
	}
}
