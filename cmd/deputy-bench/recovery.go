package main

import (
	"context"
	"fmt"
	"syscall"
	"time"
)

// restart runs from launching the program to the platform seeing it receive. Each gateway must then answer.
func restart(ctx context.Context, r *rig, size sizes) ([]figure, error) {
	talks, err := r.begin(ctx, 1, 1)
	if err != nil {
		return nil, err
	}
	if _, err := talks[0].exchange(ctx); err != nil {
		return nil, err
	}
	times, err := sample(size.restarts, func() (time.Duration, error) {
		if err := r.stop(ctx, syscall.SIGTERM); err != nil {
			return 0, err
		}
		began := time.Now()
		if err := r.start(ctx); err != nil {
			return 0, err
		}
		took := time.Since(began)
		_, err := talks[0].exchange(ctx)
		return took, err
	})
	if err != nil {
		return nil, err
	}
	return []figure{millis("p50", "Restart to receiving, database up, p50", times.percentile(50))}, nil
}

// crash holds the model's first answers back, so that every chat is in flight at the kill however slow the machine.
func crash(ctx context.Context, r *rig, size sizes) ([]figure, error) {
	held := make(chan struct{})
	r.model.held.Store(&held)
	talks, err := r.begin(ctx, size.inFlight, 1)
	if err != nil {
		return nil, err
	}
	for _, t := range talks {
		t.ask()
	}
	for i := range talks {
		if _, err := await(ctx, r, fmt.Sprintf("request %d of %d to reach the model", i+1, len(talks)), held); err != nil {
			return nil, err
		}
	}
	if err := r.stop(ctx, syscall.SIGKILL); err != nil {
		return nil, err
	}
	r.model.held.Store(nil)
	r.model.delay.Store(int64(size.crashModel))
	began := time.Now()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	for _, t := range talks {
		if _, err := t.hear(ctx); err != nil {
			return nil, err
		}
	}
	label := fmt.Sprintf("kill -9 with %d in flight, %s model: restart to last answer", len(talks), size.crashModel)
	return []figure{seconds("last_answer", label, time.Since(began))}, nil
}
