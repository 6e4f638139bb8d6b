package host

import (
	"deputy/core/chat"
	"deputy/core/tool"
	"deputy/policy"
)

// Capability is something that a peer may be allowed to ask for.
type Capability struct {
	// Content declares what a request holds. Its description is shown to the peers that hold the capability.
	Content *tool.Tool
	Channel chat.Address
	// As names the person whose authority in the channel bounds the work, and Account is theirs.
	As      string
	Account chat.Account
	Prompt  string
	Grants  []policy.Grant
	// Memory lets the work read the channel's notes, which may then reach the peer.
	Memory bool
}
