package approve

import (
	"context"
	"slices"
	"time"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

// Click is a press on a button that the gateway made.
type Click struct {
	Button  *storage.Button
	Account chat.Account
	Name    string
	Lang    say.Lang
	// At and MessageID are where the button was.
	At        storage.Target
	MessageID string
}

// Decide commits a click on an approval card, and returns what to tell the clicker privately.
// It waits for no run: only for a commit that the run's lane may have under way.
func Decide(ctx context.Context, h *host.Host, card *storage.Card, click Click) (string, error) {
	// Group membership comes from the platform, which is not called in a transaction.
	before, err := storage.Get(ctx, h.Store, func(tx *storage.Tx) (approvers, error) { return approversOf(tx, card.ChannelID) })
	if err != nil {
		return "", err
	}
	inGroup := !before.named(click.Account) && slices.Contains(before.groupMembers(ctx, h.Setup()), click.Account)

	return storage.Get(ctx, h.Store, func(tx *storage.Tx) (string, error) {
		r, err := lock(tx, card.ID)
		if err != nil {
			return "", err
		}
		a, err := approversOf(tx, card.ChannelID)
		if err != nil {
			return "", err
		}
		refusal, err := r.refusal(tx, a, click, inGroup && slices.Equal(a.groups, before.groups))
		if err != nil || refusal != "" {
			row := r.run.Audit(storage.AuditApproval, storage.Detail{Card: card.ID, Call: r.call.ID, Tool: r.call.Tool, Outcome: "click refused"})
			row.PersonID, row.Detail.Account = 0, click.Account
			tx.Audit(row)
			return refusal, err
		}
		return r.decide(tx, click)
	})
}

// refusal says why the clicker may not press this button, or nothing if they may.
func (r request) refusal(tx *storage.Tx, a approvers, click Click, inGroup bool) (string, error) {
	person, err := tx.Person(click.Account)
	if err != nil {
		return "", err
	}
	where, err := tx.ChannelAt(click.At.Address)
	if err != nil {
		return "", err
	}
	requester := click.Account == r.run.Account || person != nil && person.ID == r.run.RequesterID
	entitled := a.named(click.Account) || inGroup || a.everyone && where != nil && where.ID == r.card.ChannelID
	switch {
	case person != nil && person.Standing == storage.Blocked:
	case click.Button.Choice == askAgain && requester:
		return "", nil
	case click.Button.Choice == approve && entitled && requester && r.card.NoSelfApproval:
		return click.Lang.F("Someone else has to approve your own request."), nil
	case entitled:
		return "", nil
	}
	return click.Lang.F("You are not an approver for this request."), nil
}

func (r request) decide(tx *storage.Tx, click Click) (string, error) {
	if err := r.expire(tx); err != nil {
		return "", err
	}
	from, to := storage.CardOpen, storage.CardDenied
	switch click.Button.Choice {
	case approve:
		to = storage.CardApproved
	case askAgain:
		from, to = storage.CardExpired, storage.CardAskedAgain
	}
	note := ""
	if r.card.State == from {
		person, err := tx.EnsurePerson(click.Account, click.Name)
		if err != nil {
			return "", err
		}
		vote := storage.Vote{CardID: r.card.ID, Account: click.Account, Choice: click.Button.Choice, PersonID: person.ID, CreatedAt: time.Now()}
		if err := tx.AddVote(vote); err != nil {
			return "", err
		}
		if err := r.close(tx, to, person); err != nil {
			return "", err
		}
		if to == storage.CardAskedAgain {
			if err := r.repeat(tx); err != nil {
				return "", err
			}
		}
	} else if note = click.Lang.F("This request is already closed."); r.card.State == storage.CardExpired {
		note = click.Lang.F("This request has expired.")
	}
	return note, r.mend(tx, click)
}

// repeat starts a new run for the same call, with the same requester. It passes the gate like any other.
func (r request) repeat(tx *storage.Tx) error {
	again := *r.run
	again.ID, again.State, again.FinishedAt, again.Attempts, again.InputTokens, again.OutputTokens = 0, storage.Pending, nil, 0, 0, 0
	if again.Trigger != storage.ByCommand {
		again.Trigger = storage.ByAskingAgain
	}
	if err := tx.AddRun(&again); err != nil {
		return err
	}
	tx.AddCall(&storage.Call{RunID: again.ID, Step: storage.NoStep, Tool: r.call.Tool, Arguments: r.call.Arguments})
	return nil
}

// mend updates the clicked message if the outbox does not know it, as when a crash hid a send's answer.
func (r request) mend(tx *storage.Tx, click Click) error {
	posts, err := tx.CardPosts(r.card.ID)
	if err != nil || slices.ContainsFunc(posts, func(p storage.Outgoing) bool { return p.MessageID == click.MessageID }) {
		return err
	}
	view, err := draw(tx, r.card, r.run, r.call)
	tx.AdoptCard(click.At, click.MessageID, r.card.ID, view)
	if err != nil {
		return err
	}
	return tx.Redraw(r.card.ID, view)
}
