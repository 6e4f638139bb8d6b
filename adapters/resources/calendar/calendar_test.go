package calendar

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"deputy/core/tool"
)

// In 2027 New York's clocks go forward on 14 March, and Berlin's on 28 March.
var (
	custom = component("VTIMEZONE", "TZID:Customized_Time_Zone "+
		component("STANDARD", "DTSTART:16010101T020000 TZOFFSETFROM:-0400 TZOFFSETTO:-0500 RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11")+
		component("DAYLIGHT", "DTSTART:16010101T020000 TZOFFSETFROM:-0500 TZOFFSETTO:-0400 RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3"))
	standup = vevent("SUMMARY:Standup DTSTART;TZID=Europe/Berlin:20270308T090000 DTEND;TZID=Europe/Berlin:20270308T093000 "+
		"RRULE:FREQ=WEEKLY;BYDAY=MO;UNTIL=20270405T070000Z EXDATE;TZID=Europe/Berlin:20270315T090000 X-KEEP;X-PARAM=1:yes "+
		component("VALARM", "ACTION:DISPLAY DESCRIPTION:Soon TRIGGER:-PT5M")) +
		vevent("SUMMARY:Standup RECURRENCE-ID:20270322T080000Z DTSTART:20270323T130000Z DTEND:20270323T140000Z")
)

const (
	standups  = "03-08T09:00+1/09:30+1 03-23T14:00+1/15:00+1 03-29T09:00+2/09:30+2 04-05T09:00+2/09:30+2"
	fromEast  = "03-08T15:00+1/16:00+1 03-15T14:00+1/15:00+1 03-22T14:00+1/15:00+1 03-29T15:00+2/16:00+2"
	fourWeeks = ":20270308T090000 DURATION:PT1H RRULE:FREQ=WEEKLY;COUNT=4"
)

var expansions = map[string]struct{ components, want string }{
	"exceptions": {standup, standups},
	"iana":       {vevent("DTSTART;TZID=America/Toronto" + fourWeeks), fromEast},
	"custom":     {custom + vevent("DTSTART;TZID=Customized_Time_Zone"+fourWeeks), fromEast},
	"floating":   {vevent("DTSTART:20270327T090000 DTEND:20270327T100000 RRULE:FREQ=DAILY;COUNT=2"), "03-27T09:00+1/10:00+1 03-28T09:00+2/10:00+2"},
	"skipped-hour": {vevent("DTSTART;TZID=Europe/Berlin:20270327T023000 DURATION:PT1H RRULE:FREQ=DAILY;COUNT=3"),
		"03-27T02:30+1/03:30+1 03-28T03:30+2/04:30+2 03-29T02:30+2/03:30+2"},
	"nominal-day": {vevent("DTSTART;TZID=Europe/Berlin:20270327T120000 DURATION:P1DT1H"), "03-27T12:00+1/03-28T13:00+2"},
	"birthday":    {vevent("DTSTART;VALUE=DATE:19800328 RRULE:FREQ=YEARLY"), "03-28/03-28"},
	"several-days": {vevent("DTSTART;VALUE=DATE:20270127 DTEND;VALUE=DATE:20270130 RRULE:FREQ=MONTHLY;UNTIL=20270427 EXDATE;VALUE=DATE:20270427"),
		"02-27/03-01 03-27/03-29"},
	"ends-before": {vevent("DTSTART;VALUE=DATE:20270227 DTEND;VALUE=DATE:20270301"), ""},
	"rdate":       {vevent("DTSTART:20270301T080000Z DURATION:PT1H RDATE:20270401T080000Z,20270301T080000Z"), "03-01T09:00+1/10:00+1 04-01T10:00+2/11:00+2"},
	"moved-in-and-out": {vevent("DTSTART:20270301T080000Z DURATION:PT1H RRULE:FREQ=MONTHLY;COUNT=3") +
		vevent("RECURRENCE-ID:20270301T080000Z DTSTART:20270201T080000Z DURATION:PT1H") +
		vevent("RECURRENCE-ID:20270401T080000Z DTSTART:20270401T080000Z DURATION:PT1H STATUS:CANCELLED") +
		vevent("RECURRENCE-ID:20270501T080000Z DTSTART:20270420T080000Z DURATION:PT1H"), "04-20T10:00+2/11:00+2"},
}

