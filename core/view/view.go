// Package view reads and changes a workspace for someone who is signed in to the console. It calls the operations
// that chat and the command line call, and leaves out whatever ops.Sight says is not theirs to see.
package view

import (
	"context"
	"errors"

	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/signin"
	"deputy/storage"
)

// Visit is one request of someone who is signed in.
type Visit struct {
	signin.Session
	// Person is who that was when the request began.
	Person *storage.Person

	roster  *ops.Roster
	present []storage.Speaker
}

// Begin returns signin.ErrNoSession unless the session holds. It gives glance a first look, in a transaction.
func Begin(ctx context.Context, session signin.Session, roster *ops.Roster, glance func(ops.Sight)) (*Visit, error) {
	v := &Visit{Session: session, roster: roster}
	err := session.Host.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		if v.Person, err = session.Actor(tx); err != nil {
			return err
		}
		glance(ops.Sight{Ops: ops.Ops{Tx: tx, Host: session.Host, Actor: v.Person}})
		v.present, err = tx.SpokenBy(v.Person.ID)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !v.Person.Admin { // An admin reads every group, so no platform need be asked.
		v.present = roster.Present(ctx, session.Host, v.present)
	}
	return v, nil
}

// View is a visit's operations in one transaction.
type View struct{ ops.Sight }

// Get runs work in a transaction that checks the session and the directory again.
func Get[T any](ctx context.Context, v *Visit, work func(View) (T, error)) (T, error) {
	return storage.Get(ctx, v.Host.Store, func(tx *storage.Tx) (none T, err error) {
		actor, err := v.Actor(tx)
		if err != nil {
			return none, err
		}
		if actor.Admin != v.Person.Admin {
			return none, ops.ErrUnseen // What is present was worked out for another role.
		}
		sight, err := ops.Ops{Tx: tx, Host: v.Host, Actor: actor}.Sight(v.present)
		if err != nil {
			return none, err
		}
		return work(View{sight})
	})
}

// refusalIn parts a refusal, which a page shows in its place, from a failure.
func refusalIn(err error) (string, error) {
	if refusal, ok := errors.AsType[*say.Error](err); ok {
		return refusal.Plain(""), nil
	}
	return "", err
}
