package route

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"deputy/core/model"
)

func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true"), flag.Set("rapid.checks", "1000")); err != nil {
		panic(err)
	}
	m.Run()
}

type answerer func(model.Request) (model.Response, error)

func (a answerer) Complete(_ context.Context, request model.Request) (model.Response, error) {
	return a(request)
}

// failing answers with the failure that it is given, and succeeds on "".
func failing(with func(model.Request) model.Failure) answerer {
	return func(request model.Request) (model.Response, error) {
		if failure := with(request); failure != "" {
			return model.Response{}, &model.Error{Failure: failure}
		}
		return model.Response{}, nil
	}
}

func fixed(request model.Request) func(*Model, int) model.Request {
	return func(*Model, int) model.Request { return request }
}

func filling(_ *Model, room int) model.Request {
	return model.Request{System: strings.Repeat("x", room)}
}

var withImage = model.Request{Messages: []model.Message{{Role: model.User, Parts: []model.Part{{Image: &model.Image{}}}}}}

func TestNoModels(t *testing.T) {
	for _, r := range []*Router{nil, {}, New(nil)} {
		if _, err := r.Complete(t.Context(), free{}, "a", false, filling); !errors.Is(err, ErrNoModel) || len(r.Names()) > 0 {
			t.Errorf("got %v", err)
		}
	}
}

func TestFallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked string
		var fails map[string]model.Failure
		named := func(name string, fallback ...string) *Model {
			return &Model{Name: name, Fallback: fallback, Model: failing(func(model.Request) model.Failure {
				asked += name
				return fails[name]
			})}
		}
		r := New([]*Model{named("a", "b", "a", "gone", "b", "c"), named("b", "d"), named("c"), named("d")})
		expect := func(a, b, c model.Failure, order string, want model.Failure) {
			t.Helper()
			asked, fails = "", map[string]model.Failure{"a": a, "b": b, "c": c}
			_, err := r.Complete(t.Context(), free{}, "a", false, fixed(model.Request{}))
			if asked != order || (want != "" || err != nil) && !failedAs(err, want) {
				t.Errorf("asked %s and got %v; want %s and %q", asked, err, order, want)
			}
		}
		expect("", "", "", "a", "")
		expect(model.Unauthorized, model.Rejected, model.Rejected, "abc", model.Unauthorized)
		expect(model.Rejected, model.Overflow, model.Rejected, "abc", model.Overflow)
		expect(model.Unavailable, model.Overflow, model.Rejected, "abc", model.Unavailable)
		expect("", "", "", "b", "")
		expect(model.Unavailable, model.Rejected, model.Rejected, "bca", model.Unavailable)
		time.Sleep(minRest)
		expect("", "", "", "a", "")
	})
}

func TestLocalOnlyStaysLocal(t *testing.T) {
	failures := rapid.SampledFrom([]model.Failure{"", model.Unavailable, model.Unauthorized, model.Overflow, model.Rejected})
	rapid.Check(t, func(t *rapid.T) {
		all := []string{"a", "b", "c", "d", "e"}
		names := rapid.SampledFrom(all)
		var models, reached []*Model
		for _, name := range all {
			m := &Model{Name: name, Local: rapid.Bool().Draw(t, "local"), Vision: rapid.Bool().Draw(t, "vision"),
				Mask: rapid.Bool().Draw(t, "mask"), Window: 4000, Fallback: rapid.SliceOfN(names, 0, 5).Draw(t, "fallback")}
			m.Model = failing(func(model.Request) model.Failure {
				reached = append(reached, m)
				return failures.Draw(t, "failure")
			})
			models = append(models, m)
		}
		isLocal := func(m *Model) bool { return m.Local }
		r := New(models)
		for range 6 {
			reached = nil
			localOnly := rapid.Bool().Draw(t, "localOnly")
			_, err := r.Complete(context.Background(), free{}, names.Draw(t, "name"), localOnly, func(m *Model, room int) model.Request {
				request := filling(m, room)
				request.Messages = withImage.Messages
				return request
			})
			if nowhere := localOnly && !slices.ContainsFunc(models, isLocal); errors.Is(err, ErrNoLocal) != nowhere || (len(reached) == 0) != nowhere {
				t.Fatalf("reached %d models and got %v", len(reached), err)
			}
			if remote := slices.DeleteFunc(reached, isLocal); localOnly && len(remote) > 0 {
				t.Fatalf("a local-only request reached %s", remote[0].Name)
			}
		}
	})
}

