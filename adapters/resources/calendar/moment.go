package calendar

import (
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"deputy/core/tool"
)

const (
	dateLayout = "20060102"
	wallLayout = "20060102T150405"
	utcLayout  = wallLayout + "Z"
)

// A moment is an iCalendar date or time, in the form in which it was written.
type moment struct {
	wall time.Time
	// zone is the resource's for a date or a floating time.
	zone         zone
	layout, tzid string
}

func utc(instant time.Time) moment { return moment{instant.UTC(), zoneOf(time.UTC), utcLayout, ""} }

func (m moment) instant() time.Time { return m.zone.instant(m.wall) }
func (m moment) isDate() bool       { return m.layout == dateLayout }
func (m moment) floats() bool       { return m.layout == wallLayout && m.tzid == "" }

// with returns another wall time in m's form.
func (m moment) with(wall time.Time) moment {
	m.wall = wall
	return m
}

// at returns an instant in m's form, or in UTC in the repeated hour that has no wall time of its own.
func (m moment) at(instant time.Time) moment {
	if m = m.with(m.zone.wall(instant)); m.isDate() {
		return m.with(m.wall.Truncate(day))
	} else if !m.instant().Equal(instant) {
		return utc(instant)
	}
	return m
}

func (m moment) prop(name string) *ical.Prop {
	p := &ical.Prop{Name: name, Params: ical.Params{}, Value: m.wall.Format(m.layout)}
	if m.isDate() {
		p.SetValueType(ical.ValueDate)
	} else if m.tzid != "" {
		p.Params.Set(ical.ParamTimezoneID, m.tzid)
	}
	return p
}

// set replaces a property's time, and keeps its other parameters.
func (m moment) set(c *ical.Component, name string) {
	p := m.prop(name)
	if old := c.Props.Get(name); old != nil {
		for param, values := range old.Params {
			if param != ical.ParamTimezoneID && param != ical.ParamValue {
				p.Params[param] = values
			}
		}
	}
	c.Props.Set(p)
}

func setValue(c *ical.Component, name, value string) {
	c.Props.Set(&ical.Prop{Name: name, Value: value})
}

// moments reads all the times that a component has under a name.
func (zs zones) moments(c *ical.Component, name string) (all []moment, err error) {
	for _, p := range c.Props[name] {
		for value := range strings.SplitSeq(p.Value, ",") {
			m, tzid := moment{zone: zs.home, layout: wallLayout}, p.Params.Get(ical.ParamTimezoneID)
			switch {
			case len(value) == len(dateLayout):
				m.layout = dateLayout
			case strings.HasSuffix(value, "Z"):
				m = utc(time.Time{})
			case tzid != "" && zs.known != nil:
				if m.zone, err = zs.named(tzid); err != nil {
					return nil, err
				}
				m.tzid = tzid
			}
			if m.wall, err = time.Parse(m.layout, value); err != nil {
				return nil, fmt.Errorf("its %s is not a date or a time", name)
			}
			all = append(all, m)
		}
	}
	return all, nil
}

func (zs zones) moment(c *ical.Component, name string) (moment, error) {
	all, err := zs.moments(c, name)
	if err != nil {
		return moment{}, err
	}
	if len(all) != 1 {
		return moment{}, fmt.Errorf("it has no single %s", name)
	}
	return all[0], nil
}

// span is a stretch of time. Its end is not part of it.
type span struct {
	start, end time.Time
	allDay     bool
}

func (s span) touches(period span) bool {
	return s.start.Before(period.end) && (s.end.After(period.start) || s.start.Equal(period.start))
}

// parseTime reads an argument: a date, or a time with or without an offset.
func (r *Resource) parseTime(text string) (moment, error) {
	home := zoneOf(r.options.Zone)
	if wall, err := time.Parse(time.DateOnly, text); err == nil {
		return moment{wall: wall, zone: home, layout: dateLayout}, nil
	}
	joined := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if wall, err := time.Parse(layout, joined); err == nil {
			return moment{wall: wall.Truncate(time.Second), zone: home, layout: wallLayout}, nil
		}
		if instant, err := time.Parse(layout+"Z07:00", joined); err == nil {
			return utc(instant.Truncate(time.Second)), nil
		}
	}
	return moment{}, tool.Errorf(tool.InvalidArguments, "%.60q is not a time. Write 2027-03-01T09:00, 2027-03-01T09:00+01:00 or 2027-03-01.", text)
}

// parseSpan reads two arguments. A date as the end includes that day. An event has two dates or two times.
func (r *Resource) parseSpan(from, to string, event bool) (span, error) {
	start, err := r.parseTime(from)
	if err != nil {
		return span{}, err
	}
	end, err := r.parseTime(to)
	if err != nil {
		return span{}, err
	}
	if end.isDate() {
		end.wall = end.wall.Add(day)
	}
	switch {
	case event && start.isDate() != end.isDate():
		return span{}, tool.Errorf(tool.InvalidArguments, "Give the start and the end both as times, or both as dates.")
	case !end.instant().After(start.instant()):
		return span{}, tool.Errorf(tool.InvalidArguments, "The end must come after the start.")
	}
	return span{start.instant(), end.instant(), start.isDate()}, nil
}

// times is a span as a model sees it. An all-day event ends on its last day.
type times struct {
	Start string `json:"start"`
	End   string `json:"end"`
}

func (r *Resource) format(instant time.Time, date bool) string {
	if date {
		return instant.In(r.options.Zone).Format(time.DateOnly)
	}
	return instant.In(r.options.Zone).Format(time.RFC3339)
}

func (r *Resource) show(s span) times {
	if s.allDay {
		s.end = s.end.Add(-time.Second)
	}
	return times{r.format(s.start, s.allDay), r.format(s.end, s.allDay)}
}
