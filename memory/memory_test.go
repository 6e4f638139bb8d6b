package memory_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"deputy/memory"
	"deputy/storage"
	"deputy/storage/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	here = storage.ChannelPartition(1, 1)
	only = []storage.Partition{here}
)

// within runs a test in a transaction on a database that holds the notes, oldest first.
func within(t *testing.T, notes []string, test func(tx *storage.Tx)) {
	t.Parallel()
	store, err := storage.Open(t.Context(), pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	err = store.Do(t.Context(), func(tx *storage.Tx) error {
		for _, text := range notes {
			if _, err := memory.Add(tx, here, &storage.Memory{Text: text, Source: storage.FromPerson}); err != nil {
				return err
			}
		}
		test(tx)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func texts(notes []storage.Memory, err error) (all []string) {
	if err != nil {
		return []string{err.Error()}
	}
	for _, note := range notes {
		all = append(all, note.Text)
	}
	return all
}

func TestSearchPutsTheRightNoteFirst(t *testing.T) {
	cases := []struct{ note, query string }{
		{"We deploy on Tuesdays", "when are we deploying?"},
		{"The kiwi server is old", "kiwi server"},
		{"The mango server is new", "server for mango"},
		{"Zoë likes the café", "CAFE"},
		{"Office: Hauptstraße", "hauptstrasse"},
		{"Paweł is in Łódź", "lodz"},
		{"𝐁𝐔𝐃𝐆𝐄𝐓 is fixed", "budget"},
		{"数据库密码每月更换", "数据库在哪里"},
		{"我的猫叫小白", "猫"},
		{"会議はサーバールームで", "ｻｰﾊﾞｰ"},
		{"서버가 서울에 있다", "서버는 어디"},
		{"Router 10.0.1.5", "what is 10.0.1.5?"},
		{"Printer 10.0.5.1", "10.0.5.1"},
		{"Raise max_open_files", "open files"},
		{"OPS-1234 is closed", "ops-1234"},
		{"OPS-4321 is stuck", "4321"},
	}
	var notes []string
	for _, c := range cases {
		notes = append(notes, c.note)
	}
	within(t, append(notes, "Server list", "Server plan"), func(tx *storage.Tx) {
		for _, c := range cases {
			if got := texts(memory.Search(tx, only, memory.Query{Text: c.query, Limit: 1})); !slices.Equal(got, []string{c.note}) {
				t.Errorf("%q found %q, want %q", c.query, got, c.note)
			}
		}
		for _, query := range []string{"zebra", "the", "%' \x00\xff", "小说", strings.Repeat("鲸", 9000)} {
			if got := texts(memory.Search(tx, only, memory.Query{Text: query})); len(got) > 0 {
				t.Errorf("%.20q found %q", query, got)
			}
		}
	})
}

func TestNotesStayInTheirScope(t *testing.T) {
	within(t, []string{"the launch is Friday", "the launch is Friday"}, func(tx *storage.Tx) {
		own, err := memory.Recall(tx, only, memory.Query{Text: "launch"}, storage.Origin{}, 4000)
		if err != nil || len(own) != 1 {
			t.Fatalf("a note stored twice: %v, %v", own, err)
		}
		for _, other := range [][]storage.Partition{{storage.ChannelPartition(1, 2)}, {storage.ChannelPartition(2, 1)}, {storage.PersonPartition(1, 1)}, {storage.TaskPartition(1, 1)}} {
			if got := slices.Concat(texts(memory.Recall(tx, other, memory.Query{Text: "launch"}, storage.Origin{}, 4000)), texts(memory.Search(tx, other, memory.Query{}))); got != nil {
				t.Errorf("%v sees %q", other, got)
			}
			if gone, err := memory.Forget(tx, other[0], own[0].ID); !errors.Is(err, memory.ErrNotFound) {
				t.Errorf("%v deleted %v, %v", other, gone, err)
			}
		}
		if gone, err := memory.Forget(tx, here, own[0].ID); gone == nil || texts(memory.Recall(tx, only, memory.Query{Text: "launch"}, storage.Origin{}, 4000)) != nil {
			t.Errorf("the note was not forgotten: %v", err)
		}
	})
}

func TestRecallAddsTheNewestNotesAndLengthIsBounded(t *testing.T) {
	within(t, []string{"kiwi", "n1", "n2", "n3", "n4", "n5"}, func(tx *storage.Tx) {
		if got := texts(memory.Recall(tx, only, memory.Query{Text: "kiwi"}, storage.Origin{}, 4000)); !slices.Equal(got, []string{"kiwi", "n5", "n4", "n3", "n2"}) {
			t.Errorf("recalled %q", got)
		}
		longest := strings.Repeat("x", memory.MaxNote)
		for text, want := range map[string]error{" ": memory.ErrLength, longest + "x": memory.ErrLength, longest: nil, "a\x00\xff": nil} {
			if _, err := memory.Add(tx, here, &storage.Memory{Text: text, Source: storage.FromPerson}); !errors.Is(err, want) {
				t.Errorf("%.10q: %v, want %v", text, err, want)
			}
		}
	})
}
