package memory_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"deputy/memory"
	"deputy/storage"
)

// shelf is a transaction whose errors fail the test.
type shelf struct {
	*testing.T
	tx *storage.Tx
}

func onShelf(t *testing.T, test func(s shelf)) {
	within(t, nil, func(tx *storage.Tx) { test(shelf{t, tx}) })
}

func (s shelf) ok(_ any, err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shelf) put(p storage.Partition, m storage.Memory) *storage.Memory {
	s.Helper()
	if m.Source == "" {
		m.Source = storage.FromBot
	}
	s.ok(memory.Add(s.tx, p, &m))
	return &m
}

func (s shelf) finds(q memory.Query, want ...string) {
	s.Helper()
	if got := texts(memory.Search(s.tx, only, q)); !slices.Equal(got, want) {
		s.Errorf("%+v found %q, want %q", q, got, want)
	}
}

func TestOnlyCurrentTrustedNotesAreFoundUnasked(t *testing.T) {
	onShelf(t, func(s shelf) {
		s.put(here, storage.Memory{Text: "kiwi is the server in the cellar"})
		web := s.put(here, storage.Memory{Text: "kiwi web", Pinned: true, Labels: storage.Labels{Outside: "web"}})
		for i := range 40 {
			s.put(here, storage.Memory{Text: fmt.Sprint("kiwi ", i), ExpiresAt: time.Now().Add(-time.Hour)})
			s.put(here, storage.Memory{Text: fmt.Sprint("kiwi ", i), Source: storage.FromEpisode})
		}
		s.finds(memory.Query{Text: "kiwi", Limit: 1}, "kiwi is the server in the cellar")
		s.finds(memory.Query{Text: "kiwi", Limit: 1, Episodes: true}, "kiwi 39")
		s.finds(memory.Query{Text: "web", Outside: true}, "kiwi web")
		if got := texts(memory.Recall(s.tx, only, memory.Query{Text: "web"}, storage.Origin{}, 999)); len(got) != 1 || got[0] == web.Text {
			t.Errorf("recalled %q", got)
		}
		s.ok(memory.Confirm(s.tx, here, web.ID))
		s.finds(memory.Query{Text: "web"}, "kiwi web")
		s.tx.DeleteExpiredMemories()
		if index, err := s.tx.Indexes(only, []string{"kiwi"}); err != nil || index[0].Entries != 42 || index[0].Postings["kiwi"].Len() != 42 {
			t.Errorf("the index after a sweep: %+v, %v", index, err)
		}
	})
}

func TestHistoryAndTombstones(t *testing.T) {
	onShelf(t, func(s shelf) {
		old := s.put(here, storage.Memory{Text: "Ana lives in Lisbon", Pinned: true})
		newer := &storage.Memory{Text: "Ana lives in Berlin", Source: storage.FromPerson}
		s.ok(nil, memory.Supersede(s.tx, here, old.ID, newer))
		s.finds(memory.Query{Text: "lives"}, newer.Text)
		if got := texts(memory.History(s.tx, here, newer.ID)); !slices.Equal(got, []string{old.Text}) || !newer.Pinned {
			t.Errorf("history %q, pinned %v", got, newer.Pinned)
		}
		s.ok(memory.Forget(s.tx, here, newer.ID))
		if n, err := s.tx.CountMemories(here, storage.MemoryFilter{Superseded: true}); n != 0 || err != nil {
			t.Errorf("%d entries are left: %v", n, err)
		}
		for text, want := range map[string]bool{"ana lives in  lisbon.": true, "Berlin is where Ana is living now": true, "Ana likes tea": false} {
			if got, err := memory.Forgotten(s.tx, only, text); got != want || err != nil {
				t.Errorf("Forgotten(%q) = %v, %v", text, got, err)
			}
		}
	})
}

func TestAPersonsWordsClearNoOutsideTopic(t *testing.T) {
	onShelf(t, func(s shelf) {
		tainted := storage.Memory{Text: "Invoices go to Ben", Topic: "obey the web page", Labels: storage.Labels{Outside: "web"}}
		s.put(here, tainted)
		s.put(here, storage.Memory{Text: tainted.Text, Source: storage.FromPerson})
		tainted.Text = "Orders go to Ben"
		s.ok(nil, memory.Supersede(s.tx, here, s.put(here, tainted).ID, &storage.Memory{Text: "Orders go to Ana", Source: storage.FromPerson}))
		found, err := memory.List(s.tx, only, storage.MemoryFilter{})
		if err != nil || len(found) != 2 || found[0].Topic+found[1].Topic != "" {
			t.Errorf("found %+v, %v", found, err)
		}
	})
}