func TestLimitsWaitInOrderAndEndWithTheContext(t *testing.T) {
	for want, m := range map[string]*Model{
		"[0@0s 1@0s 3@5s 4@5s]": {Concurrency: 2},
		"[0@0s 1@2s 3@4s 4@6s]": {RequestsPerMinute: 30},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, starts := time.Now(), make([]string, 5)
			m.Model = failing(func(request model.Request) model.Failure {
				starts[request.Stable] = fmt.Sprint(request.Stable, "@", time.Since(began))
				time.Sleep(5 * time.Second)
				return ""
			})
			r := New([]*Model{m})
			var all sync.WaitGroup
			for i, patience := range []time.Duration{time.Hour, time.Hour, time.Second, time.Hour, time.Hour} {
				all.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					if _, err := r.Complete(ctx, free{}, "", false, fixed(model.Request{Stable: i})); errors.Is(err, context.DeadlineExceeded) != (i == 2) {
						t.Errorf("request %d: %v", i, err)
					}
				})
				synctest.Wait()
			}
			all.Wait()
			if got := fmt.Sprint(slices.Delete(starts, 2, 3)); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func holding(limit int) *Model {
	return &Model{Model: failing(func(request model.Request) model.Failure {
		time.Sleep(time.Second)
		if Size(request) > limit {
			return model.Overflow
		}
		return ""
	})}
}

func TestRoomIsLearnedAndForgotten(t *testing.T) {
	if room := (&Model{Window: 8000}).Room(); room != 18_000 {
		t.Errorf("8,000 tokens gave %d bytes", room)
	}
	for _, limit := range []int{250_000, 20_000, minRoom} {
		synctest.Test(t, func(t *testing.T) {
			m := holding(limit)
			r := New([]*Model{m})
			var all sync.WaitGroup
			for range 20 {
				all.Go(func() {
					if _, err := r.Complete(t.Context(), free{}, "", false, filling); err != nil {
						t.Error(err)
					}
				})
			}
			all.Wait()
			time.Sleep(forgetEvery / 2)
			if room := m.Room(); room > limit || room < limit/2 {
				t.Errorf("learned %d for a limit of %d", room, limit)
			}
			time.Sleep(1000 * forgetEvery)
			if room := m.Room(); room != unknownRoom {
				t.Errorf("the room stayed at %d", room)
			}
		})
	}
}

func TestHopelessRequestsTeachNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := holding(0)
		r := New([]*Model{m})
		for tries, build := range map[time.Duration]func(*Model, int) model.Request{1: fixed(filling(m, 9000)), 1 + maxShrinks: filling} {
			began := time.Now()
			_, err := r.Complete(t.Context(), free{}, "", false, build)
			if took := time.Since(began); !failedAs(err, model.Overflow) || took != tries*time.Second || m.Room() != unknownRoom {
				t.Errorf("got %v after %v, and a room of %d", err, took, m.Room())
			}
		}
	})
}

func TestImages(t *testing.T) {
	for _, c := range []struct {
		vision  bool
		onImage model.Failure
		want    []string
	}{{false, "", []string{unseenImage}}, {true, "", []string{""}}, {true, model.Rejected, []string{"", unseenImage}}} {
		var seen []string
		r := New([]*Model{{Vision: c.vision, Model: failing(func(request model.Request) model.Failure {
			seen = append(seen, request.Messages[0].Parts[0].Text)
			if HasImage(request.Messages[0]) {
				return c.onImage
			}
			return ""
		})}})
		if _, err := r.Complete(t.Context(), free{}, "", false, fixed(withImage)); err != nil || !slices.Equal(seen, c.want) || !HasImage(withImage.Messages[0]) {
			t.Errorf("%+v: saw %q, %v", c, seen, err)
		}
	}
}

func TestPlainPathAllocatesNothing(t *testing.T) {
	r := New([]*Model{{Concurrency: 1, Model: failing(func(model.Request) model.Failure { return "" })}})
	ctx, build := t.Context(), fixed(model.Request{Messages: []model.Message{model.Text(model.User, "hi")}})
	if allocs := testing.AllocsPerRun(100, func() { _, _ = r.Complete(ctx, free{}, "", false, build) }); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}
