package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

// A series is the VEVENTs with one UID: a single event, or a recurring one with its overridden occurrences.
type series struct {
	zones
	id string
	// master is nil for someone who was invited to single occurrences only.
	master    *ical.Component
	overrides []*ical.Component
}

func split(data *ical.Calendar, id string, home *time.Location) (all []*series) {
	zs := zones{zoneOf(home), map[string]*ical.Component{}, map[string]zone{}}
	byUID := map[string]*series{}
	for _, c := range data.Children {
		if c.Name == ical.CompTimezone {
			zs.defined[textOf(c, ical.PropTimezoneID)] = c
		}
		if c.Name != ical.CompEvent {
			continue
		}
		uid, overrides := valueOf(c, ical.PropUID), c.Props.Get(ical.PropRecurrenceID) != nil
		s := byUID[uid]
		if s == nil || !overrides && s.master != nil { // Some feeds repeat a UID, or have none.
			s = &series{zones: zs, id: id}
			byUID[uid], all = s, append(all, s)
		}
		if overrides {
			s.overrides = append(s.overrides, c)
		} else {
			s.master = c
		}
	}
	return all
}

// main is the component that stands for the whole series.
func (s *series) main() *ical.Component {
	if s.master == nil {
		return s.overrides[0]
	}
	return s.master
}

func (s *series) recurs() bool {
	return len(s.overrides) > 0 || len(s.master.Props[ical.PropRecurrenceRule])+len(s.master.Props[ical.PropRecurrenceDates]) > 0
}

// timing is when a component starts, and for how many calendar days and how much exact time it lasts.
type timing struct {
	start       moment
	days, exact time.Duration
}

func (t timing) from(start moment) span {
	return span{start.instant(), start.with(start.wall.Add(t.days)).instant().Add(t.exact), t.start.isDate()}
}

func (s *series) timing(c *ical.Component) (t timing, err error) {
	if t.start, err = s.moment(c, ical.PropDateTimeStart); err != nil {
		return t, err
	}
	if c.Props.Get(ical.PropDateTimeEnd) != nil {
		end, err := s.moment(c, ical.PropDateTimeEnd)
		if err != nil {
			return t, err
		}
		if t.exact = end.instant().Sub(t.start.instant()); t.start.isDate() {
			t.exact = end.wall.Sub(t.start.wall)
		}
	} else if length := c.Props.Get(ical.PropDuration); length != nil {
		if t.exact, err = length.Duration(); err != nil {
			return t, err
		}
		days, _, _ := strings.Cut(length.Value, "T")
		t.days, _ = (&ical.Prop{Name: ical.PropDuration, Value: days}).Duration() // Zero if it names no days.
		t.exact -= t.days
	}
	if t.start.isDate() {
		t.days, t.exact = max(day, (t.days+t.exact).Truncate(day)), 0
	}
	t.days, t.exact = max(t.days, 0), max(t.exact, 0)
	return t, nil
}

// align puts an EXDATE, RDATE or RECURRENCE-ID in the form of the series' start, which not all programs keep to.
func align(m, start moment) moment {
	switch {
	case start.isDate():
		return start.with(m.wall.Truncate(day))
	case m.isDate():
		return start.with(m.wall.Add(start.wall.Sub(start.wall.Truncate(day))))
	case m.floats() || m.tzid == start.tzid && m.layout == start.layout:
		return start.with(m.wall)
	}
	return start.at(m.instant())
}

// An occurrence is one happening of an event.
type occurrence struct {
	span
	series *series
	// details is the master, or the override of this occurrence.
	details *ical.Component
	// original is the start that the series gives it, which names it even after a move.
	original moment
}

// expand returns the occurrences that touch a period, and all the overridden ones.
func (s *series) expand(period span) (all []occurrence, err error) {
	first, err := s.timing(s.main())
	if err != nil {
		return nil, err
	}
	var overridden []occurrence
	for _, c := range s.overrides {
		original, badID := s.moment(c, ical.PropRecurrenceID)
		t, badTime := s.timing(c)
		if err := cmp.Or(badID, badTime); err != nil {
			return nil, err
		}
		if c.Props.Get(ical.PropRecurrenceID).Params.Get(ical.ParamRange) != "" {
			return nil, errors.New("RANGE=THISANDFUTURE is not supported")
		}
		if s.master != nil {
			original = align(original, first.start)
		}
		overridden = append(overridden, occurrence{t.from(t.start), s, c, original})
	}
	if s.master == nil {
		return overridden, nil
	}
	excluded, badExcluded := s.moments(s.master, ical.PropExceptionDates)
	starts, badStarts := s.starts(first, period)
	if err := cmp.Or(badExcluded, badStarts); err != nil {
		return nil, err
	}
	taken := map[int64]bool{}
	for _, m := range excluded {
		taken[align(m, first.start).instant().Unix()] = true
	}
	add := func(o occurrence) {
		if key := o.original.instant().Unix(); !taken[key] {
			taken[key], all = true, append(all, o)
		}
	}
	for _, o := range overridden {
		add(o)
	}
	for _, start := range starts {
		if during := first.from(start); during.touches(period) {
			add(occurrence{during, s, s.master, start})
		}
	}
	return all, nil
}

// starts returns the master's DTSTART and RDATEs, and what its rule yields in or near a period.
func (s *series) starts(first timing, period span) ([]moment, error) {
	starts, err := s.moments(s.master, ical.PropRecurrenceDates)
	for i, m := range starts {
		starts[i] = align(m, first.start)
	}
	starts = append(starts, first.start)
	rules := s.master.Props[ical.PropRecurrenceRule]
	if len(rules) > 1 || s.master.Props.Get("EXRULE") != nil {
		err = errors.New("EXRULE and several RRULEs are not supported")
	}
	if err != nil || len(rules) == 0 {
		return starts, err
	}
	rule, err := parseRule(rules[0].Value, first.start)
	if err != nil {
		return nil, err
	}
	next, earliest := rule.Iterator(), period.start.Add(-first.days).Add(-first.exact).Add(-day)
	for range maxSteps {
		wall, more := next()
		if !more || wall.After(period.end.Add(day)) {
			return starts, nil
		}
		if wall.After(earliest) {
			starts = append(starts, first.start.with(wall))
		}
	}
	return nil, fmt.Errorf("it has more than %d occurrences before the period's end", maxSteps)
}
