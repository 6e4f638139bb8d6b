package peer

import (
	"context"
	"errors"
	"strings"
	"time"

	"deputy/core/errand"
	"deputy/core/model"
	"deputy/core/ops"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

const (
	maxOpenTasks    = 20
	maxContentBytes = 32 << 10
)

var (
	// ErrNoTask means that the caller has no such task, whoever else may.
	ErrNoTask = errors.New("there is no such task")
	// ErrEnded means that the task can no longer be cancelled.
	ErrEnded = errors.New("the task has ended")
)

// Task is all that a peer learns of the run that its request started.
type Task struct {
	ID string
	// State is Waiting only while it waits for a person, and not for a delegate.
	State storage.RunState
	// Answer is the model's last words, once the run is Done.
	Answer string
	// Withheld says that there is no Answer because the run read what may not leave.
	Withheld bool
}

// Start has the recipient work on the content, under the envelope's capability. The peer's name for the request
// makes it happen once: a second request of that name gets the first one's task.
func (c *Caller) Start(ctx context.Context, name string, content []byte) (task Task, err error) {
	id := c.taskID(name)
	err = c.do(ctx, func(tx *storage.Tx) (err error) {
		if err := c.lock(tx, c.peer.ID); err != nil {
			return err
		}
		if task, _, err = c.find(tx, id); !errors.Is(err, ErrNoTask) {
			return err
		}
		task = Task{ID: id, State: storage.Pending}
		return c.start(tx, id, content)
	})
	return task, c.refuse(ctx, err)
}

func (c *Caller) taskID(name string) string {
	return Digest([]byte(string(c.Sender) + " " + name))[:32]
}

func (c *Caller) start(tx *storage.Tx, id string, content []byte) error {
	capability, err := c.capability()
	if err != nil {
		return err
	}
	if len(content) > maxContentBytes {
		return policy.TooLarge.Errorf("content has at most %d bytes", maxContentBytes)
	}
	args, invalid := capability.Content.Parse(string(content))
	if invalid != nil {
		return policy.InvalidContent.Errorf("the content does not fit the capability's schema. %s", invalid.Message)
	}
	if open, err := tx.OpenRunsOf(c.peer.Line()); err != nil {
		return err
	} else if len(open) >= maxOpenTasks {
		return policy.TooMany.Errorf("a peer may have %d unfinished requests", maxOpenTasks)
	}
	channel, err := tx.EnsureChannel(capability.Channel, "")
	if err != nil {
		return err
	}
	if seat, err := tx.Seat(channel); err != nil {
		return err
	} else if seat != nil && seat.Bot.ID != c.bot {
		return policy.WrongRecipient.Errorf("another bot than the recipient serves the capability %q", c.Capability)
	}
	unserved := policy.NotServed.Errorf("the channel of the capability %q is not served, or its person is not admitted there", c.Capability)
	if person, err := tx.Acting(capability.Account, capability.As); err != nil {
		return err
	} else if person == nil {
		return unserved
	}
	terms := &storage.PeerTerms{ID: c.peer.ID, Name: c.peer.Name, Capability: c.Capability}
	run, err := errand.Start(tx, errand.Errand{
		Key: c.key(id), Line: c.peer.Line(), Brief: storage.Brief{Trigger: storage.ByPeer, Ref: c.peer.ID, Data: args.String()},
		Channel: channel.ID, Account: capability.Account, Apart: true,
		Title: "the peer " + c.peer.Name, Prompt: strings.TrimSpace("It asks for " + c.Capability + ", and can read your answer. " + capability.Prompt),
		Origin: storage.Origin{Outside: "peer " + c.peer.Name},
		Layers: []storage.Narrowing{{Name: storage.CapabilityLayer, Grants: capability.Grants, Peer: terms}},
	})
	switch {
	case errors.Is(err, errand.ErrNotAdmitted):
		return unserved
	case err != nil:
		return err
	case run == nil:
		return policy.Replayed.Errorf("this request has been made before, and its record is no longer kept")
	}
	tx.Audit(run.Audit(storage.AuditPeer, storage.Detail{Outcome: "accepted", Outside: run.Outside, Arguments: args.String(), Note: c.peer.Name + " asks for " + c.Capability + ", task " + id}))
	return nil
}

// key has the peer in it, so that no id leads to another's task.
func (c *Caller) key(task string) string { return c.peer.Line() + "/" + storage.Clean(task) }

func (c *Caller) find(tx *storage.Tx, id string) (Task, *storage.Run, error) {
	run, last, err := tx.RunFor(c.key(id))
	if errors.Is(err, storage.ErrNotFound) {
		return Task{}, nil, ErrNoTask
	} else if err != nil {
		return Task{}, nil, err
	}
	task := Task{ID: id, State: run.State}
	if run.State == storage.Waiting {
		if awaits, err := tx.AwaitsPerson(run); err != nil {
			return Task{}, nil, err
		} else if !awaits {
			task.State = storage.Running
		}
	}
	if run.State == storage.Done {
		task.Withheld = run.LocalOnly || run.Borrowed || !c.peer.Holds(run.ForPeer().Capability)
		if !task.Withheld && last != nil && last.Role == model.Assistant {
			for _, part := range last.Parts {
				task.Answer += part.Text
			}
		}
	}
	return task, run, nil
}

// Task returns one of the caller's tasks.
func (c *Caller) Task(ctx context.Context, id string) (task Task, err error) {
	err = c.do(ctx, func(tx *storage.Tx) (err error) {
		if c.peer, err = tx.Peer(c.peer.ID); err == nil {
			task, _, err = c.find(tx, id)
		}
		return err
	})
	return task, err
}

// Await returns a task once it has ended or waits for a person, or as last seen when ctx ends.
// Any node may have the run, so it looks at the database, less and less often.
func (c *Caller) Await(ctx context.Context, task Task) Task {
	atWork := func() bool {
		return task.State == storage.Pending || task.State == storage.Running || task.State == storage.Retrying
	}
	for pause := 25 * time.Millisecond; atWork() && storage.Pause(ctx, pause); pause = min(2*pause, time.Second) {
		if now, err := c.Task(ctx, task.ID); err == nil {
			task = now
		}
	}
	return task
}

// Cancel ends one of the caller's tasks, and withdraws its cards.
func (c *Caller) Cancel(ctx context.Context, id string) (Task, error) {
	return Task{ID: id, State: storage.Cancelled}, c.do(ctx, func(tx *storage.Tx) error {
		tx.LockLane(tx.ErrandLane(c.peer.Line()))
		_, run, err := c.find(tx, id)
		switch {
		case err != nil || run.State == storage.Cancelled:
			return err
		case run.FinishedAt != nil:
			return ErrEnded
		}
		tx.Audit(run.Audit(storage.AuditPeer, storage.Detail{Outcome: "cancelled", Note: c.peer.Name + " cancels task " + id}))
		return ops.Ops{Tx: tx, Host: c.host}.Cancel(run)
	})
}

// Capabilities declares the content of each capability that the caller holds.
func (c *Caller) Capabilities() (held []*tool.Tool) {
	for _, name := range c.peer.Capabilities {
		if capability, declared := c.host.Setup().Capabilities[name]; declared {
			held = append(held, capability.Content)
		}
	}
	return held
}
