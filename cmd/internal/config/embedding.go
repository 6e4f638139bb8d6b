package config

import (
	"crypto/sha256"
	"fmt"

	"deputy/adapters/models"
	"deputy/adapters/models/openai"
	"deputy/memory"
)

// Embedding is a server that turns text into vectors.
type Embedding struct {
	models.Options
	Local bool
}

// Open returns the embedder, which is nil if e is. It does no I/O.
func (e *Embedding) Open() (*memory.Embedder, error) {
	if e == nil {
		return nil, nil
	}
	adapter, err := openai.NewEmbedder(e.Options)
	if err != nil {
		return nil, fmt.Errorf("embedding: %w", err)
	}
	// Local is part of the name, so that what was kept from the server is embedded once it may see it.
	name := sha256.Sum256(fmt.Appendf(nil, "%q %q %t", e.BaseURL, e.Model, e.Local))
	return &memory.Embedder{Model: adapter, Name: fmt.Sprintf("%x", name[:6]), Local: e.Local}, nil
}

func (l *loader) embedding(n *node) {
	e := &Embedding{}
	whole := l.server(n, &e.Options, &e.Local, keys{})
	if _, err := e.Open(); err != nil && whole {
		l.fault(n.line, "%s", l.conceal(err.Error()))
	}
	l.config.Embedding = e
}
