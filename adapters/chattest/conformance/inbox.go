package conformance

import (
	"context"
	"slices"
	"strings"
	"sync"

	"deputy/core/chat"
)

// inbox records what an adapter hands in. Set its hooks before listening.
type inbox struct {
	names    record[string]
	messages record[chat.Message]
	clicks   record[chat.Click]
	// commit runs before messages are recorded, and its error loses them.
	commit func() error
	note   func(chat.Click) string
}

func newInbox() *inbox {
	return &inbox{commit: func() error { return nil }, note: func(chat.Click) string { return "" }}
}

func (i *inbox) Connected(name string) { i.names.add(name) }

func (i *inbox) Receive(_ context.Context, messages ...chat.Message) error {
	if len(messages) == 0 {
		return nil
	}
	if err := i.commit(); err != nil {
		return err
	}
	i.messages.add(messages...)
	return nil
}

func (i *inbox) Click(_ context.Context, click chat.Click) (string, error) {
	i.clicks.add(click)
	return i.note(click), nil
}

// record is a list that can be waited on.
type record[T any] struct {
	mu    sync.Mutex
	items []T
	grown chan struct{}
}

func (r *record[T]) add(items ...T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, items...)
	if r.grown != nil {
		close(r.grown)
		r.grown = nil
	}
}

// find returns the items that match, and a channel that is closed when more are added.
func (r *record[T]) find(match func(T) bool) ([]T, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.grown == nil {
		r.grown = make(chan struct{})
	}
	return slices.DeleteFunc(slices.Clone(r.items), func(item T) bool { return !match(item) }), r.grown
}

// next returns the first item, past or future, that matches.
func next[T any](r *rig, what string, from *record[T], match func(T) bool) T {
	r.Helper()
	for {
		found, grown := from.find(match)
		if len(found) > 0 {
			return found[0]
		}
		select {
		case <-grown:
		case <-r.ctx.Done():
			all, _ := from.find(anything)
			r.Fatalf("gave up waiting for %s; got %+v", what, all)
		}
	}
}

func anything[T any](T) bool { return true }

func holding(text string) func(chat.Message) bool {
	return func(message chat.Message) bool { return strings.Contains(message.Text, text) }
}
