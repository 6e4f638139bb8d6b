package route

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"time"

	"deputy/core/model"
	"deputy/core/observe"
)

const (
	// wrapping stands for the tokens that a provider adds to a whole request.
	wrapping = 64
	// A request that failed after this long may have been worked on, and billed.
	workedOn = 10 * time.Second
	// leastCeiling is the smallest bound on output that a server's refusals can bring about.
	leastCeiling = 1_000
)

// ErrCrowded means that a call may fit its budget once those under way have settled.
var ErrCrowded = errors.New("the budget is reserved for other calls")

// Meter pays for requests, one at a time.
type Meter interface {
	Party() Party
	// Reserve sets a call's cost aside, and returns how many tokens it may put out.
	Reserve(ctx context.Context, need Need) (output int64, err error)
	// Await returns when a call that got ErrCrowded is worth another try.
	Await(ctx context.Context, need Need) error
	// Spent follows each successful Reserve.
	Spent(model.Usage)
}

// Witness is a Meter that is told of each request that went to a model, as it was before masking, and of how it ended.
type Witness interface {
	Sent(m *Model, request model.Request, at time.Time, used model.Usage, err error)
}

// Need is what a call may take, in tokens.
type Need struct {
	Model string
	// Input is a cautious estimate, and MostInput a bound that holds for any text.
	Input, MostInput int64
	Output           int64
}

// need rests on this: no token is shorter than a byte, and lower-case words have at least two letters to a token.
func (m *Model) need(request model.Request) Need {
	most, small := Size(request)+wrapping, lowerCase(request.System)
	for _, tool := range request.Tools {
		small += lowerCase(tool.Description) + lowerCase(tool.Schema)
	}
	for _, message := range request.Messages {
		for _, part := range message.Parts {
			if small += lowerCase(part.Text); part.Result != nil {
				small += lowerCase(part.Result.Content)
			}
		}
	}
	window := cmp.Or(m.Window, most)
	return Need{Model: m.Name, Input: int64(min(most-small/2, window)), MostInput: int64(min(most, window)), Output: int64(m.ceiling())}
}

func lowerCase[T ~string | ~[]byte](text T) (count int) {
	for i := range len(text) {
		if c := text[i]; c == ' ' || 'a' <= c && c <= 'z' {
			count++
		}
	}
	return count
}

// ceiling is the most that the model may put out in a turn.
func (m *Model) ceiling() int {
	return cmp.Or(m.MaxOutput, int(m.lowered.Load()), min(m.Window/4, outputReserve), outputReserve)
}

var namesOutputLimit = regexp.MustCompile(`(?i)max_?(completion_|output_?|new_)?tokens|in the completion`)

// refusesCeiling reports that a server may take the request with a lower bound on its output, which nobody configured.
func (m *Model) refusesCeiling(err error, output int64) bool {
	return m.MaxOutput == 0 && output > leastCeiling && (failedAs(err, model.Rejected) || failedAs(err, model.Overflow)) &&
		namesOutputLimit.MatchString(failureOf(err).Detail)
}

// metered sends a request and tells the meter what it took. A call that was cut short reports no usage, so that is estimated.
func (m *Model) metered(ctx context.Context, meter Meter, request model.Request) (response model.Response, err error) {
	began, shown := time.Now(), func() int { return 0 }
	if show := request.OnText; show != nil {
		var size int
		request.OnText, shown = func(soFar string) { size = max(size, len(soFar)); show(soFar) }, func() int { return size }
	}
	observed := observe.Model(ctx, m.Name)
	if m.Masks() {
		response, err = newMasker(m.MaskKey).complete(ctx, m.Model, request)
	} else {
		response, err = m.Complete(ctx, request)
	}
	used := response.Usage
	if err != nil && (shown() > 0 || ctx.Err() != nil || time.Since(began) > workedOn) {
		used = model.Usage{Input: int64(Size(request) / bytesPerToken), Output: min(int64(shown()/bytesPerToken), request.MaxOutput)}
	}
	meter.Spent(used)
	if witness, ok := meter.(Witness); ok {
		witness.Sent(m, request, began, used, err)
	}
	observed.End(ctx, used, err)
	return response, err
}
