// Package host holds what the stages of one gateway process share: the store, and the part of
// the config that is not in the database because it holds secrets or connections.
package host

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"deputy/core/chat"
	"deputy/core/model"
	"deputy/core/tool"
	"deputy/storage"
)

// Connection is a bot account on a platform.
type Connection struct {
	chat.Adapter
	// Pacing keeps sends within the adapter's Pace.
	Pacing bool
}

// Setup never changes: a reload replaces it whole.
type Setup struct {
	Connections map[chat.Connection]Connection
	Models      map[string]model.Model
	Tools       *tool.Catalog
	// Timeouts bounds the calls of each resource.
	Timeouts map[string]time.Duration
	Timezone *time.Location
}

// Reach returns a connection on a platform, the preferred one if that is on it.
func (s *Setup) Reach(platform chat.Platform, preferred chat.Connection) (chat.Connection, bool) {
	for _, name := range append([]chat.Connection{preferred}, slices.Sorted(maps.Keys(s.Connections))...) {
		if c, ok := s.Connections[name]; ok && c.Platform() == platform {
			return name, true
		}
	}
	return "", false
}

// Zone returns the time zone to use with a person, who may be nil.
func (s *Setup) Zone(p *storage.Person) *time.Location {
	if p != nil && p.Timezone != "" {
		if zone, err := time.LoadLocation(p.Timezone); err == nil {
			return zone
		}
	}
	return s.Timezone
}

// Host is safe for concurrent use.
type Host struct {
	Store   *storage.Store
	setup   atomic.Pointer[Setup]
	working sync.Map // storage.RunID to context.CancelFunc
}

// New returns a host with its first setup.
func New(store *storage.Store, setup *Setup) *Host {
	h := &Host{Store: store}
	h.Replace(setup)
	return h
}

// Setup returns the current setup.
func (h *Host) Setup() *Setup { return h.setup.Load() }

// Replace puts a new setup in force. Calls under way finish on the old one.
func (h *Host) Replace(setup *Setup) { h.setup.Store(setup) }

// Interruptible returns a context that Interrupt ends. The caller calls done when it has finished with it.
func (h *Host) Interruptible(ctx context.Context, run storage.RunID) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	h.working.Store(run, &cancel)
	return ctx, func() {
		h.working.CompareAndDelete(run, &cancel)
		cancel()
	}
}

// Interrupt cuts short what a run that has been stopped is waiting for in this process.
func (h *Host) Interrupt(run storage.RunID) {
	if cancel, ok := h.working.Load(run); ok {
		(*cancel.(*context.CancelFunc))()
	}
}
