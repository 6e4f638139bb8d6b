package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A feat is one thing to do, which says how long it took.
type feat struct {
	name string
	do   func() (time.Duration, error)
}

// whole is a feat that takes as long as do does.
func whole(name string, do func() error) feat {
	return feat{name, func() (time.Duration, error) {
		began := time.Now()
		err := do()
		return time.Since(began), err
	}}
}

// A stage is feats that are done in turn, round after round, so that a slow moment costs each of them one timing and none of them all.
type stage struct {
	rounds int
	feats  []feat
}

// features does each feat on one rig after the other, starting from another in each round.
// A fifth more rounds go first and do not count: in them a gateway's connections plan their statements.
func features(ctx context.Context, size sizes, rigs ...*rig) (_ map[*rig][]figure, err error) {
	tours, medians := make([]*tour, len(rigs)), map[*rig][]figure{}
	for i, r := range rigs {
		if tours[i], err = newTour(ctx, r, size); err != nil {
			return nil, err
		}
	}
	type key struct {
		rig  *rig
		name string
	}
	for s, stage := range tours[0].stages {
		times := map[key]timings{}
		for round := -stage.rounds / 5; round < stage.rounds; round++ {
			slices.Reverse(tours)
			for i, f := range stage.feats {
				for _, t := range tours {
					took, err := t.stages[s].feats[i].do()
					if err != nil {
						return nil, fmt.Errorf("%s: %w", f.name, err)
					}
					if k := (key{t.rig, f.name}); round >= 0 {
						times[k] = append(times[k], took)
					}
				}
			}
		}
		for _, f := range stage.feats {
			for _, r := range rigs {
				slices.Sort(times[key{r, f.name}])
				medians[r] = append(medians[r], millis(f.name, f.name, times[key{r, f.name}].percentile(50)))
			}
		}
	}
	return medians, nil
}
