package ops

import (
	"deputy/core/approve"
	"deputy/storage"
)

// Stop cancels the actor's unfinished runs in a conversation, or everyone's if the actor
// is an admin, with their open cards. It returns how many it cancelled and how many it left.
func (o Ops) Stop(conversation storage.ConversationID) (stopped, left int, err error) {
	o.Tx.LockLane(conversation.Lane())
	runs, err := o.Tx.OpenRuns(conversation)
	if err != nil {
		return 0, 0, err
	}
	for _, run := range runs {
		if run.RequesterID != o.Actor.ID && !o.Actor.Admin {
			continue
		}
		if err := approve.Abandon(o.Tx, &run, o.Actor); err != nil {
			return 0, 0, err
		}
		o.Tx.Finish(&run, storage.Cancelled)
		o.Tx.Wake(run.LaneID)
		o.Tx.AfterCommit(func() { o.Host.Interrupt(run.ID) })
		stopped++
	}
	return stopped, len(runs) - stopped, nil
}
