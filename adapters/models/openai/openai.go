// Package openai is a model behind any server that speaks OpenAI's Chat Completions API,
// and a transcriber behind any that speaks its transcription API.
package openai

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"deputy/adapters/models"
	"deputy/core/model"
)

// Options says which model to ask, and where. BaseURL is what comes before /chat/completions.
type Options = models.Options

// Model implements model.Model.
type Model struct {
	endpoint *models.Endpoint
	origin   models.Origin
	learned  atomic.Uint32
}

// quirks are what one server needs and others do not take. They are learned from its refusals
// rather than from the model's name, which a deployment or a router can change.
type quirks uint32

const (
	noStreamOptions quirks = 1 << iota
	noCacheKey
	maxCompletionTokens   // OpenAI's reasoning models
	toolsWithoutReasoning // GPT-5.6 takes tools on this API only when told not to reason.
	callsNeedReasoning    // DeepSeek, even for another model's calls
	callsNeedSignature    // Gemini, likewise
)

// New checks the options. It does no I/O, and reads no OPENAI_ variable.
func New(options Options) (*Model, error) {
	endpoint, err := models.NewEndpoint(options, models.OpenAI("chat/completions"))
	if err != nil {
		return nil, err
	}
	return &Model{endpoint: endpoint, origin: models.Origin{API: "openai", Model: options.Model}}, nil
}

// Complete asks for the model's next turn.
func (m *Model) Complete(ctx context.Context, request model.Request) (model.Response, error) {
	withReasoning := true
	return m.endpoint.Complete(ctx, request, func() models.Attempt {
		known := quirks(m.learned.Load())
		body := m.encode(request, known, withReasoning)
		adapt := func(detail string) bool {
			says := func(phrase string) bool { return strings.Contains(strings.ToLower(detail), phrase) }
			if asked := body.askedFor(says) &^ known; asked != 0 {
				m.learned.Or(uint32(asked))
				return true
			}
			// Reasoning can go stale: behind a router, Claude's is bound to all that preceded it.
			withReasoning = false
			return body.hasReasoning && slices.ContainsFunc([]string{"reasoning", "thinking", "signature"}, says)
		}
		return models.Attempt{Body: body, Answer: &answer{origin: m.origin, text: models.Text{Show: request.OnText}}, Adapt: adapt}
	})
}

// askedFor returns the quirks that a refusal of this request names.
func (r completionRequest) askedFor(says func(string) bool) (asked quirks) {
	for quirk, named := range map[quirks]bool{
		noStreamOptions:       r.Stream && (says("stream_options") || says("include_usage")),
		noCacheKey:            r.CacheKey != "" && says("prompt_cache_key"),
		maxCompletionTokens:   r.MaxTokens > 0 && says("max_completion_tokens"),
		toolsWithoutReasoning: len(r.Tools) > 0 && r.ReasoningEffort == "" && says("reasoning_effort"),
		callsNeedReasoning:    says("reasoning_content") && (says("passed back") || says("missing")),
		callsNeedSignature:    says("thought_signature"),
	} {
		if named {
			asked |= quirk
		}
	}
	return asked
}
