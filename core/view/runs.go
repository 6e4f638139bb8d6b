package view

import (
	"cmp"
	"slices"
	"time"

	"deputy/core/model"
	"deputy/core/ops"
	"deputy/core/run"
	"deputy/core/trace"
	"deputy/storage"
)

const pageSize = 50

// Run is a run as it is listed.
type Run struct {
	storage.ListedRun
	Place Place
	// Withheld says that what was said in it is not the actor's to read.
	Withheld bool
}

// Took is zero until the run has ended.
func (r Run) Took() time.Duration {
	if r.FinishedAt == nil {
		return 0
	}
	return r.FinishedAt.Sub(r.CreatedAt)
}

// Tokens counts those of the run's own steps.
func (r Run) Tokens() int64 { return r.InputTokens + r.OutputTokens }

// Retriable reports whether a retry is worth offering.
func (r Run) Retriable() bool { return ops.Retriable(&r.Run) }

// Runs is a page of runs.
type Runs struct {
	Runs []Run
	// Picker offers the channels to narrow them to.
	Picker Picker
	// Next is the id to go on before, or zero.
	Next storage.RunID
}

// Runs lists a workspace's for an admin, and for anyone else their own. state is open, done, failed, cancelled or empty.
// find is what the Picker searches for.
func (v View) Runs(channel storage.ChannelID, find, state string, before storage.RunID) (page Runs, err error) {
	f := storage.RunFilter{Before: before, Limit: pageSize, States: map[string][]storage.RunState{
		"open": {storage.Pending, storage.Running, storage.Waiting, storage.Retrying}, "done": {storage.Done}, "failed": {storage.Failed}, "cancelled": {storage.Cancelled},
	}[state]}
	if channel != 0 {
		f.Channels = []storage.ChannelID{channel}
	}
	if page.Runs, page.Next, err = v.runs(f); err == nil {
		page.Picker, err = v.Picker(find, channel)
	}
	return page, err
}

func (v View) runs(f storage.RunFilter) (runs []Run, next storage.RunID, err error) {
	if !v.Actor.Admin {
		if f.Requester = v.Actor.ID; f.Channels == nil {
			f.Channels = v.Known()
		}
	}
	listed, err := v.Tx.ListRuns(f)
	channels := make([]storage.ChannelID, len(listed))
	for i, l := range listed {
		channels[i] = l.ChannelID
	}
	if err = cmp.Or(err, v.Meet(channels...)); err != nil {
		return nil, 0, err
	}
	for i, l := range listed {
		if i == f.Limit-1 {
			next = l.ID
		}
		if !v.Follows(&l.Run) {
			continue
		}
		run := Run{ListedRun: l, Withheld: !v.ReadsRun(&l.Run)}
		if !v.Reads(l.ChannelID, l.Direct) || run.Withheld && l.IsErrand() {
			run.Text = ""
		} else if l.Author != "" && (l.Delegated || l.Trigger == storage.BySource) { // Their orders all start alike.
			run.Text = "Begun by " + l.Author
		}
		if run.Place, err = v.place(l.ChannelID); err != nil {
			return nil, 0, err
		}
		runs = append(runs, run)
	}
	return runs, next, err
}

// Timeline is a run's course, with that of the runs below it.
type Timeline struct {
	Run
	Turns     []Turn
	Followers []*Timeline
}

// Turn is a step of a transcript, with the calls that it made. One with no Role holds only calls.
type Turn struct {
	Role     model.Role
	Briefing string
	Parts    []model.Part
	Calls    []Call
	// Requests are those that were made once this turn was the last.
	Requests []Request
	// Closing marks words that the gateway recorded as a delegate's last, and Unanswered a turn that may never have been sent.
	Closing, Unanswered bool
}

// Call is a call with its decisions, and the run that it handed work to.
type Call struct {
	trace.Call
	Below *Timeline
}

// Timeline leaves out the runs below that the actor may not follow.
func (v View) Timeline(id storage.RunID) (*Timeline, error) {
	if run, err := v.Tx.Run(id); err != nil || !v.Follows(run) {
		return nil, cmp.Or(err, ops.ErrUnseen)
	}
	tree, err := trace.Of(v.Tx, id)
	if err != nil {
		return nil, err
	}
	t, err := v.timeline(tree, false)
	if t == nil {
		return nil, cmp.Or(err, ops.ErrUnseen)
	}
	return t, err
}

func (v View) timeline(node *trace.Run, withheld bool) (*Timeline, error) {
	if node == nil {
		return nil, nil
	}
	runs, _, err := v.runs(storage.RunFilter{ID: node.ID})
	if len(runs) == 0 {
		return nil, err
	}
	t := &Timeline{Run: runs[0], Turns: []Turn{{}}}
	if withheld {
		t.Withheld, t.Text = true, ""
	}
	if !t.Withheld {
		steps, err := run.StepsToShow(v.Tx, node.ID)
		if err != nil {
			return nil, err
		}
		for i, step := range steps {
			role, last := step.Message.Role, i == len(steps)-1
			parts := slices.DeleteFunc(step.Message.Parts, func(p model.Part) bool { return p.Call != nil })
			t.Turns = append(t.Turns, Turn{Role: role, Briefing: step.Briefing, Parts: parts,
				Closing: last && role == model.Assistant && t.Trigger == storage.ByDelegation && t.FinishedAt != nil, Unanswered: last && role != model.Assistant})
		}
		requests, err := v.requests(&t.Run.Run)
		if err != nil {
			return nil, err
		}
		for _, request := range requests {
			turn := &t.Turns[min(request.Step, len(t.Turns)-1)]
			turn.Requests = append(turn.Requests, request)
		}
	}
	for _, traced := range node.Calls {
		call := Call{Call: traced}
		if t.Withheld {
			call.Call = trace.Call{Tool: traced.Tool, State: traced.State, Decisions: traced.Decisions}
		}
		if call.Below, err = v.timeline(traced.Delegate, t.Withheld); err != nil {
			return nil, err
		}
		turn := &t.Turns[min(traced.Step+1, len(t.Turns)-1)]
		turn.Calls = append(turn.Calls, call)
	}
	for _, follower := range node.Followers {
		below, err := v.timeline(follower, t.Withheld)
		if err != nil {
			return nil, err
		}
		if below != nil {
			t.Followers = append(t.Followers, below)
		}
	}
	return t, nil
}
