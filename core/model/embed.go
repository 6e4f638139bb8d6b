package model

import "context"

// Embedder turns texts into vectors: one for each, in order, all of one length. It fails as a Model does.
type Embedder interface {
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}
