package run

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"deputy/core/model"
	"deputy/core/say"
	"deputy/storage"
)

const (
	maxAttempts = 4
	firstPause  = 500 * time.Millisecond
	// A model that asks for a longer wait than this is reported as unavailable instead.
	longestPause = 2 * time.Minute
)

var errNoModel = errors.New("no model is set")

// ask calls the model once, and again without the history if that made the request too large.
func (t *turn) ask(ctx context.Context) (model.Response, error) {
	m := t.host.Setup().Models.Get(t.authority.Seat.Bot.Model)
	if m == nil {
		return model.Response{}, errNoModel
	}
	stoppable, done := t.host.Interruptible(ctx, t.ID)
	defer done()
	reply, err := m.Complete(stoppable, t.request())
	var failure *model.Error
	if errors.As(err, &failure) && failure.Failure == model.Overflow && len(t.History) > 0 {
		t.History = nil
		reply, err = m.Complete(stoppable, t.request())
	}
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
	if errors.Is(err, errNoModel) {
		return t.fail(ctx, t.lang.F("No model is set, so only commands work. Restart Deputy with `OPENAI_API_KEY` set, or with `OPENAI_BASE_URL` and `DEPUTY_MODEL` for a local server such as Ollama."))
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
	return t.commit(ctx, func(tx *storage.Tx) error {
		tx.Retry(&t.Run, max(failure.RetryAfter, pause)+rand.N(pause/2))
		tx.Release(t.claim)
		return nil
	})
}
