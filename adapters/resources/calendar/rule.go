package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

const (
	// maxSteps is how many occurrences of one rule are looked at: 270 years of a daily one.
	maxSteps       = 100_000
	maxRuleBytes   = 250
	maxTimesPerDay = 96
)

// parseRule returns an RRULE that yields wall times, so that it keeps its hour when the clocks change.
// It refuses the rules for which a single step of rrule-go can take unbounded time or memory.
func parseRule(text string, start moment) (*rrule.RRule, error) {
	if len(text) > maxRuleBytes || strings.ContainsAny(text, "\r\n:") {
		return nil, errors.New("its rule is too long, or not a single RRULE")
	}
	o, err := rrule.StrToROptionInLocation(strings.TrimSuffix(strings.ToUpper(text), ";"), time.UTC)
	if err != nil {
		return nil, fmt.Errorf("its rule is malformed: %w", err)
	}
	if o.Freq > rrule.HOURLY || o.Freq == rrule.HOURLY && len(o.Byhour) > 0 || o.Freq >= rrule.DAILY && len(o.Bysetpos) > 0 ||
		o.Interval > maxSteps || max(1, len(o.Byhour))*max(1, len(o.Byminute))*max(1, len(o.Bysecond)) > maxTimesPerDay {
		return nil, errors.New("its rule repeats too often, or in a way that is not supported")
	}
	_, until, _ := strings.Cut(strings.ToUpper(text), "UNTIL=")
	switch until, _, _ = strings.Cut(until, ";"); {
	case until == "": // The library would stop after 290 years, and Outlook's time zones start in 1601.
		o.Until = time.Date(rrule.MAXYEAR, 12, 31, 0, 0, 0, 0, time.UTC)
	case len(until) == len(dateLayout):
		o.Until = o.Until.Add(day - time.Second)
	case strings.HasSuffix(until, "Z") && !start.isDate():
		o.Until = start.zone.wall(o.Until)
	}
	o.Dtstart = start.wall
	return rrule.NewRRule(*o)
}

// shiftRule rewrites a rule for a series whose start moves by delta on the wall clock.
// It fails unless the new rule yields the old one's occurrences, each moved by as much.
func shiftRule(text string, start moment, delta time.Duration) (string, error) {
	moved := start.with(start.wall.Add(delta))
	old, err := parseRule(text, start)
	if err != nil {
		return "", err
	}
	days := int(moved.wall.Truncate(day).Sub(start.wall.Truncate(day)) / day)
	parts := strings.Split(strings.TrimSuffix(strings.ToUpper(text), ";"), ";")
	if o := old.OrigOptions; o.Freq == rrule.WEEKLY && o.Interval > 1 && len(o.Byweekday) > 1 && days%7 != 0 && !strings.Contains(strings.ToUpper(text), "WKST=") {
		parts = append(parts, "WKST=MO") // The start of the week moves too, so that the same days share one.
	}
	for i, part := range parts {
		switch name, value, _ := strings.Cut(part, "="); name {
		case "BYDAY", "WKST":
			parts[i] = name + "=" + shiftWeekdays(value, days)
		case "BYMONTHDAY":
			if value == fmt.Sprint(start.wall.Day()) {
				parts[i] = name + "=" + fmt.Sprint(moved.wall.Day())
			}
		case "BYMONTH":
			if value == fmt.Sprint(int(start.wall.Month())) {
				parts[i] = name + "=" + fmt.Sprint(int(moved.wall.Month()))
			}
		case "UNTIL":
			until := start.with(old.OrigOptions.Until.Add(delta))
			if !until.isDate() && !until.floats() {
				until = utc(until.instant())
			}
			parts[i] = name + "=" + until.wall.Format(until.layout)
		}
	}
	text = strings.Join(parts, ";")
	shifted, err := parseRule(text, moved)
	if err != nil {
		return "", err
	}
	const compared = 100
	nextOld, nextNew := old.Iterator(), shifted.Iterator()
	for range compared {
		was, more := nextOld()
		if now, still := nextNew(); more != still || more && !now.Equal(was.Add(delta)) {
			return "", errors.New("its rule cannot follow that move; move single occurrences, or cancel the series and create another")
		}
	}
	return text, nil
}

func shiftWeekdays(list string, days int) string {
	names := strings.Fields("MO TU WE TH FR SA SU")
	var pairs []string
	for i, name := range names {
		pairs = append(pairs, name, names[(i+days%7+7)%7])
	}
	return strings.NewReplacer(pairs...).Replace(list)
}
