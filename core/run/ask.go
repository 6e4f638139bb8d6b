package run

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"deputy/core/budget"
	"deputy/core/model"
	"deputy/core/route"
	"deputy/core/say"
	"deputy/core/tool"
	"deputy/storage"
)

const (
	maxAttempts = 4
	firstPause  = 500 * time.Millisecond
	// A model that asks for a longer wait than this is reported as unavailable instead.
	longestPause = 2 * time.Minute
)

const escalateName = "escalate"

var escalate = own(escalateName, "Hand this request to a stronger model. Do so at once if it needs hard reasoning, or if you are stuck.",
	func(t *turn, _ *storage.Tx, _ struct{}) (tool.Result, error) {
		if !t.mayEscalate() {
			return tool.Failure(tool.UnknownTool, "There is no such tool."), nil
		}
		return success("You are now the stronger model. Go on with the request."), nil
	})

func (t *turn) mayEscalate() bool {
	if t.authority == nil {
		return false
	}
	stronger := t.host.Setup().Models.Get(t.authority.Seat.Bot.EscalateTo)
	return stronger != nil && stronger.Name != t.modelName() && (stronger.Local || !t.LocalOnly)
}

// modelName is the channel's model, until the run has escalated.
func (t *turn) modelName() string {
	setup, seat := t.host.Setup(), t.authority.Seat
	escalated := slices.ContainsFunc(t.Calls, func(c *storage.Call) bool { return c.Tool == escalateName && c.Result != nil && c.Result.OK })
	if escalated && setup.Models.Get(seat.Bot.EscalateTo) != nil {
		return seat.Bot.EscalateTo
	}
	return setup.ModelFor(seat)
}

// paying returns the run's meter, under its current authority.
func (t *turn) paying() *budget.Meter {
	t.meter.Payer = budget.Payer{Seat: t.authority.Seat, Person: t.authority.Person, Run: t.ID}
	t.meter.Above = nil
	for _, above := range t.authority.Delegator.Line() {
		t.meter.Above = append(t.meter.Above, budget.Payer{Seat: above.Seat, Person: above.Person, Run: above.Run})
	}
	return t.meter
}

// ask gets the model's next turn.
func (t *turn) ask(ctx context.Context) (model.Response, error) {
	if err := t.loadHabits(ctx); err != nil {
		return model.Response{}, err
	}
	reply, err := t.complete(ctx, t.LocalOnly, t.request)
	if failure := (*model.Error)(nil); errors.As(err, &failure) && failure.Failure == model.Rejected && (len(t.History) > 0 || t.Summary.Text != "") {
		// If it is something in the past that the provider will not take, it must not fail every later message too.
		t.History, t.Summary.Text = nil, ""
		reply, err = t.complete(ctx, t.LocalOnly, t.request)
		t.overgrown = err == nil
	}
	return reply, err
}

// complete makes a request of the run's model, at the run's expense. Stopping the run cuts it short.
func (t *turn) complete(ctx context.Context, localOnly bool, build builder) (model.Response, error) {
	stoppable, done := t.host.Interruptible(ctx, t.ID)
	defer done()
	r := &recorder{Meter: t.paying(), turn: t, build: build}
	reply, err := t.host.Setup().Models.Complete(stoppable, r, t.modelName(), localOnly, r.request)
	if stoppable.Err() != nil && ctx.Err() == nil {
		return reply, storage.ErrEnded
	}
	if err == nil {
		t.Attempts = 0
		t.InputTokens += reply.Usage.Input
		t.OutputTokens += reply.Usage.Output
	}
	return reply, err
}

// modelFailed sets the run aside for another attempt, or ends it with a sentence that says what happened.
func (t *turn) modelFailed(ctx context.Context, err error) error {
	if exhausted, ok := errors.AsType[*budget.Exhausted](err); ok {
		return t.fail(ctx, exhausted.In(t.lang))
	}
	if errors.Is(err, route.ErrNoLocal) {
		return t.fail(ctx, t.lang.F("This conversation is local-only, and no local model is set up."))
	}
	if errors.Is(err, route.ErrNoModel) {
		return t.fail(ctx, t.lang.F("No model is set, so only commands work. Restart Deputy with `OPENAI_API_KEY` or `ANTHROPIC_API_KEY` set, or with `OPENAI_BASE_URL` and `DEPUTY_MODEL` for a local server such as Ollama."))
	}
	var failure *model.Error
	if !errors.As(err, &failure) {
		return err
	}
	slog.Warn("the model failed", "run", t.ID, "attempt", t.Attempts+1, "error", failure)
	switch failure.Failure {
	case model.Unauthorized:
		return t.fail(ctx, t.lang.F("The model's provider refused the key or the account. The operator has to check both."))
	case model.Overflow:
		return t.fail(ctx, t.lang.F("That is more than the model can take in at once. Please try with less."))
	case model.Rejected:
		return t.fail(ctx, t.lang.F("The model refused the request: %s", say.Text(failure.Detail)))
	}
	if t.Attempts+1 >= maxAttempts || failure.RetryAfter > longestPause {
		return t.fail(ctx, t.lang.F("The model is not answering. Please try again in a while."))
	}
	pause := firstPause << t.Attempts
	return over(t.commit(ctx, func(tx *storage.Tx) error {
		tx.Retry(&t.Run, max(failure.RetryAfter, pause)+rand.N(pause/2))
		tx.Release(t.claim)
		return nil
	}))
}
