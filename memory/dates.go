package memory

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The forms of an entry's date that it is marked with, in UTC.
const (
	monthMark     = "#01"
	yearMonthMark = "#2006/01"
	dayMark       = "#01-02"
)

const (
	maxDates = 4
	// What happens on a day is often told in the next few.
	daysAfter = 3
	months    = `jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?`
)

var (
	monthNames = strings.Split(months, "|")
	// Dates that are all digits count only with the year first, since 03/04 is ambiguous.
	dateForms = []*regexp.Regexp{
		regexp.MustCompile(`\b(?P<year>\d{4})[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?\b`),
		regexp.MustCompile(`(?:(?P<year>\d{4}) ?年 ?)?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号])?`),
		regexp.MustCompile(`\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?|(?P<lead>in|of|during|last|early|late|mid|since)[ -])?` +
			`(?P<month>` + months + `)\b(?: (?P<after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?P<year>\d{4}))?`),
	}
)

// periodsIn finds the months and days that a text names. Each is a list of marks, of which an entry has at most one.
func periodsIn(text string) (periods [][]string) {
	text = fold(text)
	for _, form := range dateForms {
		for _, match := range form.FindAllStringSubmatch(text, maxDates) {
			part := func(name string) string {
				if i := form.SubexpIndex(name); i >= 0 {
					return match[i]
				}
				return ""
			}
			year, _ := strconv.Atoi(part("year")) // A part that is missing is zero.
			day, _ := strconv.Atoi(cmp.Or(part("day"), part("after")))
			month, err := strconv.Atoi(part("month"))
			if err != nil && (year != 0 || day != 0 || part("lead") != "") { // "May" alone is rarely the month.
				month = 1 + slices.IndexFunc(monthNames, func(name string) bool { return name[:3] == part("month")[:3] })
			}
			if month >= 1 && month <= 12 && day <= 31 {
				periods = append(periods, periodsOf(year, time.Month(month), day)...)
			}
		}
	}
	return periods
}

func periodsOf(year int, month time.Month, day int) [][]string {
	date := time.Date(year, month, max(day, 1), 0, 0, 0, 0, time.UTC)
	whole := []string{date.Format(yearMonthMark)}
	if year == 0 {
		whole[0] = date.Format(monthMark)
	}
	if day == 0 {
		return [][]string{whole}
	}
	var days []string
	for later := range daysAfter + 1 {
		days = append(days, date.AddDate(0, 0, later).Format(dayMark))
	}
	return [][]string{whole, days}
}
