package openaitest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// EmbeddingServer is a strict fake of POST /v1/embeddings.
type EmbeddingServer struct {
	// BaseURL is what comes before /embeddings.
	BaseURL string
	server  *httptest.Server
	key     string
	embed   EmbedFunc
	mu      sync.Mutex
	texts   []string
}

// EmbedFunc gives a text's vector, or else the status that fails its request.
type EmbedFunc func(ctx context.Context, model, text string) (vector []float32, status int)

const maxEmbeddingInputs = 2048

// NewEmbeddingServer starts a server that wants an API key.
func NewEmbeddingServer(key string, embed EmbedFunc) *EmbeddingServer {
	s := &EmbeddingServer{key: key, embed: embed}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/embeddings", s.answer)
	s.server = httptest.NewServer(routes)
	s.BaseURL = s.server.URL + "/v1"
	return s
}

// Close stops the server.
func (s *EmbeddingServer) Close() { s.server.Close() }

// Texts returns all that the server was sent.
func (s *EmbeddingServer) Texts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.texts)
}

func (s *EmbeddingServer) answer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	refuse := func(status int, message string) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]map[string]string{"error": {"message": message}})
	}
	var request struct {
		Model string
		Input []string
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&request)
	s.mu.Lock()
	s.texts = append(s.texts, request.Input...)
	s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+s.key:
		refuse(http.StatusUnauthorized, "Incorrect API key provided.")
		return
	case err != nil || r.Header.Get("Content-Type") != "application/json" || request.Model == "",
		len(request.Input) == 0 || len(request.Input) > maxEmbeddingInputs || slices.Contains(request.Input, ""):
		refuse(http.StatusBadRequest, "The request needs a model and 1 to 2048 texts that are not empty.")
		return
	}
	type item struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	var items []item
	for i, text := range slices.Backward(request.Input) { // Only the index tells a vector's text.
		vector, status := s.embed(r.Context(), request.Model, text)
		if status != 0 {
			refuse(status, http.StatusText(status))
			return
		}
		items = append(items, item{i, vector})
	}
	_ = json.NewEncoder(w).Encode(map[string][]item{"data": items})
}
