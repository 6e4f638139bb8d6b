package timer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"deputy/core/reckon"
	"deputy/core/say"
	"deputy/storage"
)

const (
	day = 24 * time.Hour
	// Longest bounds an interval, and how far ahead a person may set a timer.
	Longest = 3660 * day
	maxWhen = 200
)

var errForms = errors.New(`write "in 20m", "2030-01-31T14:00", "14:00", "every 2h", "every 2w from 2030-01-31T14:00", or cron such as "0 9 * * 1-5"`)

// Parse reads times as the model writes them. Those of day are in now's zone.
func Parse(text string, now time.Time) (w storage.When, err error) {
	if len(text) > maxWhen {
		return w, errForms
	}
	w.Zone, text = now.Location().String(), strings.Join(strings.Fields(text), " ")
	switch first, rest, _ := strings.Cut(text, " "); {
	case first == "in" && rest != "":
		w.Start, err = moment(now, reckon.Question{Add: rest})
	case first == "every":
		span, from, anchored := strings.Cut(rest, " from ")
		if w.Every, err = Interval(span); err != nil {
			return w, fmt.Errorf("the interval %w", err)
		}
		if w.Start = now.Truncate(time.Second); anchored {
			w.Start, err = At(from, now)
		}
	case strings.HasPrefix(text, "@") || strings.Count(text, " ") >= 4:
		if w.Cron, err = Cron(text); err != nil {
			return w, fmt.Errorf("it %w", err)
		}
	case text != "" && text[0] >= '0' && text[0] <= '9':
		w.Start, err = At(text, now)
	default:
		err = errForms
	}
	return w, err
}

// At reads a date and time in now's zone. A time of day alone means the next such time.
func At(text string, now time.Time) (time.Time, error) {
	at, err := moment(now, reckon.Question{Time: text})
	if err == nil && len(text) <= len(time.TimeOnly) && !at.After(now) {
		return instant(wall(at.In(now.Location())).Add(day), now.Location()), nil
	}
	return at, err
}

func moment(now time.Time, q reckon.Question) (time.Time, error) {
	m, err := reckon.Clock(now, q)
	if err != nil {
		return now, err
	}
	return time.Parse(time.RFC3339, m.Time)
}

var intervalForm = regexp.MustCompile(`^(?:(\d{1,3})w)?(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,9})s)?$`)

// Interval reads a length of time such as 90m, 1d or 2w. Its error completes a sentence about the text.
func Interval(text string) (every time.Duration, err error) {
	if parts := intervalForm.FindStringSubmatch(strings.ReplaceAll(text, " ", "")); parts != nil {
		for i, unit := range []time.Duration{7 * day, day, time.Hour, time.Minute, time.Second} {
			n, _ := strconv.Atoi(parts[i+1]) // A part that is left out is zero.
			every += time.Duration(n) * unit
		}
	}
	if every == 0 || every > Longest {
		return 0, errors.New("should be a length of time of up to ten years, such as 30m, 12h, 1d or 2w; for months use cron")
	}
	return every, nil
}

// Cron checks an expression, and returns it with single spaces. Its error completes a sentence about the text.
func Cron(text string) (string, error) {
	text = strings.Join(strings.Fields(text), " ")
	schedule, err := parseCron(text)
	if err == nil && schedule.Next(time.Now().UTC()).IsZero() {
		return "", errors.New("names a day that never comes")
	}
	return text, err
}

func parseCron(text string) (cron.Schedule, error) {
	if len(text) > maxWhen || strings.Contains(text, "TZ=") || strings.HasPrefix(text, "@every") {
		return nil, errors.New(`should be five short fields such as "0 9 * * 1-5", with any zone or interval given apart`)
	}
	// 29 February can be eight years away.
	schedule, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(9).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("is not cron (minute, hour, day of month, month, day of week): %w", err)
	}
	return schedule, nil
}

