package host

import (
	"deputy/core/chat"
	"deputy/policy"
)

// Subscription is an operator's rule that a topic's events start runs in a channel.
type Subscription struct {
	Name, Topic string
	// Where picks events by the fields of their data, in which "*" stands for any characters.
	Where policy.Constraints
	// From lists the other channels whose events may reach Channel.
	From    []chat.Address
	Channel chat.Address
	// Bot must be the one that serves the channel.
	Bot string
	// As names the person whose authority applies, and Account is theirs.
	As      string
	Account chat.Account
	Prompt  string
}
