// Package policy decides whether a call may run. It does no I/O.
package policy

import (
	"encoding/json"
	"time"
)

// Effect is what a tool does to the world. Any other value counts as Risky.
type Effect string

// Read and Write are automatic unless a grant says otherwise; Risky asks.
const (
	Read  Effect = "read"
	Write Effect = "write"
	Risky Effect = "risky"
)

// Mode is what a grant, a layer or the whole check says about a call. A grant may leave it empty.
type Mode string

// Deny beats Ask, which beats Auto.
const (
	Auto Mode = "auto"
	Ask  Mode = "ask"
	Deny Mode = "deny"
)

// Kind says how an argument is parsed and matched.
type Kind string

// The kinds of argument that a grant can constrain.
const (
	Text    Kind = "text"
	Path    Kind = "path"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	Host    Kind = "host"
	URL     Kind = "url"
	Command Kind = "command"
	Address Kind = "address"
)

// Args is a call's arguments by name.
type Args map[string]json.RawMessage

// Tool is what a decision needs to know about a tool.
type Tool struct {
	// Name is "resource.action".
	Name   string
	Effect Effect
	Kinds  map[string]Kind
	// Private says that the tool touches only what belongs to the channel that calls it.
	Private bool
	// Destination is the argument, if any, that says where the call goes.
	Destination string
}

// Patterns constrains one argument, whose value must match at least one of them:
// globs for text and paths, ranges for numbers, and so on, as docs/permissions.md lists them.
type Patterns []string

// Constraints holds the Patterns of each constrained argument. All must match.
type Constraints map[string]Patterns

// Grant lets a bot, a channel or a person use tools. Its JSON form is stored.
type Grant struct {
	// Tool is a tool's name, in which "*" stands for any characters.
	Tool     string      `json:"tool"`
	Mode     Mode        `json:"mode,omitempty"`
	Where    Constraints `json:"where,omitempty"`
	AutoWhen Constraints `json:"auto_when,omitempty"`
	// Expires is how long a card stays open. Zero leaves that to the gateway.
	Expires time.Duration `json:"expires,omitempty"`
	// NoSelfApproval keeps approvers from deciding their own requests.
	NoSelfApproval bool `json:"no_self_approval,omitempty"`
	// Approvals is how many different people must approve. Zero means one.
	Approvals int `json:"approvals,omitempty"`
	// WhenTainted is Auto on a grant that an operator has exempted from the taint rule, and otherwise empty.
	// It counts only in a bot's layer, and if Tool names the tool in full.
	WhenTainted Mode `json:"when_tainted,omitempty"`
}
