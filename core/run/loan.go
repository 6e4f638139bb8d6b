package run

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"deputy/core/chat"
	"deputy/core/tool"
	"deputy/storage"
)

var addressForm = regexp.MustCompile(`^[\w-]{1,40}:[\w-]{1,40}$`)

// seatAt returns nil unless a channel is served at the address.
func seatAt(tx *storage.Tx, address chat.Address) (*storage.Seat, error) {
	channel, err := tx.ChannelAt(address)
	if channel == nil {
		return nil, err
	}
	return tx.Seat(channel)
}

// borrow returns another channel's partition, for one search, if the config lends it or a card of this run did.
// Otherwise it fails with a question, which is the same whether or not there is such a channel.
func (t *turn) borrow(tx *storage.Tx, from chat.Address) ([]storage.Partition, error) {
	if !addressForm.MatchString(string(from)) {
		return nil, refusal{tool.InvalidArguments, "from is a channel's address such as slack:C0123, which the status command shows there."}
	}
	lent := slices.Contains(t.authority.Seat.Borrows, from)
	for _, call := range t.Calls {
		if !lent && call.Tool == recallName && call.CardID != 0 {
			card, err := tx.Card(call.CardID)
			if err != nil {
				return nil, err
			}
			if card.IsLoan() && card.About.Address == from {
				if lent = card.State == storage.CardApproved; !lent {
					return nil, refusal{tool.Denied, "This request has asked for that loan already."}
				}
			}
		}
	}
	lender, err := seatAt(tx, from)
	if err != nil || lent && lender == nil {
		return nil, cmp.Or[error](err, refusal{tool.NotFound, "That channel is not served now."})
	}
	if !lent {
		about := storage.About{Loan: true, Address: from}
		if lender != nil {
			about.Lender = lender.Channel.ID
		}
		return nil, &question{about}
	}
	tx.MarkBorrowed(&t.Run)
	t.Inherit(storage.Origin{LocalOnly: lender.LocalOnly})
	return []storage.Partition{lender.Scope().Partition()}, nil
}

// auditLoan records which entries were read, and none of their text.
func (t *turn) auditLoan(tx *storage.Tx, from chat.Address, notes []note) {
	ids := make([]int64, len(notes))
	for i, n := range notes {
		ids[i] = n.ID
	}
	tx.Audit(t.Audit(storage.AuditMemory, storage.Detail{Tool: recallName, Outcome: "borrowed", Note: fmt.Sprintf("entries %v of %s", ids, from)}))
}
