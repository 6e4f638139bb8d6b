package config

import (
	"errors"
	"maps"
	"slices"

	"deputy/adapters/models"
	"deputy/adapters/models/anthropic"
	"deputy/adapters/models/openai"
	"deputy/adapters/models/responses"
	"deputy/core/model"
)

const (
	openAI       = "openai"
	anthropicAPI = "anthropic"
	responsesAPI = "openai-responses"
)

// Open returns the adapter for the model's API. It does no I/O.
func (m Model) Open() (model.Model, error) {
	switch m.API {
	case anthropicAPI:
		return anthropic.New(m.Options)
	case responsesAPI:
		return responses.New(m.Options)
	default:
		return openai.New(m.Options)
	}
}

// Open returns the transcriber. It does no I/O.
func (t Transcription) Open() (model.Transcriber, error) { return openai.NewTranscriber(t.Options) }

func (l *loader) models(section *node) {
	declared := l.named(section)
	for _, n := range declared {
		l.config.Models[n.key] = Model{} // A fallback may name a later one.
	}
	for _, n := range declared {
		l.config.Models[n.key] = l.model(n)
	}
}

func (l *loader) model(n *node) Model {
	m := Model{API: openAI, Vision: true}
	fallBack := func(item *node, name string) {
		if name == n.key {
			l.fault(item.line, "%s cannot be its own fallback; name another model", n.label())
		}
		m.Fallback = append(m.Fallback, name)
	}
	whole := l.server(n, &m.Options, &m.Local, keys{
		"api":                 value(l, &m.API, oneOf[string](l, openAI, anthropicAPI, responsesAPI)),
		"reasoning_effort":    value(l, &m.ReasoningEffort, oneOf[string](l, "none", "minimal", "low", "medium", "high", "xhigh", "max")),
		"timeout":             value(l, &m.Timeout, duration),
		"max_tokens":          value(l, &m.MaxTokens, count),
		"fallback":            func(n *node) { values(l, n, nameIn(l, "models", l.config.Models), fallBack) },
		"concurrency":         value(l, &m.Concurrency, count),
		"requests_per_minute": value(l, &m.RequestsPerMinute, count),
		"context_window":      value(l, &m.ContextWindow, window),
		"price":               func(n *node) { m.Price = l.price(n) },
		"vision":              value(l, &m.Vision, boolean),
		"mask":                value(l, &m.Mask, boolean),
	})
	if m.Mask && m.Local {
		l.fault(n.get("mask").line, "nothing is masked toward a local model; remove mask or local")
	}
	if _, err := m.Open(); err != nil && whole {
		l.fault(n.line, "%s: %s", n.label(), l.conceal(err.Error()))
	}
	return m
}

func (l *loader) transcription(n *node) {
	t := &Transcription{}
	whole := l.server(n, &t.Options, &t.Local, keys{})
	if _, err := t.Open(); err != nil && whole {
		l.fault(n.line, "%s: %s", n.label(), l.conceal(err.Error()))
	}
	l.config.Transcription = t
}

// server reads the keys that lead to a model's server, and the others given. It reports whether it could read them all.
func (l *loader) server(n *node, o *models.Options, local *bool, others keys) bool {
	before := l.doubts()
	known := keys{
		"base_url": secret(l, &o.BaseURL, webURL),
		"model":    value(l, &o.Model, filled),
		"api_key":  secret(l, &o.APIKey, trimmed),
		"proxy":    secret(l, &o.Proxy, proxyURL),
		"local":    value(l, local, boolean),
	}
	maps.Copy(known, others)
	l.fields(n, known, "model")
	switch {
	case n.shape != mapping || n.get("base_url") != nil:
	case *local:
		l.fault(n.get("local").line, "%s is marked local but would go to its vendor; add the base_url of your own server", n.label())
	case n.get("api_key") == nil:
		l.fault(n.line, "%s has no api_key and no base_url; add api_key: ${NAME} with the variable that holds its key, or the address of your own server", n.label())
	}
	return l.doubts() == before
}

// window catches a size that was meant in thousands.
func window(text string) (int, error) {
	tokens, err := count(text)
	if err != nil || tokens < 2000 {
		return 0, errors.New("should be a number of tokens, at least 2000, such as 128000")
	}
	return tokens, nil
}

// localOnly is a boolean that may be true only if some model could then answer.
func (l *loader) localOnly(text string) (bool, error) {
	only, err := boolean(text)
	if only && !slices.ContainsFunc(slices.Collect(maps.Values(l.config.Models)), func(m Model) bool { return m.Local }) {
		err = errors.New("needs a local model; add local: true to one under models that runs on your own server")
	}
	return only, err
}
