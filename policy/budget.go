package policy

import (
	"cmp"
	"fmt"
	"strings"
)

const million = 1_000_000

// Money is in millionths of the currency that prices are given in.
type Money int64

// Unlimited is the limit that lifts a default.
const Unlimited = -1

// Amount is a use of models, or a limit on it. In a limit, zero means that none is stated.
type Amount struct {
	Tokens int64 `json:"tokens,omitempty"`
	Cost   Money `json:"cost,omitempty"`
}

// Budget limits a bot, a channel or a person. Its JSON form is stored.
type Budget struct {
	Day   Amount `json:"day,omitzero"`
	Month Amount `json:"month,omitzero"`
	Run   Amount `json:"run,omitzero"`
}

// Price is what a million tokens cost. A zero CachedInput means the same as Input.
type Price struct {
	Input, CachedInput, Output Money
}

// Cost is what a call costs, rounded up. Input includes cached.
func (p Price) Cost(input, cached, output int64) Money {
	cached = min(cached, input)
	total := Money(input-cached)*p.Input + Money(cached)*cmp.Or(p.CachedInput, p.Input) + Money(output)*p.Output
	return (total + million - 1) / million
}

// Most is the highest Cost, however much of the input turns out to be cached.
func (p Price) Most(input, output int64) Money {
	return max(p.Cost(input, 0, output), p.Cost(input, input, output))
}

// String writes the amount in whole units of its currency, with two to six decimals.
func (m Money) String() string {
	text := fmt.Sprintf("%d.%06d", m/million, m%million)
	return text[:max(len(strings.TrimRight(text, "0")), len(text)-4)]
}

// Or fills in what a limit does not state.
func (a Amount) Or(fallback Amount) Amount {
	return Amount{cmp.Or(a.Tokens, fallback.Tokens), cmp.Or(a.Cost, fallback.Cost)}
}

// Binding drops what is Unlimited from a limit.
func (a Amount) Binding() Amount { return Amount{max(a.Tokens, 0), max(a.Cost, 0)} }

// Within returns the tighter of two limits. Unlimited wins only over what is not stated.
func (a Amount) Within(b Amount) Amount {
	return Amount{tighter(a.Tokens, b.Tokens), tighter(a.Cost, b.Cost)}
}

func tighter[N ~int64](a, b N) N {
	if (a > 0) != (b > 0) {
		return max(a, b)
	}
	return min(a, b)
}

// Share is a percentage of a limit, rounded up, for one whose own limit is given. What that states needs no share.
func (a Amount) Share(percent int64, own Amount) (share Amount) {
	if a = a.Binding(); own.Tokens == 0 {
		share.Tokens = (a.Tokens*percent + 99) / 100
	}
	if own.Cost == 0 {
		share.Cost = (a.Cost*Money(percent) + 99) / 100
	}
	return share
}
