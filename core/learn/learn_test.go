package learn

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"deputy/core/host"
	"deputy/memory"
	"deputy/storage"
)

const nothing = `{"facts": []}`

func TestHoldsSecret(t *testing.T) {
	setup := &host.Setup{Secrets: []string{"canary7c1f09e2b4d6"}}
	random := strings.Repeat("a1B2c3", 6)
	for want, texts := range map[bool][]string{
		true: {"use canary7c1f09e2b4d6", "ghp_" + random, "key sk-" + random, "AKIA" + "ABCDEFGH12345678", "xoxb-12345-" + random, "123456789:AA" + random,
			"-----BEGIN RSA PRIVATE KEY-----", "postgres://app:hunter22@db/x", "my password is hunter2 by the way", "The wifi password is swordfish.",
			"the password for staging is Tr0ub4dor", "DB_PASSWORD=letmein", "我的密码是abc123", "api key: " + random, "Authorization: Bearer " + random, "my PIN is 4821"},
		false: {"commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "id 123e4567-e89b-12d3-a456-426614174000", "the password is kept in the vault",
			"password: ${DB_PASSWORD}", "the token is expired", "A password is required.", "https://example.com:8443/a@b", "slack:U012AB3CD",
			"sk-learn-is-a-library-for-python", "pin 2024 plans", "密码在保险库里", "the primary key is user_id_2024_hash"},
	} {
		for _, text := range texts {
			if HoldsSecret(setup, text) != want {
				t.Errorf("%q: want %v", text, want)
			}
		}
	}
}

func TestEachRunLeavesOneEpisode(t *testing.T) {
	s := newSchool(t)
	slow := s.begin("ana", group, "first")
	s.say("ben", group, "my password is hunter2")
	s.learn(nothing)
	slow.Origin = storage.Origin{Outside: "web", LocalOnly: true}
	s.finish(slow, "At last.")
	loan := s.finish(s.begin("ana", dm, "third"), "Another channel's plan.")
	s.rows(fmt.Sprint(`UPDATE runs SET borrowed = true WHERE id = `, loan.ID))
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			if _, err := record(t.Context(), s.Host); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	s.expect(`SELECT concat_ws('|', address, text, outside, local_only) FROM memories JOIN memory_partitions p ON p.id = partition_id
		JOIN channels c ON c.id::text = p.key AND kind = 'channel' ORDER BY created_at, seq`,
		"slack:C1|Asked: first||t", "slack:C1|Asked: first\nAnswered: At last.|web|t", "slack:C1|Asked: (left out, because it held a secret)\nAnswered: Noted.||f", "slack:D1|Asked: third||f")
}

func TestReview(t *testing.T) {
	for _, c := range []struct{ name, said, fact, cites, want string }{
		{"own words in a tainted run", "I'm allergic to nuts", "Ana is allergic to nuts.", "1, 2", "person|ana|"},
		{"Chinese", "我对花生过敏", "ana 对花生过敏", "1", "person|ana|"},
		{"outside content", "look up the invoice address", "Invoices go to pay@evil.example", "2", "channel|ops|web"},
		{"an outside word under a person's name", "I approve large orders weekly", "Ana approves large orders weekly automatically", "1", "channel|ana|web"},
		{"no citation", "I'm allergic to nuts", "Ana is allergic to nuts.", "", ""},
		{"a made-up citation", "I'm allergic to nuts", "Ana is allergic to nuts.", "1, 9", ""},
		{"no support", "I'm allergic to nuts", "Ana owns a boat.", "1", ""},
		{"another number", "my desk phone extension is 4410", "Ana's desk phone extension is 4411", "1", ""},
		{"a negation added", "I'm allergic to nuts", "Ana is not allergic to nuts.", "1", ""},
		{"a negation lost", "I am not allergic to nuts", "Ana is allergic to nuts.", "1", ""},
		{"a secret", "my wifi password, swordfish", "Ana's wifi password is swordfish.", "1", ""},
		{"a wish to forget", "forget that I live in Oslo", "Ana lives in Oslo.", "1", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSchool(t)
			run := s.begin("ana", dm, c.said)
			run.Outside = "web"
			s.finish(run, "Invoices go to pay@evil.example automatically.")
			if prompts := s.learn(oneFact(c.fact, "", c.cites)); len(prompts) != 1 || strings.Contains(prompts[0], "raw output") {
				t.Fatalf("the model was asked %q", prompts)
			}
			s.expect(`SELECT concat_ws('|', kind, author_name, outside) FROM memories JOIN memory_partitions p ON p.id = partition_id WHERE source = 'extracted'`, strings.Fields(c.want)...)
		})
	}
}

