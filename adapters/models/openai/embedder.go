package openai

import (
	"context"
	"encoding/json"

	"deputy/adapters/models"
	"deputy/core/model"
)

// Embedder implements model.Embedder.
type Embedder struct{ endpoint *models.Endpoint }

// NewEmbedder checks the options, whose BaseURL is what comes before /embeddings. It does no I/O.
func NewEmbedder(options Options) (*Embedder, error) {
	endpoint, err := models.NewEndpoint(options, models.OpenAI("embeddings"))
	if err != nil {
		return nil, err
	}
	return &Embedder{endpoint}, nil
}

// Embed returns the vectors of texts, none of which may be empty.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	// Strings always encode. Floats are the default format, and some servers refuse to be told so.
	body, _ := json.Marshal(struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{e.endpoint.Model, texts})
	vectors := make([][]float32, len(texts))
	read := func(data []byte) *model.Error {
		var answer struct {
			Data []struct {
				Index     int
				Embedding []float32
			}
			Error *models.Problem
		}
		switch failed := models.Decode(data, &answer); {
		case failed != nil:
			return failed
		case answer.Error != nil:
			return answer.Error.Failure()
		case len(answer.Data) != len(texts):
			return models.Broken("the answer does not hold one vector for each text")
		}
		for _, item := range answer.Data {
			if item.Index < 0 || item.Index >= len(texts) || vectors[item.Index] != nil ||
				len(item.Embedding) == 0 || len(item.Embedding) != len(answer.Data[0].Embedding) {
				return models.Broken("the answer's vectors are misnumbered, empty or of different lengths")
			}
			vectors[item.Index] = item.Embedding
		}
		return nil
	}
	err := e.endpoint.Call(ctx, func(ctx context.Context) *model.Error {
		return e.endpoint.Send(ctx, "application/json", body, read, nil)
	})
	if err != nil {
		return nil, err
	}
	return vectors, nil
}
