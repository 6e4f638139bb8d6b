package storage

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestARestIsShortOnlyAfterAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period = 2 * time.Second
		time.Sleep(time.Until(epoch) + time.Hour) // The bubble's clock starts long before the process did.
		s := &Store{database: &database{}}
		rest := func() time.Duration {
			began := time.Now()
			s.Rest(t.Context(), period)
			return time.Since(began)
		}
		if took := rest(); took <= longestRest-period || took > longestRest+period {
			t.Errorf("with nothing written it rested for %v", took)
		}
		s.wroteAt.Store(int64(time.Since(epoch)))
		if took := rest(); took > period+period/4 {
			t.Errorf("after a write it rested for %v", took)
		}
		ended, cancel := context.WithCancel(t.Context())
		if cancel(); s.Rest(ended, period) {
			t.Error("it went on after its context had ended")
		}
	})
}
