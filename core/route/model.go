package route

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"deputy/core/model"
)

// An unavailable model rests for as long as it asked, within these bounds.
const (
	minRest = 20 * time.Second
	maxRest = 5 * time.Minute
)

const unseenImage = "[An image was sent here, but you cannot see it.]"

// Model is a configured model. Ask it through [Router.Complete]: the embedded Complete knows none
// of these rules.
type Model struct {
	model.Model
	Name string
	// Local models may be given local-only requests.
	Local bool
	// Vision models are given images. Others are told that there was one.
	Vision bool
	// Mask hides e-mail addresses, phone numbers and card numbers, unless the model is Local.
	Mask bool
	// MaskKey is the secret that placeholders derive from. If it is empty, they change at a restart.
	MaskKey []byte
	// Window is the context's size in tokens, or 0 if unknown.
	Window int
	// Fallback names the models to try next. Their own fallbacks are not followed.
	Fallback []string
	// Concurrency and RequestsPerMinute limit this process; 0 is no limit. Requests are evenly spaced.
	Concurrency, RequestsPerMinute int

	slots *semaphore.Weighted
	pace  *rate.Limiter

	mu        sync.Mutex
	restUntil time.Time
	learned   int
	learnedAt time.Time
}

func (m *Model) prepare() {
	if m.Concurrency > 0 && m.slots == nil {
		m.slots = semaphore.NewWeighted(int64(m.Concurrency))
	}
	if m.RequestsPerMinute > 0 && m.pace == nil {
		m.pace = rate.NewLimiter(rate.Limit(m.RequestsPerMinute)/60, 1)
	}
	if m.Mask && len(m.MaskKey) == 0 {
		m.MaskKey = []byte(rand.Text())
	}
}

// show asks with the request's images if the model takes them, and otherwise without.
func (m *Model) show(ctx context.Context, request model.Request) (model.Response, error) {
	if !slices.ContainsFunc(request.Messages, hasImage) {
		return m.ask(ctx, request)
	}
	if m.Vision {
		if response, err := m.ask(ctx, request); !failedAs(err, model.Rejected) {
			return response, err
		}
	}
	request.Messages = mapMessages(request.Messages, func(part model.Part) model.Part {
		if part.Image != nil {
			return model.Part{Text: unseenImage}
		}
		return part
	})
	return m.ask(ctx, request)
}

// ask sends one request, when its turn comes.
func (m *Model) ask(ctx context.Context, request model.Request) (response model.Response, err error) {
	if m.slots != nil {
		if err := m.slots.Acquire(ctx, 1); err != nil {
			return response, err
		}
		defer m.slots.Release(1)
	}
	if err := m.awaitPace(ctx); err != nil {
		return response, err
	}
	if m.Mask && !m.Local {
		response, err = newMasker(m.MaskKey).complete(ctx, m.Model, request)
	} else {
		response, err = m.Complete(ctx, request)
	}
	m.note(err)
	return response, err
}

// awaitPace differs from Limiter.Wait in failing only with the context's own error.
func (m *Model) awaitPace(ctx context.Context) error {
	if m.pace != nil {
		turn := m.pace.Reserve()
		select {
		case <-time.After(turn.Delay()):
		case <-ctx.Done():
			turn.Cancel()
		}
	}
	return ctx.Err()
}

// note starts or ends the model's rest.
func (m *Model) note(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.restUntil = time.Time{}
	} else if failedAs(err, model.Unavailable) {
		m.restUntil = time.Now().Add(min(max(failureOf(err).RetryAfter, minRest), maxRest))
	}
}

func (m *Model) ready() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !time.Now().Before(m.restUntil)
}

func hasImage(message model.Message) bool {
	return slices.ContainsFunc(message.Parts, func(part model.Part) bool { return part.Image != nil })
}

// mapMessages returns a copy with every part changed.
func mapMessages(messages []model.Message, change func(model.Part) model.Part) []model.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		parts := slices.Clone(messages[i].Parts)
		for j := range parts {
			parts[j] = change(parts[j])
		}
		messages[i].Parts = parts
	}
	return messages
}
