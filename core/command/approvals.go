package command

import "deputy/core/approve"

func approvalCommands() []command {
	return []command{
		entry("approvals", "", "Show the open cards again", false, approvals),
	}
}

func approvals(c Call) (string, error) {
	shown, open, err := approve.Repost(c.Tx, c.Seat.Channel.ID, c.Here, c.Actor)
	switch {
	case open == 0:
		return c.Lang.F("Nothing is waiting for approval."), err
	case shown < open:
		return c.Lang.F("Those are the newest %d of %d open requests.", shown, open), err
	}
	return c.Lang.F("Open requests: %d.", open), err
}
