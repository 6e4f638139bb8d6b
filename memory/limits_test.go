package memory_test

import (
	"strings"
	"testing"
	"time"

	"deputy/memory"
)

func TestAnImportPastItsLimitIsRefused(t *testing.T) {
	refused := func(want string, records []memory.Record, err error) {
		if t.Helper(); len(records) > 0 || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d records and %v, want %q", len(records), err, want)
		}
	}
	records, err := memory.ReadMarkdown(strings.NewReader(strings.Repeat("x", 4<<20+1)))
	refused("larger than 4 MiB", records, err)
	if testing.Short() {
		return
	}
	records, err = memory.ReadLines(strings.NewReader(strings.Repeat(" ", 128<<20+1)), time.UTC)
	refused("larger than 128 MiB", records, err)
	records, err = memory.ReadLines(strings.NewReader(strings.Repeat(`{"text":"x"}`+"\n", 250_001)), time.UTC)
	refused("more than 250000 entries", records, err)
}
