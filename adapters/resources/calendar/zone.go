package calendar

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/emersion/go-ical"
	"github.com/teambition/rrule-go"
)

const day = 24 * time.Hour

// A zone gives the offset from UTC at an instant. A wall time, what a clock there shows, is held as a time.Time in UTC.
type zone func(instant time.Time) time.Duration

func zoneOf(location *time.Location) zone {
	return func(instant time.Time) time.Duration {
		_, seconds := instant.In(location).Zone()
		return time.Duration(seconds) * time.Second
	}
}

func (z zone) wall(instant time.Time) time.Time { return instant.UTC().Add(z(instant)) }

// instant follows RFC 5545, which time.Date does not: a wall time that happens twice
// is the first, and one that is skipped has the offset from before the gap.
func (z zone) instant(wall time.Time) time.Time {
	before, after := z(wall.Add(-day)), z(wall.Add(day))
	if z(wall.Add(-before)) != before && z(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

//go:embed windows.txt
var windowsZones string

// zones resolves the TZIDs of one calendar object.
type zones struct {
	home    zone
	defined map[string]*ical.Component
	known   map[string]zone
}

// named prefers the zone database, since a VTIMEZONE may be out of date or cover only a few years.
func (zs zones) named(tzid string) (z zone, err error) {
	if z = zs.known[tzid]; z != nil {
		return z, nil
	}
	_, rest, _ := strings.Cut(windowsZones, "\n"+tzid+"=")
	name, _, _ := strings.Cut(rest, "\n")
	if location, unknown := time.LoadLocation(cmp.Or(name, tzid)); unknown == nil && tzid != "Local" {
		z = zoneOf(location)
	} else if definition := zs.defined[tzid]; definition == nil {
		return nil, fmt.Errorf("the time zone %.60q is unknown", tzid)
	} else if z, err = definedZone(definition); err != nil {
		return nil, fmt.Errorf("the time zone %.60q: %w", tzid, err)
	}
	zs.known[tzid] = z
	return z, nil
}

// An observance is a STANDARD or DAYLIGHT part of a VTIMEZONE.
type observance struct {
	from, to time.Duration
	// onsets are wall times under from, in order. next adds to them as far as they are needed.
	onsets []time.Time
	next   func() (time.Time, bool)
}

// latest returns the last onset up to an instant, or the zero time.
func (o *observance) latest(instant time.Time) time.Time {
	wall := instant.Add(o.from)
	for o.next != nil && !o.onsets[len(o.onsets)-1].After(wall) {
		if onset, more := o.next(); more && len(o.onsets) < maxSteps {
			o.onsets = append(o.onsets, onset)
		} else {
			o.next = nil
		}
	}
	if i := sort.Search(len(o.onsets), func(i int) bool { return o.onsets[i].After(wall) }); i > 0 {
		return o.onsets[i-1].Add(-o.from)
	}
	return time.Time{}
}

const maxObservances = 500

func definedZone(definition *ical.Component) (zone, error) {
	if n := len(definition.Children); n == 0 || n > maxObservances {
		return nil, fmt.Errorf("it has %d observances", n)
	}
	var all []*observance
	for _, part := range definition.Children {
		from, badFrom := parseOffset(valueOf(part, ical.PropTimezoneOffsetFrom))
		to, badTo := parseOffset(valueOf(part, ical.PropTimezoneOffsetTo))
		start, badStart := time.Parse(wallLayout, valueOf(part, ical.PropDateTimeStart))
		listed, badList := zones{}.moments(part, ical.PropRecurrenceDates)
		if err := cmp.Or(badFrom, badTo, badStart, badList); err != nil {
			return nil, err
		}
		dates := &observance{from: from, to: to, onsets: []time.Time{start}}
		for _, m := range listed {
			dates.onsets = append(dates.onsets, m.wall)
		}
		slices.SortFunc(dates.onsets, time.Time.Compare)
		all = append(all, dates)
		if text := valueOf(part, ical.PropRecurrenceRule); text != "" {
			rule, err := parseRule(text, moment{wall: start, zone: func(time.Time) time.Duration { return from }})
			if err != nil {
				return nil, err
			}
			if rule.OrigOptions.Freq != rrule.YEARLY {
				return nil, errors.New("its rule is not yearly")
			}
			all = append(all, &observance{from, to, []time.Time{start}, rule.Iterator()})
		}
	}
	earliest := slices.MinFunc(all, func(a, b *observance) int { return a.onsets[0].Compare(b.onsets[0]) })
	return func(instant time.Time) time.Duration {
		offset, since := earliest.from, time.Time{}
		for _, o := range all {
			if onset := o.latest(instant); onset.After(since) {
				offset, since = o.to, onset
			}
		}
		return offset
	}, nil
}

func parseOffset(text string) (time.Duration, error) {
	parsed, err := time.Parse("-070000", (text + "00")[:min(len(text)+2, len("-070000"))])
	_, seconds := parsed.Zone()
	return time.Duration(seconds) * time.Second, err
}

// describedYears is how far a written VTIMEZONE reaches. Programs that know its name use their own rules.
const describedYears = 20

// describe writes a VTIMEZONE that holds from an instant on.
func describe(location *time.Location, from time.Time) *ical.Component {
	definition, z := ical.NewComponent(ical.CompTimezone), zoneOf(location)
	definition.Props.SetText(ical.PropTimezoneID, location.String())
	add := func(onset time.Time) {
		before := onset.Add(-time.Second)
		part := ical.NewComponent(ical.CompTimezoneStandard)
		if onset.IsDST() {
			part.Name = ical.CompTimezoneDaylight
		}
		setValue(part, ical.PropDateTimeStart, onset.UTC().Add(z(before)).Format(wallLayout))
		setValue(part, ical.PropTimezoneOffsetFrom, before.Format("-0700"))
		setValue(part, ical.PropTimezoneOffsetTo, onset.Format("-0700"))
		definition.Children = append(definition.Children, part)
	}
	at := from.Add(-2 * day).In(location)
	add(at)
	for end := at.AddDate(describedYears, 0, 0); at.Before(end); at = at.Add(day) {
		if z(at) != z(at.Add(day)) {
			onset, _ := at.Add(day).ZoneBounds()
			add(onset)
		}
	}
	return definition
}
