package run

import (
	"deputy/core/command"
	"deputy/core/ops"
	"deputy/core/tool"
	"deputy/storage"
)

// identityTools are the bot's own tools that tell it who it is.
var identityTools = []*ownTool{own("whoami", "Your identity, holder, limits and budget.",
	func(t *turn, tx *storage.Tx, _ struct{}) (tool.Result, error) {
		view, err := command.Call{Ops: ops.Ops{Tx: tx, Host: t.host, Actor: t.authority.Person}, Seat: t.authority.Seat, Here: t.to}.WhoAmI()
		return success(view), err
	})}