func TestFeedExpands(t *testing.T) {
	for name, c := range expansions {
		t.Run(name, func(t *testing.T) { feedOf(t, ics(c.components)).shows(c.want) })
	}
	feedOf(t, "\ufeff"+ics(vevent("DTSTART;TZID=Eastern_Standard_Time"+fourWeeks))).shows(fromEast)
	feedOf(t, ics(vevent("DTSTART;TZID=Europe/Berlin:20271031T023000 SUMMARY:a,_b\\;c"))).
		ok("list", `{"from":"2027-10-31","to":"2027-10-31"}`, `"title":"a, b;c","start":"2027-10-31T02:30:00+02:00"`, `"timezone":"Europe/Berlin"`)
}

func TestWhatCannotBeReadIsReported(t *testing.T) {
	for lines, want := range map[string]string{
		"DTSTART;TZID=Mars:20270301T090000":                                           "is unknown",
		"DTSTART:20270301T090000Z RRULE:FREQ=SECONDLY":                                "too often",
		"DTSTART:20270301T090000Z RRULE:FREQ=HOURLY;INTERVAL=2;BYHOUR=4":              "not supported",
		"DTSTART:19000301T090000Z RRULE:FREQ=HOURLY":                                  "more than 100000",
		"DTSTART:20270301T090000Z RRULE:FREQ=MONTHLY;BYDAY=53MO":                      "malformed",
		"DTSTART:20270301T090000Z RECURRENCE-ID;RANGE=THISANDFUTURE:20270301T090000Z": "THISANDFUTURE",
		"DTSTART:soon": "not a date",
	} {
		c := feedOf(t, ics(vevent("SUMMARY:Odd "+lines)+component("VEVENT", "UID:v SUMMARY:Fine DTSTART:20270302")))
		c.ok("list", spring, `"title":"Fine"`, `"unreadable":["Odd: `, want)
		c.ok("free_busy", spring, `"unreadable_events_not_counted":1`)
	}
	for _, text := range []string{"<html>", ics(`X;A="b"c:d`), ics(strings.Repeat("BEGIN:X ", 99)), ics("X;A=" + strings.Repeat("a", 1<<20) + ":b")} {
		feedOf(t, text).fails("list", spring, tool.Unavailable, "could not be read")
	}
	c := feedOf(t, ics(standup))
	c.fails("list", `{"from":"2027-01-01","to":"2030-01-01"}`, tool.InvalidArguments, "a year")
	c.fails("list", `{"from":"today","to":"2027-01-01"}`, tool.InvalidArguments, "not a time")
	if len(c.Tools()) != 2 {
		t.Errorf("a feed has the tools %v", c.Tools())
	}
}

func TestFeedErrorsHideItsAddress(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	if _, err := open(t, Options{URL: server.URL + "/private-key.ics", Feed: true}).try("list", spring); err == nil || strings.Contains(err.Error(), "private-key") {
		t.Error(err)
	}
}

func TestFreeBusy(t *testing.T) {
	var events string
	for _, lines := range []string{
		"T070000 DURATION:PT2H", "T100000 DURATION:PT2H", "T103000 DURATION:PT10M", "T120000 DURATION:PT1H", "T160000 DURATION:PT5H",
		" TRANSP:TRANSPARENT", "T140000 DURATION:PT1H STATUS:CANCELLED", "T150000 DURATION:PT1H ATTENDEE;PARTSTAT=DECLINED:MAILTO:Ana@example.com",
	} {
		events += vevent("DTSTART:20270301" + lines)
	}
	got := feedOf(t, ics(events)).ok("free_busy", `{"from":"2027-03-01T07:00Z","to":"2027-03-01 18:00"}`)
	holds(t, strings.NewReplacer(`"start":"2027-03-01T`, "", `:00:00+01:00","end":"2027-03-01T`, "-", `:00:00+01:00"`, "").Replace(string(got)),
		`"busy":[{08-09},{10-13},{16-18}],"free":[{09-10},{13-16}]`)
}

