package run

import (
	"context"
	"errors"

	"deputy/core/delegate"
	"deputy/core/ending"
	"deputy/core/events"
	"deputy/core/gate"
	"deputy/core/identity"
	"deputy/core/say"
	"deputy/storage"
)

// halt deals with the lane's next run when its bot may not act. The run of a paused bot keeps
// its calls and cards and waits, and any other ends. Either way its requester is told, once.
func (r *Runner) halt(ctx context.Context, claim *storage.Claim) error {
	return r.host.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.HoldDirectory()
		tx.Hold(claim)
		run, err := tx.NextRun(claim)
		if err != nil || run == nil {
			return err
		}
		_, err = gate.AuthorityOf(tx, r.host.Setup(), run)
		halted, ok := errors.AsType[*gate.Halted](err)
		if !ok {
			return err
		}
		state, news := halted.State, true
		if run.Trigger == storage.ByDelegation {
			return haltDelegate(tx, claim, run, halted)
		}
		if run.Trigger == storage.ByEvent {
			if undelivered, err := r.haltDelivery(tx, claim, run, halted); undelivered || err != nil {
				return err
			}
		}
		if state == identity.Paused {
			news, err = tx.PauseRun(run, halted.Run.BotID)
		} else {
			err = refuse(tx, run, state, "")
		}
		if tx.Release(claim); err != nil || !news {
			return err
		}
		words := state.Sentence(say.Lang(run.Language))
		if halted.Run.BotID != run.BotID {
			words = haltedAbove(say.Lang(run.Language), state)
		}
		to, err := tx.ReplyTo(run)
		tx.Send(to, words)
		return err
	})
}

// haltedAbove is what a subscriber says when it is not its own bot that may not act.
func haltedAbove(lang say.Lang, state identity.State) string {
	if state == identity.Paused {
		return lang.F("A bot that this work came through is paused. I will go on when it is resumed.")
	}
	return unadmittedAbove(lang)
}

// haltDelivery reports true for a subscriber's run that has made no call. Nobody has asked
// for it or seen it, so it waits in silence, or ends as a delivery that was refused.
func (r *Runner) haltDelivery(tx *storage.Tx, claim *storage.Claim, run *storage.Run, halted *gate.Halted) (bool, error) {
	calls, err := tx.Calls(run.ID)
	if err != nil || len(calls) > 0 {
		return false, err
	}
	defer tx.Release(claim)
	if halted.State == identity.Paused {
		_, err = tx.PauseRun(run, halted.Run.BotID)
		return true, err
	}
	if _, err := events.Confirm(tx, r.host.Setup(), run); err != nil {
		return true, err
	}
	return true, ending.Run(tx, run, storage.Cancelled, "")
}

// haltDelegate leaves it to the delegator to tell people. A delegate waits along with the channel's own bot.
// Otherwise it fails, even if it is only paused, so that it does not hold up a bot that is not.
func haltDelegate(tx *storage.Tx, claim *storage.Claim, run *storage.Run, halted *gate.Halted) error {
	defer tx.Release(claim)
	if halted.State == identity.Paused && !halted.Run.Delegated {
		_, err := tx.PauseRun(run, halted.Run.BotID)
		tx.ResumeDelegator(run)
		return err
	}
	bot, err := tx.Bot(halted.Run.BotID)
	if err != nil {
		return err
	}
	return refuse(tx, run, halted.State, delegate.CannotAct(bot.Name, halted.State))
}

// refuse fails a run for the state of a bot's identity, on the record.
func refuse(tx *storage.Tx, run *storage.Run, state identity.State, words string) error {
	tx.Audit(run.Audit(storage.AuditIdentity, storage.Detail{Outcome: "refused", Note: state.Error()}))
	return ending.Run(tx, run, storage.Failed, words)
}
