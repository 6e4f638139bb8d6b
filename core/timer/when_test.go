package timer

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"deputy/storage"
)

func in(t *testing.T, zone, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at.In(ZoneOf(storage.When{Zone: zone}))
}

func TestFiringTimes(t *testing.T) {
	for _, c := range []struct{ name, when, zone, now, want string }{
		{"over a weekend with a change", "0 9 * * 1-5", "Europe/Berlin", "2026-10-23T09:00:00+02:00", "2026-10-26T09:00+01"},
		{"far from UTC", "0 13 * * *", "Pacific/Auckland", "2026-04-03T12:00:00Z", "2026-04-04T13:00+13 2026-04-05T13:00+12"},
		{"a skipped hour", "30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-29T03:00+02 2026-03-30T02:30+02"},
		{"all of a skipped hour", "*/20 2,3 * * *", "America/New_York", "2026-03-08T05:00:00Z", "2026-03-08T03:00-04 2026-03-08T03:20-04"},
		{"a repeated hour", "30 2 * * *", "Europe/Berlin", "2026-10-24T12:00:00Z", "2026-10-25T02:30+02 2026-10-26T02:30+01"},
		{"a repeated hour in the west", "30 1 * * *", "America/New_York", "2026-10-31T12:00:00Z", "2026-11-01T01:30-04 2026-11-02T01:30-05"},
		{"from within a repeated hour", "30 * * * *", "Europe/Berlin", "2026-10-25T02:10:00+01:00", "2026-10-25T03:30+01"},
		{"a skipped midnight", "@daily", "America/Santiago", "2026-09-05T12:00:00Z", "2026-09-06T01:00-03 2026-09-07T00:00-03"},
		{"a skipped half hour", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03T00:00:00Z", "2026-10-04T02:30+11"},
		{"a skipped day", "0 9 30 12 *", "Pacific/Apia", "2011-12-01T00:00:00Z", "2011-12-31T00:00+14"},
		{"either kind of day", "0 0 13 * 5", "UTC", "2026-01-08T00:00:00Z", "2026-01-09T00:00+00 2026-01-13T00:00+00 2026-01-16T00:00+00"},
		{"the first Monday", "0 9 * * MON#1", "UTC", "2026-01-06T00:00:00Z", "2026-02-02T09:00+00"},
		{"the last day", "0 9 L * *", "UTC", "2028-02-01T00:00:00Z", "2028-02-29T09:00+00"},
		{"Sunday as 7", "0 9 * * 7", "UTC", "2026-01-01T00:00:00Z", "2026-01-04T09:00+00"},
		{"a leap day after 2096", "0 0 29 2 *", "UTC", "2096-03-01T00:00:00Z", "2104-02-29T00:00+00"},
		{"hours elapse", "every 1h", "Europe/Berlin", "2026-10-25T01:30:00+02:00", "2026-10-25T02:30+02 2026-10-25T02:30+01"},
		{"days keep the time", "every 1d", "Europe/Berlin", "2026-10-24T09:00:00+02:00", "2026-10-25T09:00+01 2026-10-26T09:00+01"},
		{"every other week", "every 2w from 2026-03-20T08:00", "Europe/Berlin", "2026-03-01T00:00:00Z", "2026-03-20T08:00+01 2026-04-03T08:00+02"},
		{"in a while", "in 1h 30m", "Europe/Berlin", "2026-03-29T01:00:00+01:00", "2026-03-29T03:30+02 never"},
		{"a time that has passed today", "08:00", "Europe/Berlin", "2026-10-24T09:00:00+02:00", "2026-10-25T08:00+01 never"},
		{"a date", "2026-07-01 14:00", "Asia/Shanghai", "2026-01-01T00:00:00Z", "2026-07-01T14:00+08 never"},
	} {
		now := in(t, c.zone, c.now)
		w, err := Parse(c.when, now)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		var got []string
		for range strings.Fields(c.want) {
			if next := Next(w, now); next == nil {
				got = append(got, "never")
			} else {
				now = next.In(now.Location())
				got = append(got, now.Format("2006-01-02T15:04-07"))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: fires at %v, want %s", c.name, got, c.want)
		}
	}
}

func TestADailyTimerFiresOnceOnEveryDayOfTheYear(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	zones := rapid.SampledFrom([]string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Chatham", "Europe/Dublin"})
	rapid.Check(t, func(t *rapid.T) {
		hour, minute := rapid.SampledFrom([]int{0, 1, 2, 3, 13, 23}).Draw(t, "hour"), rapid.IntRange(0, 59).Draw(t, "minute")
		w := storage.When{Cron: fmt.Sprintf("%d %d * * *", minute, hour), Zone: zones.Draw(t, "zone")}
		zone, year := ZoneOf(w), rapid.IntRange(2026, 2044).Draw(t, "year")
		at := time.Date(year, 1, 1, 0, 0, -1, 0, zone)
		for i := range 366 {
			at = Next(w, at).In(zone)
			want := time.Date(year, 1, 1+i, hour, minute, 0, 0, time.UTC)
			if before := wall(at.Add(-time.Second)); wall(at).Before(want) || !before.Before(want) {
				t.Fatalf("%s is not when the clocks reach %s", at, want)
			}
		}
	})
}

func TestBadTimesNameTheirCause(t *testing.T) {
	now := in(t, "Europe/Berlin", "2026-01-01T00:00:00Z")
	for when, want := range map[string]string{
		"": "in 20m", "tomorrow": "in 20m", "in soon": "cannot be added", "2026-03-29T02:30": "skip", "25:00": "not a time",
		"every 0m": "length of time", "every 1mo": "use cron", "every 999w": "ten years", "61 * * * *": "61", "0 0 * * * *": "5 fields",
		"0 0 30 2 *": "never comes", "TZ=UTC 0 9 * * *": "apart", "@every 1s": "apart", "@triggered": "never comes", strings.Repeat("1,", 200) + "1 * * * *": "in 20m",
	} {
		if _, err := Parse(when, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %v, want %q", when, err, want)
		}
	}
}

func TestPace(t *testing.T) {
	for when, want := range map[string][2]bool{
		"in 1s": {true, true}, "every 59s": {}, "every 1m": {true}, "every 5m": {true, true}, "* * * * *": {true},
		"*/5 * * * *": {true, true}, "*/7 * * * *": {true}, "0,58 0,23 * * *": {true}, "@yearly": {true, true},
	} {
		w, err := Parse(when, time.Now().UTC())
		if got := [2]bool{CheckPace(storage.Reminder, w) == nil, CheckPace(storage.Routine, w) == nil}; err != nil || got != want {
			t.Errorf("%s is allowed for a reminder and a routine: %v, want %v (%v)", when, got, want, err)
		}
	}
}

func TestBackOffDoublesUpToALimit(t *testing.T) {
	now := in(t, "UTC", "2026-01-01T00:00:00Z")
	for every, want := range map[time.Duration]string{30 * time.Minute: "30m 1h 2h 4h 4h", 10 * time.Hour: "10h 20h 20h 20h 20h", 7 * day: "7d 7d 7d 7d 7d"} {
		var waits []string
		for silences := range 5 {
			waits = append(waits, span(backedOff(&storage.Timer{When: storage.When{Every: every, Start: now, Zone: "UTC"}, Silences: silences}, now).Sub(now)))
		}
		if strings.Join(waits, " ") != want {
			t.Errorf("every %s waits %v, want %s", every, waits, want)
		}
	}
}