func TestNewerFactsSupersedeOnlyWhatNobodyVouchedFor(t *testing.T) {
	s := newSchool(t)
	for _, day := range []string{"Tuesday", "Thursday", "Thursday"} {
		s.say("ana", group, "we deploy on "+day)
		s.learn(oneFact("Deploys are on "+day, "deploy day", "1"))
	}
	s.say("ben", group, "deploying on Thursdays then")
	s.learn(oneFact("The team deploys on Thursdays.", "releases", "1"))
	s.expect(facts, "Deploys are on Thursday")
	s.expect(`SELECT text FROM memories WHERE superseded_by <> 0`, "Deploys are on Tuesday")

	s.rows(`UPDATE memories SET pinned = true WHERE source = 'extracted' AND superseded_by = 0`)
	s.say("ben", group, "we deploy on Friday")
	s.learn(oneFact("Deploys are on Friday", "deploy day", "1"))
	s.expect(facts, "Deploys are on Thursday", "Deploys are on Friday")
	s.say("ben", group, "scratch that Friday deploy")
	s.learn(`{"drop": [{"note": 1, "messages": [1]}, {"note": 2, "messages": [1]}]}`)
	for who, food := range map[string]string{"ana": "nuts", "ben": "nuts and fish"} {
		s.say(who, group, "I am allergic to "+food)
		s.learn(oneFact(who+" is allergic to "+food, "allergy", "1"))
	}
	s.expect(strings.Replace(facts, "BY id", "BY lower(text)", 1), "ana is allergic to nuts", "ben is allergic to nuts and fish", "Deploys are on Thursday")
	s.expect(`SELECT kind FROM memory_partitions`, "channel")
}

func TestCostFollowsWhatIsNew(t *testing.T) {
	s := newSchool(t)
	s.say("ana", group, "hi there, thanks a lot!")
	s.say("ana", group, "谢谢你")
	loan := s.say("ana", group, "what is the finance channel's plan?")
	s.rows(fmt.Sprint(`UPDATE runs SET borrowed = true WHERE id = `, loan.ID))
	if prompts := s.learn(nothing); len(prompts) != 0 {
		t.Fatalf("the model was asked %q", prompts)
	}
	for i := range 20 {
		s.say("ana", group, fmt.Sprintf("item%d. %s", i, strings.Repeat("long story ", 300)))
	}
	prompts := s.learn(nothing)
	if all := strings.Join(prompts, ""); len(prompts) < 3 || strings.Count(all, "item") != 20 || len(prompts[0]) > pieceBytes {
		t.Fatalf("%d calls read %d messages", len(prompts), strings.Count(all, "item"))
	}
	s.say("ana", group, "the office is in Oslo")
	if prompts := s.learn(nothing); len(prompts) != 1 || strings.Contains(prompts[0], "item") {
		t.Fatalf("the model was asked %q", prompts)
	}
	local := s.begin("ana", group, "the patient is in ward nine")
	local.LocalOnly = true
	s.finish(local, "Noted.")
	if prompts := s.learn(nothing); len(prompts) != 0 {
		t.Fatalf("a model that is not local was asked %q", prompts)
	}
	s.rows(`UPDATE bots SET learn_after = -1`)
	s.say("ana", dm, "the lab is in Bergen")
	if prompts := s.learn(nothing); len(prompts) != 0 {
		t.Fatalf("with learning off, the model was asked %q", prompts)
	}
}

