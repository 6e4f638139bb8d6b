package run

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/schedule"
	"deputy/core/timer"
	"deputy/core/tool"
	"deputy/storage"
)

type scheduleArgs struct {
	Remind string `json:"remind,omitempty"`
	Do     string `json:"do,omitempty"`
	When   string `json:"when,omitempty"`
	Zone   string `json:"zone,omitempty"`
	Delete int64  `json:"delete,omitempty"`
}

var scheduleTool = own("schedule", "Set a reminder (remind: text to send) or a routine (do: your task). when: in 20m, 2030-01-31T14:00, every 2h, or cron. "+
	"zone: IANA, default the person's. delete: an id. No arguments: list.",
	func(t *turn, tx *storage.Tx, args scheduleArgs) (result tool.Result, err error) {
		desk := schedule.Desk{Ops: ops.Ops{Tx: tx, Host: t.host, Actor: t.authority.Person, Lang: t.lang}, Channel: t.ChannelID}
		switch {
		case args == scheduleArgs{}:
			result, err = t.listTimers(tx, desk)
		case args == scheduleArgs{Delete: args.Delete}:
			result, err = t.deleteTimer(tx, desk, args.Delete)
		case args.Delete != 0 || (args.Remind == "") == (args.Do == ""):
			return tool.Failure(tool.InvalidArguments, "Give when with either remind or do, or delete alone."), nil
		default:
			result, err = t.setTimer(tx, desk, args)
		}
		if refused, ok := errors.AsType[*say.Error](err); ok {
			return tool.Failure(tool.NotAllowed, refused.Error()), nil
		}
		return result, err
	})

func (t *turn) setTimer(tx *storage.Tx, desk schedule.Desk, args scheduleArgs) (result tool.Result, err error) {
	if t.Borrowed {
		return result, refusal{tool.NotAllowed, "Nothing can be scheduled after reading another channel's memory. Ask for it in a new message."}
	}
	zone := t.host.Setup().Zone(t.authority.Person)
	if args.Zone != "" {
		if zone, err = time.LoadLocation(args.Zone); err != nil || args.Zone == "Local" {
			return result, refusal{tool.InvalidArguments, "zone is an IANA name such as Europe/Berlin."}
		}
	}
	now := time.Now().In(zone)
	wanted := &storage.Timer{Kind: storage.Reminder, Text: strings.TrimSpace(cmp.Or(args.Remind, args.Do)), Direct: t.Direct, Thread: t.Thread, ReplyTo: t.ReplyTo, Origin: t.Origin}
	if args.Do != "" {
		wanted.Kind = storage.Routine
	}
	if wanted.When, err = timer.Parse(args.When, now); err != nil {
		return result, refusal{tool.InvalidArguments, "Cannot read when: " + err.Error() + "."}
	}
	if err := desk.Check(wanted, now); err != nil {
		return result, err
	}
	if wanted.Kind == storage.Routine && t.Outside != "" && t.approval == nil {
		about := storage.About{Routine: true}
		if t.authority.Person.Known { // For a guest, the channel's approvers decide.
			about.People = []storage.PersonID{t.authority.Person.ID}
		}
		return result, &question{about}
	}
	confirmation, err := desk.Set(wanted)
	if err != nil {
		return result, err
	}
	return t.confirmed(tx, confirmation)
}

func (t *turn) deleteTimer(tx *storage.Tx, desk schedule.Desk, id int64) (tool.Result, error) {
	actor := *desk.Actor
	actor.Admin, desk.Actor = false, &actor // An admin deletes other people's with the command, which no text can talk into it.
	found, err := desk.Find(fmt.Sprint(id))
	if err != nil {
		return tool.Result{}, err
	}
	answer, err := desk.Delete(found)
	if err != nil {
		return tool.Result{}, err
	}
	t.Inherit(found.Origin)
	return t.confirmed(tx, say.Text(answer))
}

// confirmed has the gateway itself say what was stored, whatever the model goes on to claim.
func (t *turn) confirmed(tx *storage.Tx, words string) (tool.Result, error) {
	return success(struct {
		Told string `json:"already_told"`
	}{words}), t.tell(tx, words)
}

func (t *turn) listTimers(tx *storage.Tx, desk schedule.Desk) (tool.Result, error) {
	views, err := desk.List()
	if err != nil {
		return tool.Result{}, err
	}
	for i, v := range views {
		if t.Inherit(v.Origin); v.Origin.Outside != "" {
			views[i].Text = quoted("[outside content]", v.Text)
		}
	}
	return t.keepResult(tx, &storage.Call{Tool: "schedule", Origin: t.Origin}, success(views))
}
