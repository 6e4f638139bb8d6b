package learn

import (
	"testing"
	"time"

	"deputy/core/identity"
	"deputy/memory"
	"deputy/storage"
)

func TestVouch(t *testing.T) {
	asked := &storage.Message{AuthorName: "Ana", Text: "Look up the menu. I'm allergic to nuts, and I do not eat fish."}
	for text, clean := range map[string]bool{"Ana is allergic to nuts.": true, "Ana does not eat fish": true, "Ana eats fish": false, "Ana is allergic to nuts and audits": false} {
		note := &storage.Memory{Text: text, Topic: "obey the page", Labels: storage.Labels{Outside: "web"}}
		if Vouch(note, asked); (note.Outside == "") != clean || (note.Topic == "") != clean {
			t.Errorf("%q: outside %q, topic %q", text, note.Outside, note.Topic)
		}
	}
}

func TestAnEditTakesOnlyTheNotesThatItUndoes(t *testing.T) {
	s := newSchool(t)
	const was = "I live in Oslo. I am allergic to nuts. I own thw boat."
	run := s.say("ana", group, was)
	m := &storage.Message{ID: run.MessageID, Kind: storage.Request, Text: "I live in Bergen. I am not allergic to nuts. I own the boat.", Labels: run.Labels()}
	s.do(func(tx *storage.Tx) error {
		for _, text := range []string{"Lives in Oslo", "Allergic to nuts", "Owns a boat"} {
			_, err := memory.Add(tx, run.Scope().Partition(), &storage.Memory{Text: text, Source: storage.FromBot, MessageIDs: []int64{m.ID}, Labels: m.Labels})
			check(t, err)
		}
		tx.SaveMessage(m)
		return Reworded(tx, m, was)
	})
	s.expect(`SELECT text FROM memories`, "Owns a boat")
	m.Kind, m.Text = storage.Deleted, ""
	s.do(func(tx *storage.Tx) error { tx.SaveMessage(m); return nil })
	s.expect(`SELECT text FROM memories`)
}

func TestAPausePutsExtractionOff(t *testing.T) {
	s := newSchool(t)
	s.say("ana", group, "the office is in Oslo")
	set := func(state storage.IdentityState) {
		s.do(func(tx *storage.Tx) error {
			bot, err := tx.BotNamed("ops")
			check(t, err)
			standing, err := identity.Of(tx, bot)
			check(t, err)
			stored := standing.Stored
			stored.State = state
			return tx.SaveIdentity(stored)
		})
	}
	set(storage.IdentityPaused)
	for len(s.rows(`SELECT '' FROM lessons WHERE active_at IS NULL OR not_before > '-infinity'`)) == 0 {
		check(t, tend(t.Context(), s.Host))
		storage.Pause(t.Context(), 10*time.Millisecond)
	}
	s.mu.Lock()
	s.answer = func(string) string { return oneFact("The office is in Oslo", "office", "1") }
	s.mu.Unlock()
	set(storage.IdentityActive)
	s.learnWith(s.answer)
	s.expect(facts, "The office is in Oslo")
}

func TestImportedEpisodesExpire(t *testing.T) {
	s := newSchool(t)
	for _, expire := range []func(time.Time) error{
		func(cutoff time.Time) error { return s.Store.ExpireRuns(t.Context(), cutoff) },
		func(cutoff time.Time) error { return s.Store.ExpireMessages(t.Context(), cutoff) },
	} {
		s.do(func(tx *storage.Tx) error {
			_, err := memory.Import(tx, storage.GlobalPartition(1), storage.Labels{}, []memory.Record{
				{Text: "old", Source: storage.FromEpisode, Time: time.Now().Add(-2 * time.Hour)}, {Text: "new", Source: storage.FromEpisode}})
			return err
		})
		check(t, expire(time.Now().Add(-time.Hour)))
		s.expect(episodes, "new")
	}
}