// Next returns the first of the times after an instant, or nil if there is none.
//
// Cron and intervals of whole days go by the wall clock. They are worked out on one that never jumps,
// and only then placed in the zone, because cron libraries fire twice in a repeated hour.
func Next(w storage.When, after time.Time) *time.Time {
	zone := ZoneOf(w)
	var step func(time.Time) time.Time
	switch {
	case w.Cron != "":
		schedule, err := parseCron(w.Cron)
		if err != nil {
			return nil
		}
		step = schedule.Next
	case w.Start.After(after):
		return &w.Start
	case w.Every <= 0:
		return nil
	case w.Every%day != 0:
		return new(following(w.Start, w.Every, after))
	default:
		step = func(t time.Time) time.Time { return following(wall(w.Start.In(zone)), w.Every, t) }
	}
	for reading := step(wall(after.In(zone))); !reading.IsZero(); reading = step(reading) {
		if at := instant(reading, zone); at.After(after) {
			return &at
		}
	}
	return nil
}

// following returns the first time after t that is a whole number of intervals after start.
func following(start time.Time, every time.Duration, t time.Time) time.Time {
	seconds := int64(every / time.Second)
	return time.Unix(start.Unix()+((t.Unix()-start.Unix())/seconds+1)*seconds, 0).UTC()
}

// wall returns what the clocks show at t, as a time in UTC.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns the first moment at which a zone's clocks show a reading, or at which they jump over it.
func instant(reading time.Time, zone *time.Location) time.Time {
	byOffsetAt := func(near time.Time) time.Time { return reading.Add(near.Sub(wall(near.In(zone)))).In(zone) }
	early, late := byOffsetAt(reading.Add(-day)), byOffsetAt(reading.Add(day))
	switch {
	case wall(early).Equal(reading):
		return early
	case wall(late).Equal(reading):
		return late
	}
	jump, _ := early.ZoneBounds()
	return jump
}

// ZoneOf falls back on UTC for a name that was known when the timer was stored, and is not to this program.
func ZoneOf(w storage.When) *time.Location {
	if zone, err := time.LoadLocation(w.Zone); err == nil {
		return zone
	}
	return time.UTC
}

// CheckPace refuses times that come too close together for the kind of timer. Its error completes a sentence about them.
func CheckPace(kind storage.TimerKind, w storage.When) error {
	least, gap := 5*time.Minute, w.Every
	if kind == storage.Reminder {
		least = time.Minute
	}
	if schedule, err := parseCron(w.Cron); err == nil {
		at := schedule.Next(time.Now().UTC())
		gap = Longest
		for range day/least + 1 { // More than a day holds at that pace.
			next := schedule.Next(at)
			if next.IsZero() {
				break
			}
			at, gap = next, min(gap, next.Sub(at))
		}
	}
	if w.Repeats() && gap < least {
		return fmt.Errorf("is too frequent: a %s fires at most every %s", kind, span(least))
	}
	return nil
}

// span writes a length of time as Interval reads it.
func span(d time.Duration) (text string) {
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			text, d = fmt.Sprintf("%s%d%c", text, d/unit, "dhms"[i]), d%unit
		}
	}
	return text
}

// Repetition words how often a timer fires, in plain text.
func Repetition(lang say.Lang, w storage.When) string {
	switch {
	case w.Cron != "":
		return "cron " + w.Cron
	case w.Every != 0:
		return lang.F("every %s", span(w.Every))
	}
	return lang.F("once")
}

// Local words an instant as the timer's zone has it.
func Local(lang say.Lang, w storage.When, at time.Time) string {
	at = at.In(ZoneOf(w))
	weekday := strings.Fields(lang.F("Sunday Monday Tuesday Wednesday Thursday Friday Saturday"))[at.Weekday()]
	return fmt.Sprintf("%s %s (%s, UTC%s)", weekday, at.Format("2006-01-02 15:04"), w.Zone, at.Format("-07:00"))
}
