package reckon

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Question asks about a moment. All of it is optional.
type Question struct {
	Time  string `json:"time,omitempty"`
	Zone  string `json:"zone,omitempty"`
	Add   string `json:"add,omitempty"`
	To    string `json:"to,omitempty"`
	Until string `json:"until,omitempty"`
}

// Moment answers a Question.
type Moment struct {
	Time    string `json:"time"`
	Weekday string `json:"weekday"`
	Zone    string `json:"zone"`
	// Days counts calendar days to Until, in the question's zone, and Elapsed the time that passes.
	Days    *int64 `json:"days_until,omitempty"`
	Elapsed string `json:"time_until,omitempty"`
}

// Clock reads a time in a zone, adds to it and converts it. The default time is now, and the default zone is that of now.
func Clock(now time.Time, q Question) (m Moment, err error) {
	from, err := zone(q.Zone, now.Location())
	if err != nil {
		return m, err
	}
	to, err := zone(q.To, from)
	if err != nil {
		return m, err
	}
	at, err := moment(q.Time, now.In(from))
	if err != nil {
		return m, err
	}
	if at, err = add(at, q.Add); err != nil {
		return m, err
	}
	m = Moment{Time: at.In(to).Format(time.RFC3339), Weekday: at.In(to).Weekday().String(), Zone: to.String()}
	if q.Until == "" {
		return m, nil
	}
	until, err := moment(q.Until, now.In(from))
	seconds, sign := until.Unix()-at.Unix(), ""
	if seconds < 0 {
		seconds, sign = -seconds, "-"
	}
	m.Days, m.Elapsed = new(day(until)-day(at)), fmt.Sprintf("%s%dh%dm%ds", sign, seconds/3600, seconds/60%60, seconds%60)
	return m, err
}

func day(t time.Time) int64 {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60)
}

func zone(name string, otherwise *time.Location) (*time.Location, error) {
	if name == "" {
		return otherwise, nil
	}
	found, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%.50q is not a time zone; use a name such as Europe/Berlin", name)
	}
	return found, nil
}

func moment(text string, now time.Time) (time.Time, error) {
	if text == "" || text == "now" {
		return now, nil
	}
	full := strings.Replace(text, " ", "T", 1)
	if len(text) <= len(time.TimeOnly) {
		full = now.Format("2006-01-02T") + text
	}
	if t, err := time.Parse(time.RFC3339, full); err == nil {
		return t.In(now.Location()), nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, full); err == nil {
			t, _ := time.ParseInLocation(layout, full, now.Location()) // It has just been parsed.
			if t.Format(layout) != wall.Format(layout) {
				return t, fmt.Errorf("the clocks skip %s in %s", text, now.Location())
			}
			return t, nil
		}
	}
	return now, fmt.Errorf("%.50q is not a time; write 2030-01-31, 2030-01-31T14:00 or 14:00", text)
}

var span = regexp.MustCompile(`^([-+]?)(?:(\d{1,4})y)?(?:(\d{1,5})mo)?(?:(\d{1,5})w)?(?:(\d{1,6})d)?(?:(\d{1,6})h)?(?:(\d{1,7})m)?(?:(\d{1,9})s)?$`)

// add keeps the time of day over days and longer, and stops at the end of a month that is too short.
func add(t time.Time, text string) (time.Time, error) {
	parts := span.FindStringSubmatch(strings.ReplaceAll(text, " ", ""))
	if parts == nil {
		return t, fmt.Errorf("%.50q cannot be added; write -3d or 1y2mo3w4d5h6m7s, in that order", text)
	}
	n := func(i int) int {
		count, _ := strconv.Atoi(parts[1] + parts[i]) // A part that is left out is zero.
		return count
	}
	if months, days := 12*n(2)+n(3), 7*n(4)+n(5); months != 0 || days != 0 {
		last := time.Date(t.Year(), t.Month()+time.Month(months)+1, 0, 0, 0, 0, 0, time.UTC)
		t = time.Date(last.Year(), last.Month(), min(t.Day(), last.Day())+days, t.Hour(), t.Minute(), t.Second(), 0, t.Location())
	}
	return t.Add(time.Duration(n(6))*time.Hour + time.Duration(n(7))*time.Minute + time.Duration(n(8))*time.Second), nil
}
