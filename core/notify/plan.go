package notify

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"deputy/core/errand"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/storage"
)

// planLimit is how long a notice waits for its plan before it goes out without one.
const planLimit = 3 * time.Minute

// sequelKind is what a plan says after its notice has gone out.
const sequelKind = "sequel"

const (
	planPrompt = "Tell the owner in a few lines what this is and what they should do about it. Heed what your notes say they prefer. " +
		"If it clashes with something in their calendar, say so and name a free slot. If a step would clearly help, make the call: what needs approval will ask."
	triagePrompt = "This alert has been posted already. Triage it in a few lines: the likely cause, what you checked, and what to do next."
)

// plan starts the run that looks into a notice, and reports false if there can be none.
func (d *desk) plan(n *storage.Notice, to storage.Target) (started bool, err error) {
	n.Unplanned = false
	seat, err := identity.SeatIn(d.tx, n.ChannelID)
	if seat == nil || d.setup.Models.Get(d.setup.ModelFor(seat)) == nil {
		return false, err
	}
	usual, line := planPrompt, storage.NoticeLine+strconv.FormatInt(n.ID, 10)
	if isAlert(n) {
		usual = triagePrompt
	}
	prompt := cmp.Or(n.Prompt, usual)
	if d.lang != "" {
		prompt += " Answer in the language " + string(d.lang) + "."
	}
	var data []string
	for _, part := range []string{n.Title, n.Sender, n.URL, n.Data} {
		if part == n.Data || !strings.Contains(n.Data, part) {
			data = append(data, part)
		}
	}
	run, err := errand.Start(d.tx, errand.Errand{
		Key: line, Line: line, Brief: storage.Brief{Trigger: storage.BySource, Ref: n.ID, Data: strings.Join(data, "\n"), Urgent: n.Passes, InvitedAt: n.InvitedAt},
		Channel: n.ChannelID, Account: n.Account, Requester: n.PersonID, Direct: to.Direct, Thread: to.Thread, ReplyTo: to.ReplyTo, Apart: true,
		Title: "the source " + n.Source, Prompt: prompt, Origin: n.Origin,
	})
	if errors.Is(err, errand.ErrNotAdmitted) {
		return false, nil
	}
	return run != nil, err
}

// Planned takes what the run of a notice has to say. The first words, or none, become the notice; later ones follow it.
// A run that is about to wait for approval is not final: it only sees to it that its notice comes before its card.
func Planned(tx *storage.Tx, setup *host.Setup, run *storage.Run, id int64, words string, final bool) error {
	n, err := tx.LockNotice(id)
	if n == nil {
		return err
	}
	d := newDesk(tx, setup)
	if admitted, err := d.address(n); !admitted {
		return err
	}
	if n.State == storage.NoticePlanning {
		n.Text = words
		n.Inherit(run.Origin)
		tx.Wake(n.LaneID)
		return d.deliver(n)
	}
	if !final || words == "" {
		return nil
	}
	sequel := &storage.Notice{
		Key: fmt.Sprintf("sequel/%d", run.ID), Level: storage.Info, Topic: storage.Topic{ChannelID: n.ChannelID, Source: n.Source, Kind: sequelKind},
		Account: n.Account, Direct: n.Direct, Thread: run.Thread, ReplyTo: run.ReplyTo, Title: n.Title, Text: words, Origin: run.Origin, Passes: n.Passes, ParentID: n.ID,
	}
	return Enter(tx, storage.NoticeLane, sequel)
}
