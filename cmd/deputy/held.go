package main

import (
	"log/slog"
	"slices"
	"time"

	"deputy/core/tool"
)

// closeLimit is how long a stop waits for resources, after drainLimit.
const closeLimit = 4 * time.Second

// hold notes the resources that need closing, and keeps those of previous whose settings are unchanged.
func (w *wiring) hold(previous *wiring) (err error) {
	w.held = map[string]*tool.Held{}
	for name, resource := range w.config.Catalog.Resources() {
		held := previous.held[name]
		if held == nil || previous.config.Settings[name] != w.config.Settings[name] {
			held = tool.Hold(resource)
		}
		if held == nil {
			continue
		}
		w.held[name] = held
		if w.setup.Tools, err = w.setup.Tools.With(name, held, held.Tools()); err != nil {
			return err
		}
	}
	return nil
}

// retire starts to close the resources in use that next does not keep.
func (s *server) retire(next wirings) {
	for _, w := range s.wirings {
		for name, held := range w.held {
			if slices.ContainsFunc(next, func(n *wiring) bool { return n.held[name] == held }) {
				continue
			}
			s.closing.Go(func() {
				if err := held.Close(); err != nil {
					slog.Warn("could not close a resource", "resource", name, "error", err)
				}
			})
		}
	}
}

// closeResources closes them all, and waits for them and for those that reloads have retired.
func (s *server) closeResources() {
	s.retire(nil)
	closed := make(chan struct{})
	go func() {
		s.closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeLimit):
		slog.Warn("stopping without waiting for all resources to close")
	}
}
