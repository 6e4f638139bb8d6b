package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"deputy/cmd/internal/harness"
)

// bench is one run of the benchmark.
type bench struct {
	options
	size     sizes
	dir      string
	progress io.Writer
	report   *report
}

// measure runs the chosen scenarios. One that fails is marked so in the report, and the others still run.
func measure(ctx context.Context, o options, size sizes, progress io.Writer) (_ *report, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	b := &bench{options: o, size: size, progress: progress}
	if b.dir, err = os.MkdirTemp("", "deputy-bench-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.binary, err = harness.Program(ctx, o.binary, b.dir); err != nil {
		return nil, err
	}
	if b.report, err = newReport(o.platform, b.dir); err != nil {
		return nil, err
	}
	if o.command != "" {
		err = b.againstOther(ctx)
	} else {
		err = b.againstFull(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, b.report.failure())
	}
	return b.report, nil
}

func (b *bench) againstOther(ctx context.Context) error {
	b.report.Against = "other"
	for _, s := range b.chosen(anyGateway) {
		other := newRig(b.options, filepath.Join(b.dir, s.name+"-other"))
		_, err := b.compare(ctx, s, other)
		if err := errors.Join(err, other.close()); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) againstFull(ctx context.Context) (err error) {
	var full *rig
	if b.stored && len(b.chosen(storedDeputy)) > 0 {
		b.report.Against = "stored"
		r := newRig(b.options, filepath.Join(b.dir, "stored"))
		defer func() { err = errors.Join(err, r.close()) }()
		if b.play(ctx, r, "history/stored", history) {
			full = r
		}
	}
	for _, s := range b.chosen(emptyDeputy) {
		second := full
		if s.reach == emptyDeputy {
			second = nil
		}
		if ok, err := b.compare(ctx, s, second); err != nil {
			return err
		} else if !ok {
			full = nil // What it left undone would fail the others.
		}
	}
	return nil
}

// compare plays a scenario on a new Deputy and on the second rig, if there is one, and reports whether that one passed.
// A machine's speed drifts by the minute, so the second follows at once, or runs alongside where the scenario allows.
func (b *bench) compare(ctx context.Context, s scenario, second *rig) (ok bool, err error) {
	first := newRig(options{binary: b.binary, platform: b.platform, patience: b.patience}, filepath.Join(b.dir, s.name))
	defer func() { err = errors.Join(first.close(), context.Cause(ctx)) }()
	switch name := s.name + "/" + b.report.Against; {
	case second == nil:
		b.play(ctx, first, s.name, s.alone)
		return true, nil
	case s.inTurn == nil:
		b.play(ctx, first, s.name, s.run)
		return b.play(ctx, second, name, s.run), nil
	default:
		b.play(ctx, first, s.name, func(ctx context.Context, _ *rig, size sizes) (_ []figure, err error) {
			var both map[*rig][]figure
			ok = b.play(ctx, second, name, func(ctx context.Context, _ *rig, _ sizes) ([]figure, error) {
				both, err = s.inTurn(ctx, size, first, second)
				return both[second], err
			})
			return both[first], err
		})
		return ok, nil
	}
}

// play adds a result to the report, and says whether it has figures and not an error.
func (b *bench) play(ctx context.Context, r *rig, name string, run script) bool {
	began, before := time.Now(), r.checked
	figures, err := r.play(ctx, run, b.size)
	fmt.Fprintf(b.progress, "Ran %s in %.0f s\n", name, time.Since(began).Seconds())
	got := result{Name: name, Checked: r.checked - before, Figures: figures}
	if err != nil {
		got = result{Name: name, Error: err.Error()}
	}
	if r.version != "" {
		b.report.Postgres = r.version
	}
	b.report.Results = append(b.report.Results, got)
	return err == nil
}

func (o options) chosen(least reach) []scenario {
	return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return s.reach < least || len(o.only) > 0 && !slices.Contains(o.only, s.name)
	})
}
