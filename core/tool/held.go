package tool

import (
	"context"
	"encoding/json"
	"io"
	"sync"
)

// Held is a resource that holds processes or connections, and is closed only once its calls have ended.
type Held struct {
	Resource
	closer io.Closer

	mu      sync.Mutex
	closing bool
	calls   sync.WaitGroup
}

// Hold returns nil for a resource that is not an io.Closer.
func Hold(resource Resource) *Held {
	if closer, ok := resource.(io.Closer); ok {
		return &Held{Resource: resource, closer: closer}
	}
	return nil
}

// Call refuses a call that comes after Close.
func (h *Held) Call(ctx context.Context, call Call) (json.RawMessage, error) {
	h.mu.Lock()
	if h.closing {
		h.mu.Unlock()
		return nil, Unsentf(Unavailable, "The resource is being reloaded or stopped, so nothing was done. It is safe to repeat.")
	}
	h.calls.Add(1)
	h.mu.Unlock()
	defer h.calls.Done()
	return h.Resource.Call(ctx, call)
}

// Close waits for the calls in hand. It is called once.
func (h *Held) Close() error {
	h.mu.Lock()
	h.closing = true
	h.mu.Unlock()
	h.calls.Wait()
	return h.closer.Close()
}
