package calendar

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"deputy/core/tool"
)

// change is the arguments of move and cancel.
type change struct {
	// Title is checked against the event, so that a card says truly what an opaque id is.
	ID, Title, Occurrence string
	Series                bool
	Start, End            string
}

// target returns the call's arguments, its event and the occurrence that it names, which cancelling a series may leave out.
func (s *session) target(ctx context.Context) (c change, event stored, o occurrence, err error) {
	if err = s.call.Decode(&c); err != nil {
		return c, event, o, err
	}
	if event, err = s.get(ctx, c.ID); err != nil {
		return c, event, o, err
	}
	if o.details = event.main(); s.call.Action == "move" || c.Occurrence != "" || event.recurs() && !c.Series {
		o, err = s.find(event.series, c.Occurrence)
	}
	if err == nil && s.title(o.details) != strings.TrimSpace(c.Title) {
		err = tool.Errorf(tool.InvalidArguments, "That event has another title. List it again.")
	}
	return c, event, o, err
}

func (s *session) find(event *series, name string) (occurrence, error) {
	if name == "" && event.recurs() {
		return occurrence{}, tool.Errorf(tool.InvalidArguments, "This event recurs. Give an occurrence as listed, and series: true to act on all of them.")
	}
	first, err := event.timing(event.main())
	if err != nil {
		return occurrence{}, unchangeable(err)
	}
	wanted := first.start
	if name != "" {
		if wanted, err = s.parseTime(name); err != nil {
			return occurrence{}, err
		}
	}
	at := wanted.instant()
	all, err := event.expand(span{start: at, end: at.Add(time.Second)})
	if err != nil {
		return occurrence{}, unchangeable(err)
	}
	for _, o := range all {
		if o.original.instant().Equal(at) && !is(o.details, ical.PropStatus, "CANCELLED") {
			return o, nil
		}
	}
	return occurrence{}, tool.Errorf(tool.NotFound, "The event has no such occurrence. List it again.")
}

func unchangeable(why error) error {
	return tool.Errorf(tool.Failed, "The event was not changed: %.300s.", why)
}

// revise marks a component as changed in a way that attendees must hear of.
func revise(c *ical.Component) {
	sequence, _ := strconv.Atoi(valueOf(c, ical.PropSequence)) // It starts at zero.
	setValue(c, ical.PropSequence, strconv.Itoa(sequence+1))
	utc(time.Now()).set(c, ical.PropDateTimeStamp)
	utc(time.Now()).set(c, ical.PropLastModified)
}

func (s *session) cancel(ctx context.Context) (any, error) {
	c, event, o, err := s.target(ctx)
	if err != nil {
		return nil, err
	}
	if c.Series || !event.recurs() {
		event.data.Children = nil
		return map[string]string{"cancelled": "the whole event"}, s.put(ctx, event)
	}
	event.data.Children = slices.DeleteFunc(event.data.Children, func(c *ical.Component) bool { return c == o.details && c != event.master })
	if event.master != nil {
		event.master.Props.Add(o.original.prop(ical.PropExceptionDates))
		revise(event.master)
	}
	return map[string]string{"cancelled": "one occurrence"}, s.put(ctx, event)
}

func (s *session) move(ctx context.Context) (any, error) {
	c, event, o, err := s.target(ctx)
	if err != nil {
		return nil, err
	}
	whole := c.Series && event.recurs() && event.master != nil
	if whole {
		o.details = event.master
	} else if c.Series && len(event.overrides) > 1 {
		return nil, tool.Errorf(tool.Failed, "This calendar has only single occurrences of the series. Move them one by one.")
	}
	was, err := event.timing(o.details)
	if err != nil {
		return nil, unchangeable(err)
	}
	to, err := s.destination(c, was)
	if err != nil {
		return nil, err
	}
	if whole {
		if err := event.shift(was, o.original, to); err != nil {
			return nil, unchangeable(err)
		}
	} else {
		if o.details == event.master && event.recurs() {
			o.details = override(event.master, o.original)
			event.data.Children = append(event.data.Children, o.details)
		}
		schedule(o.details, was.start, to)
		revise(o.details)
	}
	return receipt{c.ID, s.show(to)}, s.put(ctx, event)
}

func (s *session) destination(c change, was timing) (span, error) {
	start, err := s.parseTime(c.Start)
	switch {
	case err != nil:
		return span{}, err
	case start.isDate() != was.start.isDate():
		return span{}, tool.Errorf(tool.InvalidArguments, "An all-day event moves to a date, and any other to a time.")
	case c.End != "":
		return s.parseSpan(c.Start, c.End, true)
	}
	return was.from(was.start.at(start.instant())), nil
}

// override returns a copy of a master, with its alarms and unknown properties, for one occurrence.
func override(master *ical.Component, original moment) *ical.Component {
	c := &ical.Component{Name: master.Name, Props: ical.Props{}, Children: master.Children}
	for name, values := range master.Props {
		if name != ical.PropRecurrenceRule && name != ical.PropRecurrenceDates && name != ical.PropExceptionDates {
			c.Props[name] = values
		}
	}
	original.set(c, ical.PropRecurrenceID)
	return c
}

// shift moves a whole series by as much as takes one occurrence from its original start to a new span.
// Exceptions follow their occurrences, and one that was given a time of its own keeps it.
func (s *series) shift(was timing, original moment, to span) error {
	first := was.start
	delta := first.zone.wall(to.start).Sub(first.zone.wall(original.instant()))
	moved := func(m moment) moment { m = align(m, first); return m.with(m.wall.Add(delta)) }
	length := timing{start: first, exact: to.end.Sub(to.start)}
	if to.allDay {
		length = timing{start: first, days: length.exact.Round(day)}
	}
	if text := valueOf(s.master, ical.PropRecurrenceRule); text != "" {
		text, err := shiftRule(text, first, delta)
		if err != nil {
			return err
		}
		setValue(s.master, ical.PropRecurrenceRule, text)
	}
	for _, name := range []string{ical.PropExceptionDates, ical.PropRecurrenceDates} {
		dates, err := s.moments(s.master, name)
		if err != nil {
			return err
		}
		s.master.Props.Del(name)
		for _, m := range dates {
			s.master.Props.Add(moved(m).prop(name))
		}
	}
	for _, c := range s.overrides {
		id, badID := s.moment(c, ical.PropRecurrenceID)
		own, badTime := s.timing(c)
		if err := cmp.Or(badID, badTime); err != nil {
			return err
		}
		start, usual := moved(id), was.from(align(id, first))
		switch had := own.from(own.start); {
		case usual.start.Equal(original.instant()), had.start.Equal(usual.start) && had.end.Equal(usual.end):
			schedule(c, first, length.from(start))
		case had.start.Equal(usual.start) && had.allDay == usual.allDay:
			schedule(c, first, own.from(start))
		}
		start.set(c, ical.PropRecurrenceID)
		revise(c)
	}
	schedule(s.master, first, length.from(moved(first)))
	moved(first).set(s.master, ical.PropDateTimeStart) // Even a wall time that the clocks skip on the first day.
	revise(s.master)
	return nil
}