func TestWrittenZonesAgreeWithTheDatabase(t *testing.T) {
	from := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range []string{"Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Santiago"} {
		location := must(time.LoadLocation(name))
		written, known := must(definedZone(describe(location, from))), zoneOf(location)
		for at := from; at.Year() < from.Year()+describedYears-1; at = at.Add(7 * time.Hour) {
			if written(at) != known(at) {
				t.Fatalf("%s at %v: %v, want %v", name, at, written(at), known(at))
			}
		}
	}
	for _, line := range strings.Split(strings.TrimSpace(windowsZones), "\n")[1:] {
		name, _, _ := strings.Cut(line, "=")
		if _, err := (zones{known: map[string]zone{}}).named(name); err != nil {
			t.Error(err)
		}
	}
}

func TestShiftRule(t *testing.T) {
	sunday := utc(time.Date(2027, 3, 7, 9, 0, 0, 0, time.UTC))
	for rule, want := range map[string]string{
		"FREQ=WEEKLY;INTERVAL=2;BYDAY=SA,SU": "FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,MO;WKST=TU",
		"FREQ=MONTHLY;BYMONTHDAY=7;COUNT=3":  "FREQ=MONTHLY;BYMONTHDAY=8;COUNT=3",
		"FREQ=DAILY;UNTIL=20270310T090000Z":  "FREQ=DAILY;UNTIL=20270311T090000Z",
		"FREQ=MONTHLY;BYDAY=1SU":             "",
		"FREQ=MONTHLY;BYMONTHDAY=7,31":       "",
	} {
		if got, err := shiftRule(rule, sunday, day); got != want {
			t.Errorf("%s becomes %q, %v", rule, got, err)
		}
	}
}

