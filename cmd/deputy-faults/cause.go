//go:build linux

package main

import (
	"slices"

	"deputy/core/tool"
)

// largestCall is more tokens than the least that a call for someone with a budget can reserve.
const largestCall = 8000

// failedForCause keeps the other guarantees from being met by giving up: they accept a call that was not
// sent or has no known outcome, a refusal at a budget, a caution and a deleted reply, and here each must have its cause.
func (h *history) failedForCause(broken breach) {
	unknown := map[int]int{}
	h.each(func(t tag, m message, replies map[role][]reply) {
		for _, r := range slices.Concat(replies[answer], replies[fired]) {
			if r.outcome == string(tool.Unknown) {
				unknown[t.chat]++
			}
			if !h.explains(h.accounts[h.chats[t.chat].person], m, r) {
				broken("%s (%s) ended as %q at %s, with no cause", t, m.deed, r.outcome, r.at.Format(clock))
			}
		}
	})
	for chat, c := range h.chats {
		cautions := slices.DeleteFunc(h.originals(chat), func(r reply) bool { return r.role != caution })
		if len(cautions) > unknown[chat] {
			broken("chat %d got %d cautions for %d unknown outcomes", chat, len(cautions), unknown[chat])
		}
		for _, r := range c.withdrawn {
			if !h.severed(r.at, r.at.Add(sendSlack)) {
				broken("chat %d got %q at %s and lost it again, with no fault near", chat, r.text, r.at.Format(clock))
			}
		}
	}
}

// explains reports whether a reply's outcome is the usual one, or has a cause. The resource itself never fails.
func (h *history) explains(a account, m message, r reply) bool {
	switch r.outcome {
	case m.deed.outcome():
		return true
	case "": // No model words a reminder.
		return m.deed == remind && r.role == fired
	case overBudget:
		return a.limit > 0 && a.limit-a.booked < largestCall
	case string(tool.Unavailable):
		return h.severed(m.said, r.at)
	case string(tool.Unknown):
		return tellers[m.deed] != "" && h.severed(m.said, r.at)
	default:
		return false
	}
}
