package gate

import (
	"context"
	"encoding/json"
	"errors"

	"deputy/core/host"
	"deputy/core/secret"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// Sight is the gate's leave for a source to read, under the permissions of one moment.
type Sight struct {
	verdict   Verdict
	authority *Authority
}

// Unseen is the error of a read that is not permitted without approval, for which a source has nobody to ask.
type Unseen struct {
	// Asks says that it would be permitted with approval.
	Asks bool
}

func (Unseen) Error() string { return "the read is not permitted without approval" }

// See decides a source's read as Check would decide that call by a run, which need not be stored. The operator chose
// its destination. Without arguments it is about the tool's usual calls. Its other errors are those of AuthorityOf.
func See(tx *storage.Tx, setup *host.Setup, run *storage.Run, name string, arguments json.RawMessage) (Sight, error) {
	authority, err := AuthorityOf(tx, setup, run)
	if err != nil {
		return Sight{}, err
	}
	t := setup.Tools.Get(name)
	if authority == nil || t == nil || t.Effect != policy.Read {
		return Sight{}, Unseen{}
	}
	v := Verdict{tool: t, chain: authority.Chain, trail: &trail{}}
	if arguments == nil {
		v.Mode = authority.Chain.Usual(t.Tool)
	} else {
		v = Foresee(setup, authority, "", true, name, string(arguments)).verdict
	}
	if v.Mode != policy.Auto {
		return Sight{}, Unseen{Asks: v.Mode == policy.Ask}
	}
	v.setup, v.run, v.scope = setup, run, tool.Scope{Bot: int64(run.BotID), Channel: int64(run.ChannelID)}
	return Sight{v, authority}, nil
}

// Permits reports whether the same tool may be called with other arguments.
func (s Sight) Permits(arguments json.RawMessage) bool {
	return Foresee(s.verdict.setup, s.authority, "", true, s.verdict.tool.Name, string(arguments)).Mode == policy.Auto
}

// Use lends the resource's credential to read, and with audited leaves a row for that. Its error is a masked
// *tool.Error, a *secret.Problem or the database's. read masks whatever else it passes on.
func (s Sight) Use(ctx context.Context, store *storage.Store, audited bool, read func(tool.Call) error) error {
	v, use := s.verdict, storage.Audit{}
	if audited {
		use = v.run.Audit(storage.AuditSecret, storage.Detail{Tool: v.tool.Name})
	}
	borrowing, cancel := context.WithTimeout(ctx, borrowLife)
	defer cancel()
	loan, err := secret.Lend(borrowing, store, v.setup.ResourceOf(v.tool.Name).Credential, v.setup.Secrets, use)
	if err != nil {
		return err
	}
	err = loan.Use(ctx, func() error {
		call := tool.Call{Action: v.tool.Spec.Action, Args: v.Args, Scope: v.scope, Credential: loan.Credential, Mask: loan.Mask, Reach: v.reach()}
		return storage.Recovered(func() error { return read(call) })
	})
	if err == nil {
		return nil
	}
	failure := &tool.Error{Code: tool.Unavailable, Message: err.Error()}
	errors.As(err, &failure)
	return &tool.Error{Code: failure.Code, Message: loan.Mask.Text(failure.Message)}
}

// Detail describes the read for an audit row. Its arguments are left out, since a feed's address may be a secret.
func (s Sight) Detail() storage.Detail {
	v := s.verdict
	return storage.Detail{Tool: v.tool.Name, Verdict: v.Mode, Layer: v.Layer, Rule: v.Rule, Destinations: v.Destinations()}
}
