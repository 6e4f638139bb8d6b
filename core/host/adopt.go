package host

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"deputy/core/tool"
)

// Replace puts a new setup in force, with the tools that were adopted. Calls under way finish on the old one.
func (h *Host) Replace(setup *Setup) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if setup == h.configured {
		return
	}
	h.configured = setup
	h.publish()
	close(h.replaced)
	h.replaced = make(chan struct{})
}

// Adopt puts in force the accepted tools of the remote resources, by the resource's name.
func (h *Host) Adopt(accepted map[string][]tool.Declaration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.adopted = accepted
	h.publish()
}

func (h *Host) publish() {
	setup := h.configured
	for _, name := range slices.Sorted(maps.Keys(h.adopted)) {
		if remote := setup.Tools.Remotes()[name]; remote != nil {
			next := *setup
			specs, unusable := remote.Adopt(h.adopted[name])
			var refused error
			next.Tools, refused = setup.Tools.With(name, setup.Tools.Resources()[name], specs)
			if err := errors.Join(unusable, refused); err != nil {
				slog.Warn("some tools are left out", "resource", name, "error", err)
			}
			setup = &next
		}
	}
	h.setup.Store(setup)
}

// WithEachSetup calls work now and after each reload, with a context that the next reload
// ends. The calls never overlap, and the last has returned when this does, once ctx has ended.
func (h *Host) WithEachSetup(ctx context.Context, work func(context.Context)) {
	for ctx.Err() == nil {
		h.mu.Lock()
		replaced := h.replaced
		h.mu.Unlock()
		current, stop := context.WithCancel(ctx)
		var working sync.WaitGroup
		working.Go(func() { work(current) })
		select {
		case <-replaced:
		case <-ctx.Done():
		}
		stop()
		working.Wait()
	}
}
