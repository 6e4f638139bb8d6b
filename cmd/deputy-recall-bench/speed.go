package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"deputy/memory"
	"deputy/storage"
)

const allowance = 6000

// speed fills channels with the turns, repeated, and times a run's recall in the first: alone, then among the others.
// The questions are the data's own, so their words are as common in the channel as they are in the data.
func (b bench) speed(conversations []conversation, entries, size int) error {
	var turns []memory.Record
	var questions []string
	for _, c := range conversations {
		turns = append(turns, c.turns...)
		for _, q := range c.questions {
			questions = append(questions, q.Question)
		}
	}
	records := make([]memory.Record, size)
	for i := range records {
		r := turns[i%len(turns)]
		r.ID, r.Time = strconv.Itoa(i), r.Time.AddDate(0, 0, i/len(turns))
		records[i] = r
	}
	for channel, stored := 0, 0; stored < entries; channel++ {
		batch, start := records[:min(size, entries-stored)], time.Now()
		if err := b.load(channel, batch); err != nil {
			return err
		}
		stored += len(batch)
		fmt.Printf("Imported %d entries in %.1f s\n", len(batch), time.Since(start).Seconds())
		if channel > 0 && stored < entries {
			continue
		}
		fmt.Printf("%d entries in the channel, %d in all:\n", size, stored)
		if err := b.time("questions", questions); err != nil {
			return err
		}
		if err := b.time("the 8 commonest words", slices.Repeat([]string{commonest(turns, 8)}, 200)); err != nil {
			return err
		}
	}
	return nil
}

func commonest(turns []memory.Record, n int) string {
	holders := map[string]int{}
	for _, turn := range turns {
		for _, term := range memory.Terms(turn.Text) {
			holders[term]++
		}
	}
	terms := slices.SortedFunc(maps.Keys(holders), func(a, b string) int { return holders[b] - holders[a] })
	return strings.Join(terms[:min(n, len(terms))], " ")
}

func (b bench) time(what string, queries []string) error {
	var took []time.Duration
	for _, text := range queries {
		start := time.Now()
		err := b.store.Do(b.ctx, func(tx *storage.Tx) error {
			_, err := memory.Recall(tx, []storage.Partition{partition(0), storage.GlobalPartition(1)}, memory.Query{Text: text}, storage.Origin{}, allowance)
			return err
		})
		if err != nil {
			return err
		}
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	at := func(percent int) float64 { return took[(len(took)-1)*percent/100].Seconds() * 1000 }
	fmt.Printf("  %s (%d): p5 %.1f ms, p50 %.1f ms, p95 %.1f ms\n", what, len(took), at(5), at(50), at(95))
	return nil
}
