package route

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	// ID is what its provider calls it.
	ID string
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
	// MaxOutput is the most tokens in a turn, or 0 for a default that suits the window.
	MaxOutput int
	// Fallback names the models to try next. Their own fallbacks are not followed.
	Fallback []string
	// Concurrency and RequestsPerMinute limit this process; 0 is no limit. Requests are evenly spaced.
	Concurrency, RequestsPerMinute int

	slots, paced *turns
	pace         *rate.Limiter
	// lowered is the ceiling on output that the server's refusals have led to.
	lowered atomic.Int64

	mu        sync.Mutex
	restUntil time.Time
	learned   int
	learnedAt time.Time
	askedAt   time.Time
	failure   *model.Error
}

func (m *Model) prepare() {
	if m.Concurrency > 0 && m.slots == nil {
		m.slots = &turns{free: m.Concurrency}
	}
	if m.RequestsPerMinute > 0 && m.pace == nil {
		m.paced, m.pace = &turns{free: 1}, rate.NewLimiter(rate.Limit(m.RequestsPerMinute)/60, 1)
	}
	if m.Mask && len(m.MaskKey) == 0 {
		m.MaskKey = []byte(rand.Text())
	}
}

// show asks with the request's images if the model takes them, and otherwise without.
func (m *Model) show(ctx context.Context, meter Meter, request model.Request) (model.Response, error) {
	if !slices.ContainsFunc(request.Messages, HasImage) {
		return m.ask(ctx, meter, request)
	}
	if m.Vision {
		if response, err := m.ask(ctx, meter, request); !failedAs(err, model.Rejected) {
			return response, err
		}
	}
	return m.ask(ctx, meter, WithoutImages(request))
}

// WithoutImages returns a request as a model that takes no images gets it.
func WithoutImages(request model.Request) model.Request {
	request.Messages = mapMessages(request.Messages, func(part model.Part) model.Part {
		if part.Image != nil {
			return model.Part{Text: unseenImage}
		}
		return part
	})
	return request
}

// ask sends a request once it is paid for. Waiting for the budget takes up no turn.
func (m *Model) ask(ctx context.Context, meter Meter, request model.Request) (model.Response, error) {
	for need, lowered := m.need(request), false; ; {
		response, err := m.inTurn(ctx, meter, need, request)
		switch {
		case errors.Is(err, ErrCrowded):
			if err := meter.Await(ctx, need); err != nil {
				return response, err
			}
		case m.refusesCeiling(err, need.Output):
			need.Output, lowered = max(need.Output/2, leastCeiling), true
		default:
			// A very low ceiling comes of this request's size, and must not cramp all others.
			if err == nil && lowered {
				m.lowered.Store(max(need.Output, outputReserve/4))
			}
			return response, err
		}
	}
}

// inTurn reserves only when the request's turn has come, so that a long queue holds no budget.
func (m *Model) inTurn(ctx context.Context, meter Meter, need Need, request model.Request) (response model.Response, err error) {
	if err := m.slots.take(ctx, meter.Party()); err != nil {
		return response, err
	}
	defer m.slots.give()
	if err := m.awaitPace(ctx, meter.Party()); err != nil {
		return response, err
	}
	if request.MaxOutput, err = meter.Reserve(ctx, need); err != nil {
		return response, err
	}
	response, err = m.metered(ctx, meter, request)
	m.note(err)
	return response, err
}

// awaitPace differs from Limiter.Wait in taking turns, and in failing only with the context's own error.
func (m *Model) awaitPace(ctx context.Context, party Party) error {
	if m.pace != nil && m.paced.take(ctx, party) == nil {
		defer m.paced.give()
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
	if err == nil || failureOf(err) != nil && !failedAs(err, model.Overflow) {
		m.askedAt, m.failure = time.Now(), failureOf(err)
	}
	if err == nil {
		m.restUntil = time.Time{}
	} else if failedAs(err, model.Unavailable) {
		m.restUntil = time.Now().Add(min(max(failureOf(err).RetryAfter, minRest), maxRest))
	}
}

// Last says when this process last asked the model, or zero, and how that failed, if it did.
func (m *Model) Last() (time.Time, *model.Error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.askedAt, m.failure
}

func (m *Model) ready() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !time.Now().Before(m.restUntil)
}

// HasImage reports whether a message holds one.
func HasImage(message model.Message) bool {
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
