package tool

import "deputy/policy"

// Reach is what the gate tells the egress gate about one call. The zero Reach names nothing,
// puts no limit on URLs and records nothing. Its functions are safe for concurrent use.
type Reach struct {
	// Named is the hosts that the permitting grants name expressly.
	Named policy.Hosts
	// Check reports whether the call would be let through as well with another URL, such as a redirect's.
	Check func(url string) bool
	// Record adds a destination to the call's audit row.
	Record func(destination string)
}

// Permits calls Check, if there is one.
func (r Reach) Permits(url string) bool { return r.Check == nil || r.Check(url) }

// Note calls Record, if there is one.
func (r Reach) Note(destination string) {
	if r.Record != nil {
		r.Record(destination)
	}
}
