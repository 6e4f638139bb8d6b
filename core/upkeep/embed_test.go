package upkeep

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"deputy/core/budget"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/memory"
	"deputy/policy"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// recorder is an embedder that keeps what it was sent.
type recorder struct{ texts []string }

func (r *recorder) Embed(_ context.Context, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		r.texts, vectors = append(r.texts, text), append(vectors, []float32{1, 0})
	}
	return vectors, nil
}

func TestOnlyActiveBotsWithABudgetAreEmbeddedFor(t *testing.T) {
	ctx, url := t.Context(), pgtest.URL(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := storage.Open(ctx, url)
	check(err)
	defer store.Close()
	conn, err := pgx.Connect(ctx, url)
	check(err)
	defer conn.Close(ctx)
	store.Keys().Use(t.TempDir(), nil)
	bots := map[string]*storage.Bot{}
	check(store.Do(ctx, func(tx *storage.Tx) error {
		return tx.Declare(storage.Declaration{DefaultBot: "rich", Channels: map[chat.Address]storage.DeclaredChannel{}, Bots: map[string]storage.DeclaredBot{
			"rich": {}, "paused": {}, "poor": {Budget: policy.Budget{Day: policy.Amount{Tokens: 1}}},
		}}, time.Now())
	}))
	check(identity.Start(ctx, store.Keys(), slices.Values([]*storage.Store{store})))
	for _, name := range []string{"rich", "paused", "poor"} {
		check(store.Do(ctx, func(tx *storage.Tx) (err error) {
			bots[name], err = tx.BotNamed(name)
			check(err)
			_, err = memory.Add(tx, storage.GlobalPartition(bots[name].ID), &storage.Memory{Text: name + " note", Source: storage.FromPerson})
			return err
		}))
	}
	h, sent := host.New(store, &host.Setup{Timezone: time.UTC}), &recorder{}
	e, b := &memory.Embedder{Model: sent, Name: "m"}, backlog{h, map[storage.Scope]time.Time{}}
	embedWhile := func(state storage.IdentityState, want ...string) {
		t.Helper()
		check(store.Do(ctx, func(tx *storage.Tx) error {
			standing, err := identity.Of(tx, bots["paused"])
			check(err)
			stored := standing.Stored
			stored.State = state
			return tx.SaveIdentity(stored)
		}))
		_, err := b.embed(ctx, e)
		if check(err); !slices.Equal(sent.texts, want) {
			t.Fatalf("the embedder was sent %q, want %q", sent.texts, want)
		}
	}
	embedWhile(storage.IdentityPaused, "rich note")
	embedWhile(storage.IdentityActive, "rich note", "paused note")

	var waiting string
	var refusals int
	check(conn.QueryRow(ctx, `SELECT string_agg(text, ','), (SELECT count(*) FROM audit WHERE kind = 'budget') FROM memories WHERE embedded = ''`).Scan(&waiting, &refusals))
	if waiting != "poor note" || refusals != 1 {
		t.Errorf("%q waits, after %d refusals", waiting, refusals)
	}
	meter := budget.NewMeter(h)
	defer meter.Close(ctx)
	if meter.Payer = budget.BotAlone(bots["poor"]); e.Meaning(ctx, meter, "a question", false).Vector != nil {
		t.Error("a query was embedded on a spent budget")
	}
	lines, err := storage.Get(ctx, store, func(tx *storage.Tx) ([]budget.Line, error) {
		return budget.Remaining(tx, h.Setup(), budget.BotAlone(bots["paused"]).Seat, nil)
	})
	if check(err); lines[0].Spent != 4 {
		t.Errorf("the bot has spent %+v", lines[0])
	}
}
