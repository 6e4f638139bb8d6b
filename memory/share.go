package memory

import (
	"context"

	"deputy/core/model"
)

// Words returns the terms of a text that is to be searched, repeats included.
func Words(text string) []string { return analyse(text, true) }

// QueryWords returns the distinct terms of the start of a query.
func QueryWords(text string) []string {
	return distinct(analyse(text[:min(len(text), maxQueryBytes)], false))
}

// gateway is the Payer of what is embedded for no bot in particular. It has no budget.
type gateway struct{}

func (gateway) Embed(ctx context.Context, embedder model.Embedder, texts []string) ([][]float32, error) {
	return embedder.Embed(ctx, texts)
}

// Vectors embeds any number of texts that belong to no bot, as vectors of length one.
// The caller keeps local-only text from an embedder that is not Local.
func (e *Embedder) Vectors(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	for from := 0; from < len(texts) && err == nil; from += EmbedBatch {
		var batch [][]float32
		batch, err = e.embed(ctx, gateway{}, texts[from:min(from+EmbedBatch, len(texts))]...)
		vectors = append(vectors, batch...)
	}
	return vectors, err
}

// Similarity compares a meaning with a vector from the same embedder. It is zero if they cannot be compared.
func (m Meaning) Similarity(vector []float32) float32 {
	if len(vector) != len(m.Vector) {
		return 0
	}
	return dot(m.Vector, vector)
}
