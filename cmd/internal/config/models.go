package config

const openAI = "openai"

func (l *loader) models(section *node) {
	for _, n := range l.named(section) {
		model := Model{API: openAI}
		l.fields(n, keys{
			"api":              value(l, &model.API, oneOf[string](l, openAI)),
			"base_url":         secret(l, &model.BaseURL, webURL),
			"model":            value(l, &model.Model, filled),
			"api_key":          secret(l, &model.APIKey, trimmed),
			"proxy":            secret(l, &model.Proxy, proxyURL),
			"reasoning_effort": value(l, &model.ReasoningEffort, oneOf[string](l, "none", "minimal", "low", "medium", "high", "xhigh", "max")),
			"timeout":          value(l, &model.Timeout, duration),
			"max_tokens":       value(l, &model.MaxTokens, count),
		}, "model")
		if n.shape == mapping && n.get("api_key") == nil && n.get("base_url") == nil {
			l.fault(n.line, "%s has no api_key and no base_url; add api_key: ${OPENAI_API_KEY}, or the address of your own server", n.label())
		}
		l.config.Models[n.key] = model
	}
}
