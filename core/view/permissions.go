package view

import (
	"cmp"
	"fmt"
	"slices"

	"deputy/core/chat"
	"deputy/core/notify"
	"deputy/core/ops"
	"deputy/policy"
	"deputy/storage"
)

// gridWidth is how many channels the grid shows at once.
const gridWidth = 8

// Permissions is a grid of channels against tools, with what people have allowed and taught since.
type Permissions struct {
	Columns []Column
	Rows    []ToolRow
	// Next is the channel that the following columns come after, or zero.
	Next     storage.ChannelID
	Standing []Standing
	Learned  []Lesson
}

// Column is a served channel.
type Column struct {
	Place
	Bot string
}

// ToolRow holds a cell for each column.
type ToolRow struct {
	policy.Tool
	Cells []Cell
}

// rank puts the tools that no column has last.
func (r ToolRow) rank() int {
	if slices.ContainsFunc(r.Cells, func(c Cell) bool { return c.Mode != "" }) {
		return 0
	}
	return 1
}

// Cell is how a tool usually goes in a channel. Mode is empty where the tool does not exist.
type Cell struct {
	Channel storage.ChannelID
	Mode    policy.Mode
	Limits  string
}

// Standing is a standing approval.
type Standing struct {
	storage.StandingApproval
	Place Place
	By    string
}

// Lesson is something that was learned from a notice.
type Lesson struct {
	storage.Feedback
	Place    Place
	Text, By string
}

// Permissions returns the first columns that match. Whoever is no admin gets only the tools that exist for them.
func (v View) Permissions(f storage.SeatFilter) (p Permissions, err error) {
	var seats []*storage.Seat
	if seats, p.Next, err = v.Seats(f, gridWidth); err != nil {
		return p, err
	}
	requester := v.Actor
	if requester.Admin {
		requester = nil
	}
	chains := make([]policy.Chain, len(seats))
	for i, seat := range seats {
		p.Columns = append(p.Columns, Column{v.placeOf(seat.Channel), seat.Bot.Name})
		if chains[i], err = v.Tx.Chain(seat, requester); err != nil {
			return p, err
		}
	}
	for _, t := range v.Host.Setup().Tools.All() {
		row, listed := ToolRow{Tool: t.Tool}, v.Actor.Admin
		for i, chain := range chains {
			cell := Cell{Channel: seats[i].Channel.ID}
			if chain.Visible(t.Tool) {
				cell.Mode, cell.Limits, listed = chain.Usual(t.Tool), chain.Limits(t.Tool), true
			}
			row.Cells = append(row.Cells, cell)
		}
		if listed {
			p.Rows = append(p.Rows, row)
		}
	}
	slices.SortStableFunc(p.Rows, func(a, b ToolRow) int { return a.rank() - b.rank() })
	if p.Standing, err = v.standing(); err == nil {
		p.Learned, err = v.learned()
	}
	return p, err
}

func (v View) nameOf(account chat.Account) (string, error) {
	person, err := v.Tx.Person(account)
	if person == nil {
		return string(account), err
	}
	return person.Name, err
}

func (v View) standing() (listed []Standing, err error) {
	all, err := v.Tx.StandingApprovals(storage.StandingApproval{})
	for _, s := range all {
		if v.Knows(s.ChannelID) {
			place, err1 := v.place(s.ChannelID)
			by, err2 := v.nameOf(s.Account)
			listed, err = append(listed, Standing{s, place, by}), cmp.Or(err, err1, err2)
		}
	}
	return listed, err
}

func (v View) learned() (listed []Lesson, err error) {
	all, err := v.Tx.Feedback(storage.Feedback{})
	for _, f := range all {
		if !v.Reads(f.ChannelID, false) && f.PersonID != v.Actor.ID {
			f.Cause = ""
		}
		if v.Knows(f.ChannelID) {
			place, err1 := v.place(f.ChannelID)
			by, err2 := v.nameOf(f.GivenBy)
			listed, err = append(listed, Lesson{f, place, notify.Lesson("", f), by}), cmp.Or(err, err1, err2)
		}
	}
	return listed, err
}

// Unlearn takes back one of the lessons that Permissions lists.
func (v View) Unlearn(id int64) (string, error) {
	all, err := v.learned()
	i := slices.IndexFunc(all, func(l Lesson) bool { return l.ID == id })
	if i < 0 || err != nil {
		return "", cmp.Or(err, ops.ErrUnseen)
	}
	_, err = notify.Undo(v.Tx, v.Actor, all[i].ChannelID, id)
	return "Undone: " + all[i].Text, err
}

// EndStanding revokes a standing approval.
func (v View) EndStanding(id int64) error {
	all, err := v.standing()
	if err != nil || !slices.ContainsFunc(all, func(s Standing) bool { return s.ID == id }) {
		return cmp.Or(err, ops.ErrUnseen)
	}
	_, err = v.RevokeStanding(fmt.Sprint(id))
	return err
}
