package command

import (
	"fmt"
	"strings"

	"deputy/core/say"
	"deputy/core/schedule"
	"deputy/storage"
)

const maxSchedulesListed = 60

func scheduleCommands() []command {
	return []command{entry("schedules", "[pause|resume|delete|try NUMBER]", "List and manage the reminders and routines here", false, schedules)}
}

func schedules(c Call) (string, error) {
	desk := schedule.Desk{Ops: c.Ops, Channel: c.Seat.Channel.ID}
	verb, which, _ := strings.Cut(say.Line(c.Arguments), " ")
	if verb == "" {
		return listSchedules(c, desk)
	}
	change := desk.Verb(strings.ToLower(verb))
	if change == nil || which == "" {
		return "", c.usage()
	}
	answer, err := change(which)
	return say.Text(answer), err
}

func listSchedules(c Call, desk schedule.Desk) (string, error) {
	views, err := desk.List()
	if len(views) == 0 {
		return c.Lang.F("There are no schedules here. Ask me for a reminder or a routine in plain words."), err
	}
	kinds := map[storage.TimerKind]string{storage.Reminder: c.Lang.F("reminder"), storage.Routine: c.Lang.F("routine"), storage.Heartbeat: c.Lang.F("heartbeat")}
	lines := []string{c.Lang.F("Schedules here: %d. Change one with %s.", len(views), c.typed("schedules pause|resume|delete|try NUMBER")), ""}
	for _, v := range views[:min(len(views), maxSchedulesListed)] {
		by := string(v.Account)
		if person, err := c.Tx.Requester(v.Account, v.Person); err != nil {
			return "", err
		} else if person != nil {
			by = person.Name
		}
		c.Tx.NoteShown(desk.Channel, v.Origin)
		lines = append(lines, "- "+say.Text(c.Lang.F("%s, %s of %s, %s, %s: %s", strings.TrimSpace(fmt.Sprint("#", v.ID, " ", v.Name)), kinds[v.Kind], by, v.Repeats, v.State, say.Clip(v.Text, 120))))
	}
	return strings.Join(lines, "\n"), nil
}
