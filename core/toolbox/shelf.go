package toolbox

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"deputy/core/host"
	"deputy/core/tool"
	"deputy/memory"
)

// embedLife bounds the embedding of a catalog, and is the time between attempts at it.
const embedLife = 2 * time.Minute

// Shelf keeps the index and the vectors of a workspace's current catalog, each made on first use.
// It is safe for concurrent use.
type Shelf struct {
	// Spare is the own tools that can be found too.
	Spare []*tool.Tool

	mu      sync.Mutex
	current *edition
}

type edition struct {
	catalog  *tool.Catalog
	embedder *memory.Embedder
	tools    []*tool.Tool
	index    func() *Index
	// The shelf's lock guards these.
	tried   time.Time
	vectors map[string][]float32
}

// Warm starts to embed the setup's tools in the background, unless that is done, under way or has just failed.
func (s *Shelf) Warm(setup *host.Setup) { s.open(setup) }

func (s *Shelf) open(setup *host.Setup) (*edition, map[string][]float32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.current
	if e == nil || e.catalog != setup.Tools || e.embedder != setup.Embedder {
		tools := slices.Concat(setup.Tools.All(), s.Spare)
		e = &edition{catalog: setup.Tools, embedder: setup.Embedder, tools: tools, index: sync.OnceValue(func() *Index { return NewIndex(tools) })}
		s.current = e
	}
	if e.embedder != nil && e.vectors == nil && time.Since(e.tried) > embedLife {
		e.tried = time.Now()
		go s.embed(setup, e)
	}
	return e, e.vectors
}

func (s *Shelf) embed(setup *host.Setup, e *edition) {
	var names, texts []string
	for _, t := range e.tools {
		if e.embedder.Local || !setup.ResourceOf(t.Name).LocalOnly {
			names, texts = append(names, t.Name), append(texts, text(t))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), embedLife)
	defer cancel()
	vectors, err := e.embedder.Vectors(ctx, texts)
	if err != nil {
		slog.Warn("the tools could not be embedded; they are found by words alone for now", "error", err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.vectors = make(map[string][]float32, len(names))
	for i, name := range names {
		e.vectors[name] = vectors[i]
	}
}

// Search finds tools in a box. It goes by meaning too if that is given and the tools have been embedded.
func (s *Shelf) Search(setup *host.Setup, box Box, text string, meaning memory.Meaning) []*tool.Tool {
	e, vectors := s.open(setup)
	q := Query{Text: text, Among: box.optional(), Habits: box.Habits}
	if vectors != nil && meaning.Embedder == e.embedder.Name {
		q.Similarity = func(t *tool.Tool) float32 { return meaning.Similarity(vectors[t.Name]) }
	}
	return e.index().Search(q)
}
