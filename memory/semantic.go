package memory

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"deputy/core/model"
	"deputy/storage"
)

const (
	// A query waits this long for its vector. After a failure, queries do not ask again for a while.
	patience, rest = 800 * time.Millisecond, 30 * time.Second
	// maxEmbedded is how many bytes of a text are embedded.
	maxEmbedded = 2000
	// rescored is how many of a partition's entries with the nearest signs are compared exactly.
	rescored = 100
	// fused is how deep both rankings are read, and fusionDamping the k of reciprocal rank fusion.
	fused, fusionDamping = 30, 60

	// EmbedBatch is how many texts to embed in one call.
	EmbedBatch = 32
)

// Embedder is the configured embedding model. Only a Local one is shown what is local-only.
type Embedder struct {
	Model model.Embedder
	// Name changes when the model does. Vectors of different names are never compared.
	Name  string
	Local bool

	failed atomic.Int64 // when a query last failed, in Unix nanoseconds
}

// Payer has texts embedded at a bot's expense. It fails with ErrUnpaid, having sent nothing, if it cannot pay now.
type Payer interface {
	Embed(ctx context.Context, embedder model.Embedder, texts []string) ([][]float32, error)
}

// ErrUnpaid is a Payer's refusal, which says nothing about the embedder.
var ErrUnpaid = errors.New("the embedding cannot be paid for")

// Meaning embeds a query; call it outside any transaction. It returns the zero Meaning, which leaves a search
// lexical, if e is nil, slow or failing, may not see a localOnly text, or is not paid.
func (e *Embedder) Meaning(ctx context.Context, payer Payer, text string, localOnly bool) Meaning {
	if e == nil || localOnly && !e.Local || strings.TrimSpace(text) == "" || time.Since(time.Unix(0, e.failed.Load())) < rest {
		return Meaning{}
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	vectors, err := e.embed(brief, payer, text)
	if err == nil {
		return Meaning{e.Name, vectors[0]}
	}
	if ctx.Err() == nil && !rejected(err) && !errors.Is(err, ErrUnpaid) {
		e.failed.Store(time.Now().UnixNano())
		slog.Warn("the embedder did not answer in time; recall goes by words alone for now", "error", err)
	}
	return Meaning{}
}

// embed returns vectors of length one.
func (e *Embedder) embed(ctx context.Context, payer Payer, texts ...string) ([][]float32, error) {
	clipped := make([]string, len(texts))
	for i, text := range texts {
		clipped[i] = strings.ToValidUTF8(text[:min(len(text), maxEmbedded)], "")
	}
	vectors, err := payer.Embed(ctx, e.Model, clipped)
	for _, vector := range vectors {
		norm := max(float32(math.Sqrt(float64(dot(vector, vector)))), math.SmallestNonzeroFloat32)
		for i := range vector {
			vector[i] /= norm
		}
	}
	return vectors, err
}

func rejected(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && (failure.Failure == model.Rejected || failure.Failure == model.Overflow)
}

// CatchUp embeds a batch of entries that this embedder has not dealt with. If it fails, they all still wait.
// Nodes that do so at once may repeat each other's work.
func (e *Embedder) CatchUp(ctx context.Context, store *storage.Store, payer Payer, batch []storage.Unembedded) error {
	var shown []storage.Unembedded
	err := store.Do(ctx, func(tx *storage.Tx) error {
		shown = nil
		for _, entry := range batch {
			if may, err := e.maySee(tx, entry); err != nil {
				return err
			} else if may {
				shown = append(shown, entry)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	vectors := map[int64][]float32{}
	if err := e.embedEntries(ctx, payer, shown, vectors); err != nil {
		return err
	}
	return store.Do(ctx, func(tx *storage.Tx) error {
		for _, entry := range batch {
			tx.SaveVector(entry.ID, e.Name, vectors[entry.ID])
		}
		return nil
	})
}

// maySee goes by the entry's label and by its channel as it is now. One that is not served may have been local-only.
func (e *Embedder) maySee(tx *storage.Tx, entry storage.Unembedded) (bool, error) {
	if e.Local || entry.LocalOnly || entry.ChannelID == 0 {
		return e.Local || !entry.LocalOnly, nil
	}
	seat, err := tx.SeatIn(entry.ChannelID)
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return seat != nil && !seat.LocalOnly, err
}

// embedEntries leaves out an entry that the server rejects while it accepts other text, so that it holds up no others.
func (e *Embedder) embedEntries(ctx context.Context, payer Payer, entries []storage.Unembedded, into map[int64][]float32) error {
	if len(entries) == 0 {
		return nil
	}
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = entry.Text
	}
	vectors, err := e.embed(ctx, payer, texts...)
	switch half := len(entries) / 2; {
	case rejected(err) && half == 0:
		_, err = e.embed(ctx, payer, "test")
	case rejected(err):
		if err = e.embedEntries(ctx, payer, entries[:half], into); err == nil {
			err = e.embedEntries(ctx, payer, entries[half:], into)
		}
	case err == nil:
		for i, entry := range entries {
			into[entry.ID] = vectors[i]
		}
	}
	return err
}

// hybrid fuses the rankings by words and by meaning.
func hybrid(tx *storage.Tx, partitions []storage.Partition, q Query) ([]storage.Memory, error) {
	limit := q.Limit
	q.Limit = max(limit, fused)
	byWords, err := lexical(tx, partitions, q)
	if err != nil {
		return nil, err
	}
	var hits []hit
	for _, p := range partitions {
		near, err := tx.NearestVectors(p, q.filter(), q.Meaning.Embedder, q.Meaning.Vector, max(rescored, q.Limit))
		if err != nil {
			return nil, err
		}
		for _, entry := range near {
			if similarity := dot(entry.Vector, q.Meaning.Vector); similarity > 0 {
				hits = append(hits, hit{p, entry.Seq, similarity})
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	byMeaning, err := fetch(tx, hits[:min(len(hits), q.Limit)], q.filter())

	var found []storage.Memory
	scores := map[int64]float64{}
	for _, ranking := range [][]storage.Memory{byWords, byMeaning} {
		for rank, m := range ranking {
			if scores[m.ID] == 0 {
				found = append(found, m)
			}
			scores[m.ID] += 1 / float64(fusionDamping+rank+1)
		}
	}
	slices.SortStableFunc(found, func(a, b storage.Memory) int { return cmp.Compare(scores[b.ID], scores[a.ID]) })
	return found[:min(len(found), limit)], err
}

func dot(a, b []float32) (sum float32) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
