package view

import (
	"cmp"
	"fmt"

	"deputy/core/chat"
	"deputy/core/notify"
	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/schedule"
	"deputy/storage"
)

const timersShown = 100

// Schedules is what the bots say unprompted. Text that is not the actor's to read is left empty.
type Schedules struct {
	Timers []Timer
	// Unlisted counts the timers after the first hundred.
	Unlisted    int
	Notices     []Notice
	Next        int64
	Undelivered []Undelivered
}

// Timer is a reminder, routine or heartbeat.
type Timer struct {
	schedule.View
	Place Place
	Owner string
	// Steers says that the actor may pause, try or delete it.
	Steers bool
}

// Notice is what became of something that a person might have been told.
type Notice struct {
	*storage.Notice
	Place     Place
	Gist, Why string
}

// Undelivered is a message that has not arrived.
type Undelivered struct {
	storage.Undelivered
	Place Place
	Text  string
}

// Schedules takes the name of one of ops.NoticeLists, and the id that its notices come before, or zero.
func (v View) Schedules(list string, before int64) (s Schedules, err error) {
	if s.Timers, s.Unlisted, err = v.timers(); err != nil {
		return s, err
	}
	filter := storage.NoticeFilter{States: ops.NoticeLists()[list], Among: v.Known(), Before: before, Limit: pageSize}
	notices, err := v.Tx.Notices(filter)
	if err != nil {
		return s, err
	}
	for i, n := range notices {
		listed := Notice{Notice: n}
		if listed.Place, err = v.place(n.ChannelID); err != nil {
			return s, err
		}
		if v.Reads(n.ChannelID, n.Direct) || n.PersonID == v.Actor.ID {
			listed.Gist, listed.Why = notify.Gist("", n), notify.Why("", n)
		}
		if s.Notices = append(s.Notices, listed); i == pageSize-1 {
			s.Next = n.ID
		}
	}
	failed, err := v.Tx.Undelivered(v.Known(), 20)
	for _, f := range failed {
		place, known, err := v.placeAt(f.Address)
		if err != nil {
			return s, err
		}
		u := Undelivered{Undelivered: f, Place: cmp.Or(place, Place{Title: string(f.Address)})}
		// A card may be another channel's, sent here for its approver.
		if u.Error = chat.HideSignIns(f.Error); f.Content.Card != nil {
			u.Text = "A card"
		} else if known && v.Reads(place.ID, f.Direct) {
			u.Text = cmp.Or(say.Clip(f.Content.Markdown, 300), "A file")
		}
		s.Undelivered = append(s.Undelivered, u)
	}
	return s, err
}

func (v View) timers() (timers []Timer, unlisted int, err error) {
	first, all, err := v.Tx.NextTimers(v.Known(), timersShown)
	if err != nil {
		return nil, 0, err
	}
	views, err := schedule.Desk{Ops: v.Ops}.Views(first)
	for i, t := range views {
		place, err1 := v.place(first[i].ChannelID)
		owner, err2 := v.Tx.Requester(t.Account, t.Person)
		if err := cmp.Or(err1, err2); err != nil {
			return nil, 0, err
		}
		owner = cmp.Or(owner, &storage.Person{ID: -1, Name: string(t.Account)})
		if t.Name == "" && !v.Reads(place.ID, false) {
			t.Text = ""
		}
		timers = append(timers, Timer{t, place, owner.Name, v.Actor.Admin || owner.ID == v.Actor.ID})
	}
	return timers, all - len(first), err
}

// ChangeTimer pauses, resumes, tries or deletes one of the timers that Schedules lists.
func (v View) ChangeTimer(id int64, verb string) (string, error) {
	t, err := v.Tx.LockTimer(id, "")
	change := schedule.Desk{Ops: v.Ops}.Verb(verb)
	if err != nil || t == nil || !v.Knows(t.ChannelID) || change == nil {
		return "", cmp.Or(err, ops.ErrUnseen)
	}
	answer, err := change(fmt.Sprint(id))
	if verb == "delete" && !v.Reads(t.ChannelID, t.Direct) {
		answer = "Deleted." // The answer quotes its text.
	}
	return answer, err
}
