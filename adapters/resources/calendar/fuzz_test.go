package calendar

import (
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-ical"
)

func FuzzFeed(f *testing.F) {
	f.Add(strings.Join(strings.Fields(`BEGIN:VCALENDAR BEGIN:VTIMEZONE TZID:Own BEGIN:STANDARD DTSTART:16010101T030000 TZOFFSETFROM:+0200 TZOFFSETTO:+0100
		RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10 END:STANDARD END:VTIMEZONE
		BEGIN:VEVENT UID:a DTSTART;TZID=Own:20300101T090000 DURATION:PT1H RRULE:FREQ=WEEKLY;BYDAY=TU,FR;UNTIL=20300301T000000Z EXDATE;TZID="Own":20300104T090000 END:VEVENT
		BEGIN:VEVENT UID:a RECURRENCE-ID:20300108T080000Z DTSTART;VALUE=DATE:20300109 DTEND;VALUE=DATE:20300110 END:VEVENT END:VCALENDAR`), "\r\n") + "\r\n")
	f.Add("BEGIN;a=")
	month := span{start: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), end: time.Date(2030, 2, 1, 0, 0, 0, 0, time.UTC)}
	f.Fuzz(func(t *testing.T, text string) {
		data, err := guarded(func() (*ical.Calendar, error) { return decodeFeed(text) })
		if err != nil {
			return
		}
		for _, s := range split(data, "feed", time.UTC) {
			all, _ := guarded(func() ([]occurrence, error) { return s.expand(month) }) // A series that cannot be read has no occurrences.
			for _, o := range all {
				if o.details == s.master && !o.touches(month) {
					t.Fatalf("%q has an occurrence outside the month: %v", text, o.span)
				}
			}
		}
	})
}
