package ops

import (
	"strconv"

	"deputy/core/say"
	"deputy/storage"
)

// RevokeStanding ends the standing approval with the id that was typed, from the next call on.
func (o Ops) RevokeStanding(typed string) (revoked storage.StandingApproval, err error) {
	if err := o.requireAdmin(); err != nil {
		return revoked, err
	}
	if id, _ := strconv.ParseInt(typed, 10, 64); id > 0 {
		found, err := o.Tx.StandingApprovals(storage.StandingApproval{ID: id})
		if err != nil {
			return revoked, err
		}
		if len(found) > 0 {
			return found[0], o.Tx.EndStandingApproval(found[0], o.Actor, "revoked")
		}
	}
	return revoked, say.Errorf("There is no standing approval %s.", say.Literal(say.Clip(typed, 30)))
}
