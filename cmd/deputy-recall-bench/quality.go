package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"deputy/memory"
	"deputy/storage"
)

type conversation struct {
	turns     []memory.Record
	questions []question
}

type question struct {
	Question string
	Evidence []string
	Category int
}

// readLoCoMo keeps each turn's speaker, date and text, and the questions in categories 1 to 4 that have evidence.
func readLoCoMo(path string) (all []conversation, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var samples []struct {
		Conversation map[string]json.RawMessage
		QA           []question
	}
	if err := json.Unmarshal(data, &samples); err != nil {
		return nil, err
	}
	for _, sample := range samples {
		c := conversation{questions: slices.DeleteFunc(sample.QA, func(q question) bool { return q.Category > 4 || len(q.Evidence) == 0 })}
		for n := 1; sample.Conversation[fmt.Sprint("session_", n)] != nil; n++ {
			var date string
			var turns []struct {
				ID            string `json:"dia_id"`
				Speaker, Text string
			}
			name := fmt.Sprint("session_", n)
			err := errors.Join(json.Unmarshal(sample.Conversation[name], &turns), json.Unmarshal(sample.Conversation[name+"_date_time"], &date))
			at, badDate := time.Parse("3:04 pm on 2 January, 2006", date)
			if err := errors.Join(err, badDate); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			for _, turn := range turns {
				c.turns = append(c.turns, memory.Record{ID: turn.ID, Text: turn.Text, Author: turn.Speaker, Time: at})
			}
		}
		if len(c.turns) > 0 && len(c.questions) > 0 {
			all = append(all, c)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no conversation with questions")
	}
	return all, nil
}

// quality prints the share of each question's evidence that is among the ten best entries, averaged.
func (b bench) quality(conversations []conversation) error {
	var total, questions float64
	for i, c := range conversations {
		if err := b.load(i, c.turns); err != nil {
			return err
		}
		var sum float64
		for _, q := range c.questions {
			found, err := storage.Get(b.ctx, b.store, func(tx *storage.Tx) ([]storage.Memory, error) {
				return memory.Search(tx, []storage.Partition{partition(i)}, memory.Query{Text: q.Question, Limit: 10})
			})
			if err != nil {
				return err
			}
			for _, id := range q.Evidence {
				if slices.ContainsFunc(found, func(m storage.Memory) bool { return m.ExternalID == id }) {
					sum += 1 / float64(len(q.Evidence))
				}
			}
		}
		fmt.Printf("Conversation %d: %.1f%% on %d questions\n", i+1, 100*sum/float64(len(c.questions)), len(c.questions))
		total, questions = total+sum, questions+float64(len(c.questions))
	}
	fmt.Printf("Evidence recall@10: %.1f%% on %.0f questions\n", 100*total/questions, questions)
	return nil
}
