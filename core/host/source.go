package host

import (
	"time"

	"deputy/core/chat"
	"deputy/core/source"
)

// Source is an operator's rule that something is sensed for a person in a channel.
type Source struct {
	Name, Type string
	Channel    chat.Address
	// As names the owner, whose authority applies and who is told, and Account is theirs.
	As      string
	Account chat.Account
	Prompt  string
	Weight  float64

	// Either a Watcher reads a Resource, at least Every so often,
	Watcher  source.Watcher
	Resource string
	Every    time.Duration
	// or a Hook takes what is posted to Path by whoever knows the Credential.
	Hook       source.Hook
	Path       string
	Credential Credential
}
