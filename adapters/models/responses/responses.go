// Package responses is a model behind OpenAI's Responses API. It has the server store nothing:
// reasoning comes encrypted, and goes back with the turn.
package responses

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"deputy/adapters/models"
	"deputy/core/model"
)

// Options says which model to ask, and where. BaseURL is what comes before /responses.
type Options = models.Options

// Model implements model.Model.
type Model struct {
	endpoint *models.Endpoint
	origin   models.Origin
	// What the server has refused.
	noEncryption, noCacheKey atomic.Bool
}

// New checks the options. It does no I/O, and reads no OPENAI_ variable.
func New(options Options) (*Model, error) {
	endpoint, err := models.NewEndpoint(options, models.OpenAI("responses"))
	if err != nil {
		return nil, err
	}
	return &Model{endpoint: endpoint, origin: models.Origin{API: "openai-responses", Model: options.Model}}, nil
}

// Complete asks for the model's next turn.
func (m *Model) Complete(ctx context.Context, request model.Request) (model.Response, error) {
	withReasoning := true
	return m.endpoint.Complete(ctx, request, func() models.Attempt {
		body := m.encode(request, withReasoning)
		adapt := func(detail string) bool {
			says := func(phrase string) bool { return strings.Contains(strings.ToLower(detail), phrase) }
			switch {
			case body.CacheKey != "" && says("prompt_cache_key"):
				m.noCacheKey.Store(true)
			case body.Include != nil && says("encrypted content is not supported"):
				m.noEncryption.Store(true)
			case says("encrypted") && slices.ContainsFunc(body.Input, func(i item) bool { return i.Type == "reasoning" }):
				// Another organisation's key cannot read it.
				withReasoning = false
			default:
				return false
			}
			return true
		}
		return models.Attempt{Body: body, Answer: &answer{origin: m.origin, text: models.Text{Show: request.OnText}}, Adapt: adapt}
	})
}
