package policy

import (
	"cmp"
	"fmt"
)

// Outcome is how hard a decision makes a call. Its JSON form is stored.
type Outcome struct {
	Mode Mode `json:"mode"`
	// Approvals is set when the mode is Ask and more than one person must approve.
	Approvals int `json:"approvals,omitempty"`
	// NoSelfApproval is set only when the mode is Ask.
	NoSelfApproval bool `json:"no_self_approval,omitempty"`
}

// Outcome leaves out the terms that have no bearing on the decision's mode.
func (d Decision) Outcome() Outcome {
	o := Outcome{Mode: d.Mode, NoSelfApproval: d.Mode == Ask && d.NoSelfApproval}
	if d.Mode == Ask && d.Approvals > 1 {
		o.Approvals = d.Approvals
	}
	return o
}

// Loosens reports whether a call is easier to make than before, in any respect.
func (o Outcome) Loosens(before Outcome) bool {
	if order := cmp.Compare(o.Mode.strictness(), before.Mode.strictness()); order != 0 {
		return order < 0
	}
	return o.Approvals < before.Approvals || before.NoSelfApproval && !o.NoSelfApproval
}

// String uses the words of a grant, as in "ask approvals=2".
func (o Outcome) String() string {
	text := string(o.Mode)
	if o.Approvals > 0 {
		text += fmt.Sprintf(" approvals=%d", o.Approvals)
	}
	if o.NoSelfApproval {
		text += " self_approval=false"
	}
	return text
}
