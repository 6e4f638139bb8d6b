package run

import (
	"errors"
	"maps"
	"slices"
	"time"

	"deputy/core/budget"
	"deputy/core/model"
	"deputy/core/route"
	"deputy/storage"
)

// A request is recorded as a storage.Layout, and not as a copy. Replay makes its messages again
// with the functions that made them first, so what has been deleted since cannot come back.

// builder makes a request of at most room bytes, if it can. The layout is nil for a check.
type builder func(room int) (model.Request, *storage.Layout)

// recorder is a run's meter, and notes each request that it pays for. They are stored with the run's next commit.
type recorder struct {
	*budget.Meter
	turn   *turn
	build  builder
	layout *storage.Layout
}

func (r *recorder) request(_ *route.Model, room int) (request model.Request) {
	request, r.layout = r.build(room)
	return request
}

// Sent makes a recorder a route.Witness.
func (r *recorder) Sent(m *route.Model, request model.Request, at time.Time, used model.Usage, err error) {
	s := storage.Sending{
		ModelRequest: storage.ModelRequest{At: at, Step: len(r.turn.Steps), Check: r.layout == nil, Model: m.Name, ModelID: m.ID, InputTokens: used.Input, OutputTokens: used.Output},
		Preamble:     &storage.Preamble{System: request.System, Tools: request.Tools},
	}
	if failure, ok := errors.AsType[*model.Error](err); ok {
		s.Failure = failure.Failure
	} else if err != nil {
		s.Failure = model.Unavailable
	}
	if r.layout != nil {
		s.Layout = *r.layout
		if pictures := r.turn.pictures; len(pictures) > 0 {
			s.Layout.Pictures, s.Layout.Blind = slices.Sorted(maps.Keys(pictures)), !slices.ContainsFunc(request.Messages, route.HasImage)
		}
	}
	s.Layout.Masked = m.Masks()
	r.turn.sent = append(r.turn.sent, s)
}

// weigh is the size of messages without what is opaque, which storing may respell.
func weigh(messages []model.Message) int {
	size := route.SizeOf(messages...)
	for _, message := range messages {
		size -= len(message.Opaque)
	}
	return size
}

// Replay makes the parts of a recorded request again, as the model got them. Images come without their data.
type Replay struct {
	*storage.Sending
	// Models holds the key that placeholders for personal data derive from.
	Models *route.Router
}

// System returns the system prompt. The preamble must still be there.
func (r Replay) System() string { return r.routed(model.Request{System: r.Preamble.System}).System }

// Summary returns the messages that a summary became.
func (r Replay) Summary(text string) []model.Message {
	return r.routed(model.Request{Messages: summed(text, r.Layout.SummaryLimit)}).Messages
}

// Exchange returns the messages that an earlier run became, and whether they come to the size that was sent.
func (r Replay) Exchange(told storage.Retelling, past *storage.PastRun) (messages []model.Message, exact bool) {
	messages = retell(storage.Exchange{State: past.State, Borrowed: past.Borrowed, Messages: past.Messages}, told, r.pictures())
	return r.routed(model.Request{Messages: messages}).Messages, weigh(messages) == told.Bytes
}

// Own is Exchange for the run's own steps. There are no messages if those have gone.
func (r Replay) Own(steps []storage.Step) (messages []model.Message, exact bool) {
	if len(steps) < r.Step {
		return nil, false
	}
	messages = fitted(steps[:r.Step], r.Layout.Own, r.pictures())
	return r.routed(model.Request{Messages: messages}).Messages, weigh(messages) == r.Layout.Own.Bytes
}

func (r Replay) pictures() map[int64][]byte {
	pictures := map[int64][]byte{}
	for _, handle := range r.Layout.Pictures {
		pictures[handle] = []byte{}
	}
	return pictures
}

// routed does to a request what the router did.
func (r Replay) routed(request model.Request) model.Request {
	if r.Layout.Blind {
		request = route.WithoutImages(request)
	}
	if r.Layout.Masked {
		request = r.Models.Masked(r.Model, request)
	}
	return request
}