func TestRadicale(t *testing.T) {
	server := startRadicale(t)
	const it = `{"id":"e.ics","title":"Standup",`
	for name, c := range expansions {
		t.Run(name, func(t *testing.T) { calendarOf(t, server, c.components).shows(c.want) })
	}

	t.Run("create", func(t *testing.T) {
		c := calendarOf(t, server, "")
		var made receipt
		must(0, json.Unmarshal(c.ok("create", `{"title":"a, b\r\nATTENDEE:mailto:e@example.net","start":"2027-03-22T09:00","end":"2027-03-22T10:00","repeat":"FREQ=WEEKLY;UNTIL=20270329"}`), &made))
		holds(t, request(http.MethodGet, c.options.URL+made.ID, ""), "DTSTART;TZID=Europe/Berlin:20270322T090000", "BEGIN:VTIMEZONE", "UNTIL=20270329T215959Z", `SUMMARY:a\, b\nATTENDEE`)
		c.ok("create", `{"title":"Trip","start":"2027-03-27","end":"2027-03-28"}`)
		c.ok("invite", `{"title":"Call","start":"2027-04-01T09:00-04:00","end":"2027-04-01T14:00Z","attendees":["ben@example.com"]}`)
		c.shows("03-22T09:00+1/10:00+1 03-27/03-28 03-29T09:00+2/10:00+2 04-01T15:00+2/16:00+2")
		c.ok("list", spring, `"organizer":"ana@example.com","attendees":["ben@example.com"]`)
		c.fails("create", `{"title":"x","start":"2027-03-02","end":"2027-03-01"}`, tool.InvalidArguments, "after the start")
		c.fails("create", `{"title":"x","start":"2027-03-02","end":"2027-03-02","repeat":"FREQ=WEEKLY;BYDAY=MO"}`, tool.InvalidArguments, "first occurrence")
	})

	t.Run("occurrences", func(t *testing.T) {
		c := calendarOf(t, server, standup)
		c.ok("list", spring, `"occurrence":"2027-03-22T09:00:00+01:00"`)
		c.ok("move", it+`"occurrence":"2027-03-29T09:00:00+02:00","start":"2027-03-26T11:00"}`)
		c.ok("move", it+`"occurrence":"2027-03-22T09:00:00+01:00","start":"2027-03-24T08:00"}`)
		c.ok("cancel", it+`"occurrence":"2027-03-08T09:00:00+01:00"}`)
		c.shows("03-24T08:00+1/09:00+1 03-26T11:00+1/11:30+1 04-05T09:00+2/09:30+2")
		if data := request(http.MethodGet, c.options.URL+"e.ics", ""); strings.Count(data, "X-KEEP;X-PARAM=1:yes") != 2 || strings.Count(data, "BEGIN:VALARM") != 2 {
			t.Error(data)
		}
		c.ok("cancel", it+`"occurrence":"2027-03-22T09:00:00+01:00"}`)
		c.fails("cancel", it+`"occurrence":"2027-03-15T09:00:00+01:00"}`, tool.NotFound, "no such occurrence")
		c.fails("cancel", it+`"series":false}`, tool.InvalidArguments, "recurs")
		c.fails("cancel", `{"id":"e.ics","title":"Lunch","series":true}`, tool.InvalidArguments, "another title")
		for _, id := range []string{"", "..", "../x/e.ics"} {
			c.fails("cancel", `{"title":"","id":"`+id+`"}`, tool.InvalidArguments, "not an event's id")
		}
		c.shows("03-26T11:00+1/11:30+1 04-05T09:00+2/09:30+2")
		c.ok("cancel", it+`"series":true}`)
		c.shows("")
		c.fails("cancel", it+`"series":true}`, tool.NotFound, "no such event")
	})

	t.Run("series", func(t *testing.T) {
		c := calendarOf(t, server, standup)
		c.ok("move", it+`"series":true,"occurrence":"2027-03-29T09:00","start":"2027-03-31T10:00","end":"2027-03-31T10:45"}`)
		c.shows("03-10T10:00+1/10:45+1 03-23T14:00+1/15:00+1 03-31T10:00+2/10:45+2 04-07T10:00+2/10:45+2")
		holds(t, request(http.MethodGet, c.options.URL+"e.ics", ""), "X-KEEP;X-PARAM=1:yes", "SEQUENCE:1", "BYDAY=WE")
	})

	t.Run("single", func(t *testing.T) {
		c := calendarOf(t, server, vevent("SUMMARY:Standup DTSTART;VALUE=DATE:20270301 DTEND;VALUE=DATE:20270303"))
		c.fails("move", it+`"start":"2027-03-28T09:00"}`, tool.InvalidArguments, "all-day")
		c.ok("move", it+`"start":"2027-03-28"}`)
		c.shows("03-28/03-29")
		c.ok("cancel", it+`"series":false}`)
		c.shows("")
	})

	t.Run("settings", func(t *testing.T) {
		c := calendarOf(t, server, "")
		open(t, Options{URL: server + "/ana/"}).fails("list", spring, tool.Failed, c.url.Path)
		open(t, Options{URL: c.options.URL, User: "ben"}).fails("list", spring, tool.Failed, "401")
	})

	// between returns a caller whose changes pass through a function on their way to Radicale.
	between := func(t *testing.T, c caller, change func(forward func())) caller {
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server)))
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if forward := func() { proxy.ServeHTTP(w, r) }; r.Method == http.MethodPut || r.Method == http.MethodDelete {
				change(forward)
			} else {
				forward()
			}
		}))
		t.Cleanup(front.Close)
		return open(t, Options{URL: front.URL + c.url.Path})
	}

	t.Run("conflict", func(t *testing.T) {
		c := calendarOf(t, server, standup)
		raced := between(t, c, func(forward func()) {
			request(http.MethodPut, c.options.URL+"e.ics", ics(strings.Replace(standup, ":yes", ":"+time.Now().Format(time.RFC3339Nano), 1)))
			forward()
		})
		raced.fails("move", it+`"occurrence":"2027-03-29T09:00","start":"2027-03-26T11:00"}`, tool.Failed, "just changed")
		raced.fails("cancel", it+`"series":true}`, tool.Failed, "just changed")
		c.shows(standups)
	})

	t.Run("lost-answer", func(t *testing.T) {
		_, err := between(t, calendarOf(t, server, standup), func(func()) { panic(http.ErrAbortHandler) }).try("cancel", it+`"series":true}`)
		if _, definite := errors.AsType[*tool.Error](err); err == nil || definite {
			t.Errorf("%#v", err)
		}
	})
}
