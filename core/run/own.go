package run

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"deputy/core/approve"
	"deputy/core/tool"
	"deputy/memory"
	"deputy/storage"
)

// An ownTool touches only the bot's own state in the run's channel, and so skips the gate.
// It works in the transaction that stores its result, so it takes effect exactly once.
type ownTool struct {
	*tool.Tool
	use func(t *turn, tx *storage.Tx, args []byte) (tool.Result, error)
}

var ownTools = map[string]*ownTool{}

// own declares a tool whose schema is that of its argument struct.
func own[A any](name, description string, use func(t *turn, tx *storage.Tx, args A) (tool.Result, error)) *ownTool {
	schema, err := jsonschema.For[A](nil)
	if err != nil {
		panic(err)
	}
	declared, err := tool.New(name, tool.Spec{Description: description, Schema: schema}, nil)
	if err != nil {
		panic(err)
	}
	ownTools[name] = &ownTool{declared, func(t *turn, tx *storage.Tx, encoded []byte) (tool.Result, error) {
		var args A
		if err := json.Unmarshal(encoded, &args); err != nil {
			return tool.Failure(tool.InvalidArguments, "A number is out of range."), nil //nolint:nilerr // The model is told.
		}
		return use(t, tx, args)
	}}
	return ownTools[name]
}

func (t *turn) ownTools() []*ownTool {
	always := append([]*ownTool{remember, recall, forget, withdraw, readMore, sendFile}, identityTools...)
	if t.mayEscalate() {
		return append(always, escalate)
	}
	return always
}

func (t *turn) useOwn(ctx context.Context, own *ownTool, call *storage.Call) error {
	if own == recall {
		t.embedQuery(ctx, call)
	}
	return t.commit(ctx, func(tx *storage.Tx) error {
		if err := t.look(tx); err != nil {
			return err
		}
		args, invalid := own.Parse(call.Arguments)
		if t.authority == nil {
			invalid = tool.Errorf(tool.NotAllowed, "The run is no longer admitted.")
		}
		if invalid != nil {
			return conclude(tx, call, tool.Result{Error: invalid})
		}
		result, err := own.use(t, tx, []byte(args.String()))
		if err != nil {
			return err
		}
		call.Origin = t.Origin
		return conclude(tx, call, result)
	})
}

func success[T any](data T) tool.Result { return tool.Result{OK: true, Data: tool.Encode(data)} }

// note is a memory as a model sees it.
type note struct {
	ID   int64  `json:"id"`
	Text string `json:"text,omitempty"`
	By   string `json:"by,omitempty"`
	On   string `json:"on,omitempty"`
}

func noted(m storage.Memory) note {
	return note{ID: m.ID, Text: m.Text, By: m.AuthorName, On: m.CreatedAt.Format(time.DateOnly)}
}

var remember = own("remember", "Keep a lasting fact or preference for later conversations in this channel.",
	func(t *turn, tx *storage.Tx, args struct {
		Text string `json:"text" jsonschema:"One fact that makes sense on its own"`
	}) (tool.Result, error) {
		m := storage.Memory{Text: args.Text, AuthorName: t.Message.AuthorName, Source: storage.FromBot, Labels: t.Labels()}
		if t.Message.Outside == "" && strings.Contains(strings.ToLower(t.Message.Text), strings.ToLower(strings.TrimRight(args.Text, ". "))) {
			m.Outside = "" // These are the person's own words, whatever else the run has read.
		}
		_, err := memory.Add(tx, t.Scope().Partition(), &m)
		if errors.Is(err, memory.ErrLength) {
			return tool.Failure(tool.InvalidArguments, err.Error()), nil
		}
		return success(note{ID: m.ID}), err
	})

var recall = own("recall", "Search your notes in this channel.",
	func(t *turn, tx *storage.Tx, args struct {
		Query string `json:"query,omitempty" jsonschema:"Words to look for; omit for the newest notes"`
	}) (tool.Result, error) {
		found, err := memory.Search(tx, []storage.Partition{t.Scope().Partition()}, memory.Query{Text: args.Query, Meaning: t.meaning, Outside: true})
		notes := []note{}
		for _, m := range found {
			t.Inherit(m.Origin())
			notes = append(notes, noted(m))
		}
		return success(notes), err
	})

var forget = own("forget", "Delete one of your notes in this channel, by its id.",
	func(t *turn, tx *storage.Tx, args struct {
		ID int64 `json:"id"`
	}) (tool.Result, error) {
		_, err := memory.Forget(tx, t.Scope().Partition(), args.ID)
		if errors.Is(err, memory.ErrNotFound) {
			return tool.Failure(tool.NotFound, "There is no such note in this channel."), nil
		}
		return success(note{ID: args.ID}), err
	})

var withdraw = own("withdraw", "Take back a request that waits for approval, by its number.",
	func(t *turn, tx *storage.Tx, args struct {
		Request storage.CardID `json:"request"`
	}) (tool.Result, error) {
		done, err := approve.Withdraw(tx, &t.Run, t.authority.Person, args.Request)
		if !done {
			return tool.Failure(tool.NotFound, "This person has no such open request here."), err
		}
		return tool.Result{OK: true}, err
	})