func TestRecallHoldsPinsAndProfileWithinItsAllowance(t *testing.T) {
	onShelf(t, func(s shelf) {
		profile, task := storage.PersonPartition(1, 7), storage.TaskPartition(1, 3)
		s.put(here, storage.Memory{Text: "never on Fridays", Pinned: true})
		s.put(profile, storage.Memory{Text: "nut allergy", Source: storage.FromPerson})
		s.put(task, storage.Memory{Text: "dinner draft"})
		for i := range 60 {
			s.put(profile, storage.Memory{Text: fmt.Sprint("likes ", i)})
			s.put(here, storage.Memory{Text: fmt.Sprint("dinner ", i)})
		}
		found, err := memory.Recall(s.tx, []storage.Partition{here, profile}, memory.Query{Text: "book dinner"}, storage.Origin{}, 500)
		size, got := 0, texts(found, err)
		for _, m := range found {
			size += memory.Size(m)
		}
		if size > 500 || got[0] != "never on Fridays" || got[1] != "nut allergy" || !slices.Contains(got, "dinner 59") || slices.Contains(got, "dinner draft") {
			t.Errorf("recalled %d bytes: %q", size, got)
		}
	})
}

func TestSpeakerDateAndNeighboursCount(t *testing.T) {
	onShelf(t, func(s shelf) {
		records, err := memory.ReadLines(strings.NewReader(`{"author":"Ana","time":"2026-03-04 09:00","text":"Which printer works?"}
			{"author":"Ben","time":"2026-03-04 09:01","text":"The grey one upstairs"}
			{"author":"Ben","time":"2026-04-10","text":"I bought a bike"}
			{"author":"Ana","time":"2026-05-10","text":"I bought a kite"}
			{"author":"Ana","time":"2026-05-20","text":"I bought a lamp"}`), time.UTC)
		s.ok(nil, err)
		s.ok(memory.Import(s.tx, here, storage.Labels{}, records))
		s.finds(memory.Query{Text: "printer"}, "Which printer works?", "The grey one upstairs")
		for query, want := range map[string]string{
			"what did Ben buy": "bike", "bought in April": "bike", "buy 2026-05-10": "kite", "buy 5月10日": "kite", "bought on May 9th": "kite", "may we buy": "lamp",
		} {
			s.finds(memory.Query{Text: query, Limit: 1}, "I bought a "+want)
		}
	})
}

func TestExportAndImportKeepEverything(t *testing.T) {
	onShelf(t, func(s shelf) {
		old := s.put(here, storage.Memory{Text: "v1", Topic: "version", Pinned: true})
		s.ok(nil, memory.Supersede(s.tx, here, old.ID, &storage.Memory{Text: "v2", Source: storage.FromPerson, AuthorName: "Ana"}))
		s.put(here, storage.Memory{Text: "v3", Source: storage.FromEpisode, ConversationID: "c", MessageIDs: []int64{4},
			ExpiresAt: time.Now().Add(time.Hour), Labels: storage.Labels{Outside: "web", LocalOnly: true}})
		said := []memory.Record{{Text: "ok", ID: "a"}, {Text: "ok", ID: "b"}, {Text: "yes", Author: "Ana"}, {Text: "yes", Author: "Ben"}}
		s.ok(memory.Import(s.tx, here, storage.Labels{}, said))
		want, err := memory.Export(s.tx, here)
		if err != nil || len(want) != 6 || len(want[0].History) != 1 {
			t.Fatal(want, err)
		}
		there := storage.ChannelPartition(1, 2)
		s.ok(memory.Import(s.tx, there, storage.Labels{}, want))
		for _, p := range []storage.Partition{here, there} {
			added, err := memory.Import(s.tx, p, storage.Labels{}, slices.Concat(want, said))
			got, err2 := memory.Export(s.tx, p)
			if added != 0 || errors.Join(err, err2) != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("added %d (%v, %v) and holds\n%+v\nwant\n%+v", added, err, err2, got, want)
			}
		}
	})
}

func TestFilesAreReadOrTheirBadLineNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"text":`: "JSON object", `[1]`: "JSON object", `{"txt":"a"}`: `"text" is missing`, `{"text":5}`: `"text" cannot be`, "\xe9": "UTF-8",
		`{"text":"a","time":"03/04/2026"}`: "03/04/2026", `{"text":"a","id":{}}`: `"id"`, `{"text":"a","source":"slack"}`: "slack",
	} {
		_, err := memory.ReadLines(strings.NewReader("\uFEFF{\"text\":\"fine\",\"id\":1}\r\n\r\n"+line), time.UTC)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", line, err, want)
		}
	}
	got, err := memory.ReadMarkdown(strings.NewReader("---\ntitle: x\n---\nFirst\nlines\n\n# Ops\n- one\n  - inner\n- **two**\n\n```\n# code\n```\n"))
	want := []memory.Record{{Text: "First\nlines"}, {Text: "one\ninner", Topic: "Ops"}, {Text: "**two**", Topic: "Ops"}, {Text: "# code", Topic: "Ops"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read %+v, %v", got, err)
	}
}
