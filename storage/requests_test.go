package storage

import (
	"errors"
	"testing"
	"time"
)

func TestAPreambleIsStoredOnceAndOutlastsRollbackAndRetention(t *testing.T) {
	s, other := pair(t)
	run, undone := &Run{ID: 7}, errors.New("undone")
	record := func(s *Store, outcome error) error {
		return s.Do(t.Context(), func(tx *Tx) error {
			tx.AddRequests(run, []Sending{{Preamble: &Preamble{System: "Be brief."}}})
			return errors.Join(tx.Flush(), outcome)
		})
	}
	first := func() *Preamble {
		return get(t, s, func(tx *Tx) (*Sending, error) { return tx.Sending(run, 0) }).Preamble
	}

	if err := record(s, undone); !errors.Is(err, undone) {
		t.Fatal(err)
	}
	if check(t, record(s, nil)); first() == nil {
		t.Fatal("a preamble that was rolled back passed for stored")
	}
	check(t, record(other, nil))
	execute(t, s, `UPDATE preambles SET used_at = now() - interval '9 minutes'`)
	check(t, record(s, nil))
	if count(t, s, "requests") != 3 || count(t, s, "preambles") != 1 || count(t, s, "preambles WHERE used_at < now() - interval '8 minutes'") != 1 {
		t.Fatal("three requests should share one preamble, which a node writes once")
	}

	if check(t, s.ExpireRuns(t.Context(), time.Now())); first() == nil {
		t.Fatal("retention took a preamble that a node counts on")
	}
	if check(t, s.ExpireRuns(t.Context(), time.Now().Add(preambleGrace))); first() != nil {
		t.Fatal("retention left an old preamble")
	}
	s.preambles.since = s.preambles.since.Add(-preambleGrace)
	if check(t, record(s, nil)); first() == nil {
		t.Fatal("the preamble was not stored again")
	}
}
