package policy

// Money is in millionths of the currency that prices are given in.
type Money int64

// Unlimited, as a limit, lifts a default.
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
