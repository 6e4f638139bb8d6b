package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/gate"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/policy"
	"deputy/storage"
)

const (
	// page is how many rows of the audit trail are read at a time, each with arguments of up to 1 MiB.
	page = 500
	// maxArguments is how much of its arguments a listed call keeps.
	maxArguments = 200
)

// Report is what another config would have made of past calls.
type Report struct {
	Replayed int `json:"replayed"`
	// Erased counts the decisions that could not be replayed, since their payload is gone.
	Erased int `json:"erased"`
	// Changes has loosenings first, then the larger groups.
	Changes []*Change `json:"changes"`
}

// Change is a group of calls that would be decided differently in the same way.
type Change struct {
	Difference
	Calls []PastCall `json:"calls"`
}

// Difference is what the calls of a Change have in common.
type Difference struct {
	Looser  bool           `json:"looser"`
	Tool    string         `json:"tool"`
	Channel chat.Address   `json:"channel"`
	Before  policy.Outcome `json:"before"`
	After   policy.Outcome `json:"after"`
	// Cause is what would decide.
	Cause string `json:"cause"`
}

// PastCall points at a row of the audit trail.
type PastCall struct {
	Audit     int64        `json:"audit"`
	At        time.Time    `json:"at"`
	Account   chat.Account `json:"account"`
	Arguments string       `json:"arguments"`
	Outside   string       `json:"outside,omitempty"`
}

// replay is a diff under way.
type replay struct {
	Explainer
	callers map[storage.Caller]standing
	changes map[Difference]*Change
	seen    map[int64]bool
	report  Report
}

// standing is a caller's under the new config. Its authority is nil if they would not be admitted.
type standing struct {
	address   chat.Address
	authority *gate.Authority
}

// Diff replays the decisions since a time under a config, given as its declaration and setup, with what commands
// granted and revoked. It compares what the grants said, so approvals make no difference. It holds no transaction for long.
func Diff(ctx context.Context, store *storage.Store, d storage.Declaration, setup *host.Setup, since time.Time) (Report, error) {
	var first, last int64
	callers, err := storage.Get(ctx, store, func(tx *storage.Tx) (_ []storage.Caller, err error) {
		if first, last, err = tx.DecisionSpan(since); err != nil {
			return nil, err
		}
		return tx.Callers(since)
	})
	if err != nil {
		return Report{}, err
	}
	r := &replay{Explainer: Explainer{Setup: setup}, callers: map[storage.Caller]standing{}, changes: map[Difference]*Change{}, seen: map[int64]bool{}}
	if err := store.Suppose(ctx, d, func(tx *storage.Tx) error { return r.admit(tx, callers) }); err != nil {
		return Report{}, err
	}
	for from := first; from <= last; from += page {
		rows, err := storage.Get(ctx, store, func(tx *storage.Tx) ([]storage.Audit, error) {
			return tx.DecisionsIn(from, min(from+page-1, last), since)
		})
		if err != nil {
			return Report{}, err
		}
		for _, row := range rows {
			r.decide(row)
		}
	}
	return r.finish(), nil
}

// admit finds each caller's authority, with whichever bot would serve their channel.
func (r *replay) admit(tx *storage.Tx, callers []storage.Caller) (err error) {
	for _, caller := range callers {
		channel, err := tx.Channel(caller.ChannelID)
		if err != nil {
			return err
		}
		seat, err := tx.Seat(channel)
		if err != nil {
			return err
		}
		authority, err := grantedIn(tx, seat, caller.Account)
		if err != nil {
			return err
		}
		r.callers[caller] = standing{channel.Address, authority}
	}
	r.Origins, err = Stored(tx)
	return err
}

func (r *replay) decide(row storage.Audit) {
	past := row.Detail
	if past.Verdict == "" {
		r.report.Erased++
		return
	}
	// A caller is unknown if their first call came after the replay began.
	caller, known := r.callers[storage.Caller{ChannelID: row.ChannelID, Account: past.Account}]
	if !known || past.Granted.Mode == "" || r.seen[past.Call] {
		return
	}
	r.seen[past.Call] = true
	r.report.Replayed++
	if gate.Foresee(r.Setup, caller.authority, past.Outside, past.Given, past.Tool, past.Arguments).Outcome() == past.Granted {
		return
	}
	e := r.Explain(caller.authority, Call{Tool: past.Tool, Arguments: past.Arguments, Outside: past.Outside, Given: past.Given})
	for _, layer := range e.Layers {
		if layer.Rule != nil && layer.Rule.From == Config {
			layer.Rule.Number = 0 // It has none until the config is applied.
		}
	}
	difference := Difference{Looser: e.Verdict.Loosens(past.Granted), Tool: past.Tool, Channel: caller.address, Before: past.Granted, After: e.Verdict, Cause: e.Cause()}
	change := r.changes[difference]
	if change == nil {
		change = &Change{Difference: difference}
		r.changes[difference] = change
	}
	change.Calls = append(change.Calls, PastCall{row.ID, row.At, past.Account, say.Clip(past.Arguments, maxArguments), past.Outside})
}

func (r *replay) finish() Report {
	r.report.Changes = slices.AppendSeq([]*Change{}, maps.Values(r.changes))
	slices.SortFunc(r.report.Changes, func(a, b *Change) int {
		switch {
		case a.Looser == b.Looser:
			return cmp.Or(len(b.Calls)-len(a.Calls), cmp.Compare(a.Calls[0].Audit, b.Calls[0].Audit))
		case a.Looser:
			return -1
		}
		return 1
	})
	return r.report
}
