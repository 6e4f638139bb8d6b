package budget

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"sort"
	"time"

	"deputy/core/host"
	"deputy/core/model"
	"deputy/core/route"
	"deputy/memory"
	"deputy/policy"
	"deputy/storage"
)

const (
	// leastOutput is the shortest answer that is worth a call.
	leastOutput = 256
	// A call that waits for others to settle looks again after a pause that grows between these.
	firstPause, longestPause = 10 * time.Millisecond, time.Second
	// audioBytesPerToken allows 40 tokens for each second of speech at 16 kbit/s.
	audioBytesPerToken = 50
)

// Meter is the route.Meter of one run or one piece of housekeeping. It is not safe for concurrent use.
// What a call took is written by the next Settle, Reserve or Close.
type Meter struct {
	Payer
	// Above are the payers that handed the work down. It counts against their budgets too.
	Above []Payer
	host  *host.Host
	// open is the last reservation until it is settled, and used what its call took.
	open  string
	price policy.Price
	used  *storage.Charge
}

// NewMeter returns a meter whose Payer is to be set before each call.
func NewMeter(h *host.Host) *Meter { return &Meter{host: h} }

// Party implements route.Meter.
func (m *Meter) Party() route.Party {
	who := m.subject()
	return route.Party{Bot: int64(who.BotID), Channel: int64(who.ChannelID), Person: int64(who.PersonID)}
}

// Reserve implements route.Meter. While the budget is ample it takes one round trip, which waits for the disk,
// so that a crash of Postgres cannot forget a call that is then made. It fails with *Exhausted at a limit.
func (m *Meter) Reserve(ctx context.Context, need route.Need) (int64, error) {
	setup := m.host.Setup()
	price := setup.Prices[need.Model]
	for size := whole(need, price); ; {
		now, granted := time.Now().In(setup.Timezone), false
		r := storage.Reservation{ID: rand.Text(), Day: now.Format(time.DateOnly), Model: need.Model, Subject: m.subject(), Charge: size}
		err := m.host.Store.Do(ctx, func(tx *storage.Tx) (err error) {
			if r.Balances, err = m.balances(tx, now); err == nil {
				m.Settle(tx)
				tx.Reserve(r, &granted)
			}
			return err
		})
		if err != nil {
			m.release(ctx, r.ID)
			return 0, err
		}
		if granted {
			m.open, m.price = r.ID, price
			return size.Output, nil
		}
		if size, err = m.fit(ctx, need); err != nil {
			return 0, err
		}
	}
}

// release frees a reservation that may have committed although its transaction failed.
func (m *Meter) release(ctx context.Context, id string) {
	_ = m.host.Store.Do(context.WithoutCancel(ctx), func(tx *storage.Tx) error { // If this fails too, it ends with the node or by age.
		tx.Settle(id, storage.Charge{})
		return nil
	})
}

func whole(need route.Need, price policy.Price) storage.Charge {
	return storage.Charge{Input: need.MostInput, Output: need.Output, Cost: price.Most(need.MostInput, need.Output)}
}

// Await implements route.Meter.
func (m *Meter) Await(ctx context.Context, need route.Need) error {
	for pause := firstPause; storage.Pause(ctx, pause/2+mathrand.N(pause)); pause = min(2*pause, longestPause) {
		if _, err := m.fit(ctx, need); !errors.Is(err, route.ErrCrowded) {
			return err
		}
	}
	return ctx.Err()
}

// fit returns the largest reservation that the limits have left. What others hold never shrinks it: the call waits instead.
func (m *Meter) fit(ctx context.Context, need route.Need) (storage.Charge, error) {
	setup := m.host.Setup()
	price := setup.Prices[need.Model]
	balances, err := storage.Get(ctx, m.host.Store, func(tx *storage.Tx) ([]storage.Balance, error) {
		balances, err := m.balances(tx, time.Now().In(setup.Timezone))
		if err == nil {
			tx.Book()
			tx.ReadBalances(balances)
		}
		return balances, err
	})
	if err != nil {
		return storage.Charge{}, err
	}
	size := whole(need, price)
	tokens, cost := size.Input+size.Output, size.Cost
	least := min(need.Output, leastOutput)
	for _, b := range balances {
		if b.Limit.Tokens > 0 {
			if tokens = min(tokens, b.Limit.Tokens-b.Spent.Tokens); tokens < need.Input+least {
				return size, m.refuse(ctx, b, policy.Amount{Tokens: b.Limit.Tokens})
			}
		}
		if b.Limit.Cost > 0 {
			if cost = min(cost, b.Limit.Cost-b.Spent.Cost); cost < price.Most(need.Input, least) {
				return size, m.refuse(ctx, b, policy.Amount{Cost: b.Limit.Cost})
			}
		}
	}
	for _, b := range balances {
		if b.Limit.Tokens > 0 && b.Spent.Tokens+b.Held.Tokens+tokens > b.Limit.Tokens || b.Limit.Cost > 0 && b.Spent.Cost+b.Held.Cost+cost > b.Limit.Cost {
			return size, route.ErrCrowded
		}
	}
	output := int64(sort.Search(int(min(need.Output, tokens-need.Input)), func(n int) bool { return price.Most(need.Input, int64(n)+1) > cost }))
	return storage.Charge{Input: tokens - output, Output: output, Cost: cost}, nil
}

