// Package route is the only way to a model. It chooses among fallbacks, keeps local-only requests
// local, waits for each model's limits, fits requests to its context and masks personal data.
package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"deputy/core/model"
)

var (
	// ErrNoModel means that no model has the name.
	ErrNoModel = errors.New("no such model")
	// ErrNoLocal means that a request is local-only and no model is local.
	ErrNoLocal = errors.New("no local model is configured")
)

// Router holds the configured models. It is safe for concurrent use. A nil or zero Router has none.
type Router struct {
	models map[string]*Model
	names  []string
	locals []*Model
}

// New takes the models over: their names must differ, and their fields must not change afterwards.
// A fallback that names no model is ignored.
func New(models []*Model) *Router {
	r := &Router{models: make(map[string]*Model, len(models))}
	for _, m := range models {
		m.prepare()
		r.models[m.Name] = m
	}
	r.names = slices.Sorted(maps.Keys(r.models))
	for _, name := range r.names {
		if m := r.models[name]; m.Local {
			r.locals = append(r.locals, m)
		}
	}
	return r
}

// Get returns the named model, or nil.
func (r *Router) Get(name string) *Model {
	if r == nil {
		return nil
	}
	return r.models[name]
}

// Names lists the models in alphabetical order.
func (r *Router) Names() []string {
	if r == nil {
		return nil
	}
	return slices.Clone(r.names)
}

// Complete asks the named model, then its fallbacks, until one answers. A model that was just
// unavailable goes last. With localOnly it asks only the local ones among those, or, if there are
// none, the other local models.
//
// build makes the request for m, of at most room bytes by [Size] if it can. It is called for each
// model tried and again with less room after an overflow. The router never changes what it returns.
// Its OnText starts again from nothing with each try, and the meter pays for each.
//
// The error is ErrNoModel, ErrNoLocal, the context's, the meter's, or the most hopeful *model.Error.
func (r *Router) Complete(ctx context.Context, meter Meter, name string, localOnly bool, build func(m *Model, room int) model.Request) (model.Response, error) {
	named := r.Get(name)
	if named == nil {
		return model.Response{}, fmt.Errorf("%w: %q", ErrNoModel, name)
	}
	candidates := r.candidates(make([]*Model, 0, 8), named, localOnly)
	if len(candidates) == 0 {
		return model.Response{}, ErrNoLocal
	}
	var best *model.Error
	for len(candidates) > 0 {
		next := max(0, slices.IndexFunc(candidates, (*Model).ready))
		response, err := candidates[next].fit(ctx, meter, build)
		failure := failureOf(err)
		if failure == nil {
			return response, err
		}
		if best == nil || moreHopeful(failure, best) {
			best = failure
		}
		candidates = slices.Delete(candidates, next, next+1)
	}
	return model.Response{}, best
}

// candidates fills the empty list. It is the one place that keeps a local-only request local.
func (r *Router) candidates(list []*Model, named *Model, localOnly bool) []*Model {
	add := func(m *Model) {
		if m != nil && (m.Local || !localOnly) && !slices.Contains(list, m) {
			list = append(list, m)
		}
	}
	add(named)
	for _, name := range named.Fallback {
		add(r.models[name])
	}
	if len(list) == 0 {
		return append(list, r.locals...)
	}
	return list
}

// moreHopeful prefers what the shortest wait may cure, then what a smaller request may.
func moreHopeful(a, b *model.Error) bool {
	if b.Failure == model.Unavailable {
		return a.Failure == model.Unavailable && a.RetryAfter < b.RetryAfter
	}
	return a.Failure == model.Unavailable || a.Failure == model.Overflow && b.Failure != model.Overflow
}

// failureOf returns nil for success and for the context's error.
func failureOf(err error) *model.Error {
	failure, _ := errors.AsType[*model.Error](err)
	return failure
}

func failedAs(err error, kind model.Failure) bool {
	failure := failureOf(err)
	return failure != nil && failure.Failure == kind
}
