// Package task keeps the work that a bot does in the background: its plan, its checklist, what it is told on
// the way, and its report. Package run does the work.
package task

import (
	"cmp"
	"fmt"
	"slices"

	"deputy/core/approve"
	"deputy/core/errand"
	"deputy/core/gate"
	"deputy/core/say"
	"deputy/storage"
)

const (
	// maxOpen bounds a person's open tasks in a channel.
	maxOpen             = 10
	maxNotes, noteChars = 100, 4_000
)

// Start stores a task that a run has given a goal, shows its checklist and sets it to work with that run's authority
// and origin. request is in the requester's own words, and context is anything else that it should know.
func Start(tx *storage.Tx, from *storage.Run, t *storage.Task, request, context string) error {
	if err := checkRoom(tx, from); err != nil {
		return err
	}
	t.MessageID, t.FromRun, t.Origin = from.MessageID, from.ID, from.Origin
	t.Plan, t.Replan = Plan{}, true
	if err := tx.AddTask(t); err != nil {
		return err
	}
	return attempt(tx, t, from, request, context)
}

// Retry makes another attempt at a locked task that has ended, from its first step that is not done.
func Retry(tx *storage.Tx, t *storage.Task) error {
	if err := checkRoom(tx, t.Run); err != nil {
		return err
	}
	order, err := tx.Message(t.Run.MessageID)
	if err != nil {
		return err
	}
	for i, step := range t.Plan {
		if step.State == storage.StepFailed {
			t.Plan[i].State = storage.StepPending
		}
	}
	t.Doubts, t.Reworks = 0, 0
	return attempt(tx, t, t.Run, order.Text, cmp.Or(order.Brief(), &storage.Brief{}).Data)
}

func checkRoom(tx *storage.Tx, run *storage.Run) error {
	open, err := tx.Tasks(storage.TaskFilter{Channel: run.ChannelID, Open: true})
	if len(slices.DeleteFunc(open, func(t *storage.Task) bool { return t.Run.RequesterID != run.RequesterID })) >= maxOpen {
		return say.Errorf("A person can have %d open tasks in a channel. Cancel one first.", maxOpen)
	}
	return err
}

// attempt starts a run that takes over from another, with a checklist of its own.
func attempt(tx *storage.Tx, t *storage.Task, from *storage.Run, request, context string) error {
	line := fmt.Sprintf("task/%d", t.ID)
	run, err := errand.Start(tx, errand.Errand{
		Key: fmt.Sprintf("%s/after/%d", line, from.ID), Line: line, Brief: storage.Brief{Trigger: storage.ByTask, Ref: int64(t.ID), Data: context},
		Channel: from.ChannelID, Account: from.Account, Requester: from.RequesterID,
		Direct: from.Direct, Thread: from.Thread, ReplyTo: from.ReplyTo, Language: from.Language,
		Title: fmt.Sprintf("your plan for task %d", t.ID), Prompt: request, Origin: from.Origin, Parent: from.ID,
	})
	if run == nil || err != nil {
		return err
	}
	t.Run, t.RunID, t.LaneID = run, run.ID, run.LaneID
	return show(tx, t)
}

// Entitled refuses anyone but a task's requester and the admins.
func Entitled(t *storage.Task, by *storage.Person) error {
	if !t.Run.MayBeSteeredBy(by) {
		return say.Errorf("Only the person who asked for task %d, or an admin, can do that.", t.ID)
	}
	return nil
}

// Steer passes on to a locked task what its requester or an admin wants of it, with the effect that Tell describes.
func Steer(tx *storage.Tx, t *storage.Task, by *storage.Person, text string, origin storage.Origin) error {
	if err := Entitled(t, by); err != nil {
		return err
	}
	if !t.Open() {
		return say.Errorf("Task %d has ended.", t.ID)
	}
	Audit(tx, t, by, "steered")
	return note(tx, t, storage.TaskNote{Account: by.Account, From: by.Name, Text: text, Origin: origin}, by)
}

// News is something from outside that may bear on a task, such as a moved meeting or a new mail.
type News struct {
	// Source names where it came from, such as "calendar". It taints the task.
	Source string
	// Text is quoted as data, and cut to 4,000 characters.
	Text      string
	LocalOnly bool
}

// Tell hands news to a task that waits or is at work. Its open cards are withdrawn, no call that it has proposed
// starts, and it changes nothing until it has planned anew. The caller has checked that the task's channel may
// hear the news. Tell reports false if the task has ended, or has been told a hundred things already.
func Tell(tx *storage.Tx, id storage.TaskID, news News) (told bool, err error) {
	t, err := tx.LockTask(id)
	if t == nil || !t.Open() || len(t.Notes) >= maxNotes {
		return false, err
	}
	origin := storage.Origin{Outside: cmp.Or(news.Source, "news"), LocalOnly: news.LocalOnly}
	tx.Audit(t.Run.Audit(storage.AuditTask, storage.Detail{Outcome: "told", Outside: origin.Outside, Note: fmt.Sprint("task ", t.ID)}))
	return true, note(tx, t, storage.TaskNote{From: origin.Outside, Text: news.Text, Origin: origin}, nil)
}

func note(tx *storage.Tx, t *storage.Task, n storage.TaskNote, by *storage.Person) error {
	if len(t.Notes) >= maxNotes {
		return say.Errorf("Task %d has been steered too often. Cancel it, and ask afresh.", t.ID)
	}
	n.Text = say.Clip(storage.Clean(n.Text), noteChars)
	tx.AddTaskNote(t, n)
	return approve.Overtake(tx, t.Run, by)
}

// Audit records what a person did to a task.
func Audit(tx *storage.Tx, t *storage.Task, by *storage.Person, outcome string) {
	row := t.Run.Audit(storage.AuditTask, storage.Detail{Outcome: outcome, Note: fmt.Sprint("task ", t.ID)})
	row.PersonID, row.Detail.Account = by.ID, by.Account
	tx.Audit(row)
}

// Work is an open task with its calls so far, those that wait for approval included.
// Its Run's Origin and each call's own cover its texts, and nothing of a Run that is Borrowed may be retold.
type Work struct {
	*storage.Task
	Calls []*storage.Call
}

// OpenIn lists a channel's open tasks, in the order in which to lock their lanes, so that a caller can Tell those that some News touches.
func OpenIn(tx *storage.Tx, channel storage.ChannelID) ([]Work, error) {
	tasks, err := tx.Tasks(storage.TaskFilter{Channel: channel, Open: true})
	slices.SortFunc(tasks, func(a, b *storage.Task) int { return cmp.Compare(a.LaneID, b.LaneID) })
	all := make([]Work, len(tasks))
	for i, t := range tasks {
		if all[i].Task = t; err == nil {
			all[i].Calls, err = tx.TaskCalls(t)
		}
	}
	return all, err
}

// Record lists a task's calls for a reader who comes after their run: one that was left under way has an unknown outcome.
func Record(tx *storage.Tx, t *storage.Task) ([]*storage.Call, error) {
	calls, err := tx.TaskCalls(t)
	for _, call := range calls {
		if call.State == storage.Started {
			call.Finish(gate.Unknown())
		}
	}
	return slices.DeleteFunc(calls, func(c *storage.Call) bool { return c.Result == nil }), err
}