// refuse audits that a call does not fit a balance's limit, and sees to it that the holder has been warned.
func (m *Meter) refuse(ctx context.Context, b storage.Balance, limit policy.Amount) error {
	b.Limit = limit
	var refusal Exhausted
	err := m.host.Store.Do(ctx, func(tx *storage.Tx) error {
		lines, err := linesOf(tx, m.host.Setup().Timezone, b)
		if err != nil {
			return err
		}
		refusal.Line = lines[0]
		who := m.subject()
		row := storage.Audit{Kind: storage.AuditBudget, BotID: who.BotID, ChannelID: who.ChannelID, PersonID: who.PersonID, RunID: m.Run,
			Detail: storage.Detail{Outcome: "refused", Note: refusal.Line.In("")}}
		if m.Person != nil {
			row.Detail.Account = m.Person.Account
		}
		if tx.Audit(row); !b.OfRun() {
			tx.WarnOf(b.Tally)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return &refusal
}

// Spent implements route.Meter.
func (m *Meter) Spent(u model.Usage) {
	input, output := max(u.Input, 0), max(u.Output, 0)
	m.used = &storage.Charge{Input: input, Output: output, Cost: m.price.Cost(input, max(u.Cached, 0), output)}
}

// Settle writes what the last call took, if that is still to do, at no round trip of its own.
func (m *Meter) Settle(tx *storage.Tx) {
	if m.used != nil {
		tx.Settle(m.open, *m.used)
		tx.AfterCommit(func() { m.used = nil })
	}
}

// Close settles what no commit has, as when the run was stopped. It tries even if ctx has ended.
func (m *Meter) Close(ctx context.Context) {
	if m.used == nil {
		return
	}
	if err := m.host.Store.Record(ctx, func(tx *storage.Tx) error { m.Settle(tx); return nil }); err != nil {
		slog.Warn("could not settle a call of a model, so it will count for all that it reserved", "run", m.Run, "error", err)
	}
}

// Transcribe pays for a transcription, whose usage is estimated from the sizes of the recording and of its text.
func (m *Meter) Transcribe(ctx context.Context, transcriber model.Transcriber, name string, audio []byte) (string, error) {
	heard := int64(len(audio)/audioBytesPerToken) + 1
	need := route.Need{Model: "transcription", Input: heard, MostInput: heard, Output: heard + leastOutput}
	output, err := m.Reserve(ctx, need)
	for errors.Is(err, route.ErrCrowded) {
		if err = m.Await(ctx, need); err == nil {
			output, err = m.Reserve(ctx, need)
		}
	}
	if err != nil {
		return "", err
	}
	text, err := transcriber.Transcribe(ctx, name, audio)
	if err != nil && ctx.Err() == nil {
		heard = 0
	}
	m.Spent(model.Usage{Input: heard, Output: min(tokensIn(text), output)})
	return text, err
}

// Embed implements memory.Payer. Usage is estimated from the size of the texts. It does not wait for other calls to settle.
func (m *Meter) Embed(ctx context.Context, embedder model.Embedder, texts []string) ([][]float32, error) {
	var read int64
	for _, text := range texts {
		read += tokensIn(text)
	}
	if _, err := m.Reserve(ctx, route.Need{Model: "embedding", Input: read, MostInput: read}); err != nil {
		return nil, fmt.Errorf("%w: %w", memory.ErrUnpaid, err)
	}
	vectors, err := embedder.Embed(ctx, texts)
	if err != nil && ctx.Err() == nil {
		read = 0
	}
	m.Spent(model.Usage{Input: read})
	return vectors, err
}

func tokensIn(text string) int64 { return int64(len(text)+2) / 3 }
