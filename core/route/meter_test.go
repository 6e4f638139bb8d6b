package route

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"deputy/core/model"
)

// free is a meter with no limit.
type free struct {
	party Party
	spent *[]model.Usage
}

func (f free) Party() Party                                      { return f.party }
func (free) Reserve(_ context.Context, need Need) (int64, error) { return need.Output, nil }
func (free) Await(context.Context, Need) error                   { return nil }

func (f free) Spent(u model.Usage) {
	if f.spent != nil {
		*f.spent = append(*f.spent, u)
	}
}

func TestANoisyPartyDoesNotHoldUpAQuietOne(t *testing.T) {
	for name, noisy := range map[string]func(i int64) Party{
		"person in one channel":   func(int64) Party { return Party{1, 1, 2} },
		"person in many channels": func(i int64) Party { return Party{1, 10 + i, 2} },
		"channel of many people":  func(i int64) Party { return Party{1, 2, 10 + i} },
		"bot":                     func(i int64) Party { return Party{2, 10 + i, 10 + i} },
	} {
		for _, m := range []*Model{{Concurrency: 1}, {RequestsPerMinute: 60}} {
			synctest.Test(t, func(t *testing.T) {
				m.Model = failing(func(model.Request) model.Failure { time.Sleep(time.Second); return "" })
				r, began := New([]*Model{m}), time.Now()
				var all sync.WaitGroup
				for i := range int64(50) {
					all.Go(func() { _, _ = r.Complete(t.Context(), free{party: noisy(i)}, "", false, fixed(model.Request{})) })
				}
				synctest.Wait()
				if _, err := r.Complete(t.Context(), free{party: Party{1, 1, 1}}, "", false, fixed(model.Request{})); err != nil || time.Since(began) > 4*time.Second {
					t.Errorf("behind a noisy %s: %v after %v", name, err, time.Since(began))
				}
				all.Wait()
			})
		}
	}
}

func TestACallThatIsCutShortIsEstimatedAndARefusedOneIsFree(t *testing.T) {
	broken := &Model{Name: "broken", Fallback: []string{"refusing"}, Model: failing(func(r model.Request) model.Failure {
		r.OnText("123456789")
		return model.Unavailable
	})}
	refusing := &Model{Name: "refusing", Model: failing(func(model.Request) model.Failure { return model.Unavailable })}
	var spent []model.Usage
	_, _ = New([]*Model{broken, refusing}).Complete(t.Context(), free{spent: &spent}, "broken", false, fixed(model.Request{System: "123456", OnText: func(string) {}}))
	if got := fmt.Sprint(spent); got != "[{2 0 3} {0 0 0}]" {
		t.Errorf("spent %s", got)
	}
}

func TestACeilingThatTheServerRefusesIsLowered(t *testing.T) {
	var asked []int64
	r := New([]*Model{{Model: answerer(func(r model.Request) (model.Response, error) {
		if asked = append(asked, r.MaxOutput); r.MaxOutput > 4096 {
			return model.Response{}, &model.Error{Failure: model.Rejected, Detail: "max_tokens is too large"}
		}
		return model.Response{}, nil
	})}})
	for range 2 {
		if _, err := r.Complete(t.Context(), free{}, "", false, fixed(model.Request{})); err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprint(asked); got != "[16000 8000 4000 4000]" {
		t.Errorf("asked for %s", got)
	}
}
