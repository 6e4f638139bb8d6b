package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/ops"
	"deputy/storage"
)

// Erasure is what erasing a person comes to.
type Erasure struct {
	Who *storage.Erasee
	*storage.Erased
	// Stopped counts the runs that were open.
	Stopped int64
}

// String lists the counts. It names nobody.
func (e Erasure) String() string {
	return fmt.Sprintf("messages: %d, quotes: %d, steps: %d, calls: %d, cards: %d, standing approvals: %d, files and large results: %d, copies of replies: %d, "+
		"summaries: %d, notes: %d, knocks: %d, names: %d, audit details: %d, open runs: %d",
		e.Messages, e.Quotes, e.Steps, e.Calls, e.Cards, e.Standing, e.Blobs, e.Outbox, e.Summaries, e.Notes, e.Knocks, e.Names, len(e.Audit), e.Stopped)
}

var errRehearsed = errors.New("only a rehearsal")

// Erase removes, as the operator and in one transaction, the data of whoever has a name or account.
// A rehearsal says what would go, and changes nothing.
func Erase(ctx context.Context, h *host.Host, who string, rehearse bool) (e Erasure, err error) {
	n, err := notaryOf(ctx, h.Store)
	if err != nil {
		return e, err
	}
	err = h.Store.Do(ctx, func(tx *storage.Tx) (err error) {
		if e, err = erase(ops.Ops{Tx: tx, Host: h, Actor: ops.Operator}, who); err != nil {
			return err
		}
		if rehearse {
			return errRehearsed
		}
		row := storage.Audit{Kind: storage.AuditErasure, Detail: storage.Detail{
			Account: ops.Operator.Account, Outcome: "erased", Note: e.String(), Erased: e.Audit, Signature: n.sign(erased, e.Audit, nil),
		}}
		if len(e.Who.People) > 0 {
			row.Detail.Note = fmt.Sprintf("person %d; %s", e.Who.People[0], e)
		}
		tx.Audit(row)
		return nil
	})
	if errors.Is(err, errRehearsed) {
		err = nil
	}
	return e, err
}

func erase(o ops.Ops, who string) (e Erasure, err error) {
	found, err := o.Tx.Erasees(who)
	switch {
	case err != nil:
		return e, err
	case len(found) == 0:
		return e, fmt.Errorf("nothing is stored about %q; give a person's name, or an account such as telegram:1001", who)
	case len(found) > 1:
		var accounts []string
		for _, one := range found {
			accounts = append(accounts, one.Accounts...)
		}
		return e, fmt.Errorf("several people are called %q; give one's account: %s", who, strings.Join(accounts, ", "))
	}
	e.Who = found[0]
	runs, err := o.Tx.RunsAbout(e.Who)
	if err != nil {
		return e, err
	}
	for _, run := range runs {
		if run.FinishedAt != nil {
			continue
		}
		if err := o.Cancel(&run); err != nil {
			return e, err
		}
		e.Stopped++
	}
	e.Erased, err = o.Tx.Erase(e.Who, runs, chat.Card{Title: o.Lang.F("This request was erased.")})
	return e, err
}