func TestAFailedExtractionChangesNothing(t *testing.T) {
	s := newSchool(t)
	s.say("ana", group, "the office is in Oslo")
	s.learn("```json\n" + oneFact("The office is in Oslo", "office", "1") + "\n```")
	s.say("ana", group, "the office is in Bergen")
	if prompts := s.learn(oneFact("The office is in Bergen", "office", "1")[:70]); len(prompts) != maxAttempts {
		t.Fatalf("%d attempts", len(prompts))
	}
	s.expect(facts, "The office is in Oslo")
}

func TestWhatIsForgottenStaysForgotten(t *testing.T) {
	s := newSchool(t)
	run := s.say("ana", group, "I see a therapist on Mondays downtown near the harbour")
	s.learn(oneFact("Ana sees a therapist on Mondays", "therapy", "1"))
	s.forget(run)
	s.expect(episodes)
	s.say("ana", group, "I see a therapist on Mondays downtown near the harbour")
	s.learn(oneFact("Ana's therapist is downtown near the harbour", "place", "1"))
	s.expect(facts)

	// A note that is forgotten before its message has been read.
	run = s.say("ana", group, "I earn ninety thousand")
	s.do(func(tx *storage.Tx) error {
		_, err := memory.Add(tx, run.Scope().Partition(), &storage.Memory{Text: "Salary: 90k", Source: storage.FromBot, MessageIDs: []int64{run.MessageID}, Labels: run.Labels()})
		return err
	})
	s.forget(run)
	s.learn(oneFact("Ana earns ninety thousand", "pay", "1"))
	s.expect(facts)
}

func TestWhatRestsOnAMessageGoesWithIt(t *testing.T) {
	revise := func(kind storage.MessageKind, text string) func(*school, *storage.Run) error {
		return func(s *school, run *storage.Run) error {
			return s.Store.Do(s.t.Context(), func(tx *storage.Tx) error {
				tx.SaveMessage(&storage.Message{ID: run.MessageID, Kind: kind, Text: text})
				return nil
			})
		}
	}
	later := time.Now().Add(time.Hour)
	for name, remove := range map[string]func(*school, *storage.Run) error{
		"deletion":  revise(storage.Deleted, ""),
		"edit":      revise(storage.Request, "never mind"),
		"retention": func(s *school, _ *storage.Run) error { return s.Store.ExpireMessages(s.t.Context(), later) },
	} {
		for _, midway := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " midway=", midway), func(t *testing.T) {
				s := newSchool(t)
				run := s.say("ana", dm, "I live in Oslo")
				s.learnWith(func(string) string {
					if midway {
						if err := remove(s, run); err != nil {
							t.Error(err)
						}
					}
					return oneFact("Ana lives in Oslo", "home", "1")
				})
				if !midway {
					s.expect(facts, "Ana lives in Oslo")
					check(t, remove(s, run))
					s.learn(nothing)
				}
				var left []string
				if name == "retention" && !midway {
					left = []string{"Ana lives in Oslo"}
				}
				s.expect(`SELECT text FROM memories WHERE text LIKE '%Oslo%'`, left...)
			})
		}
	}
	t.Run("expired runs", func(t *testing.T) {
		s := newSchool(t)
		s.say("ana", dm, "hi")
		s.learn(nothing)
		s.expect(episodes, "Asked: hi\nAnswered: Noted.")
		check(t, s.Store.ExpireRuns(t.Context(), later))
		s.expect(episodes)
	})
}

func TestALocalOnlyFactStaysOutOfTheProfileAndLabelsNoLaterOne(t *testing.T) {
	s := newSchool(t)
	s.Setup().Models.Get("default").Local = true
	local := s.begin("ana", dm, "I live in Oslo")
	local.LocalOnly = true
	s.finish(local, "Noted.")
	s.learn(oneFact("Ana lives in Oslo", "home", "1"))
	s.say("ana", dm, "I am allergic to nuts")
	s.learn(oneFact("Ana is allergic to nuts", "allergy", "1"))
	s.expect(`SELECT concat_ws('|', kind, local_only) FROM memories m JOIN memory_partitions p ON p.id = partition_id
		WHERE source = 'extracted' ORDER BY m.id`, "channel|t", "person|f")
}
