package reckon

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestCalculate(t *testing.T) {
	for expression, want := range map[string]string{
		"0.1 + 0.2": "0.3 true", "1/3*3": "1 true", "2^3^2": "512 true", "-2^2": "-4 true", "2**-2": "0.25 true", "10 - 4 - 3": "3 true",
		"9007199254740993 * 10": "90071992547409930 true", "010 + 1e2 + .5": "110.5 true", "round(2.675, 2)": "2.68 true", "round(-2.5)": "-3 true",
		"ceil(-1.5) + floor(-1.5)": "-3 true", "mod(-7, 3)": "2 true", "max(1, abs(-4), 2)": "4 true", "sqrt(6.25)": "2.5 true",
		"2/3": "0.666666666666666666666666666667 false", "sqrt(2)": "1.414213562373095048801688724210 false",
	} {
		if value, exact, err := Calculate(expression); fmt.Sprint(value, " ", exact) != want || err != nil {
			t.Errorf("%s = %s %t, %v; want %s", expression, value, exact, err, want)
		}
	}
	for expression, want := range map[string]string{
		"": "ends too early", "1/0": "by zero", "0^-1": "by zero", "9^9^9": "digits", "1e9999": "digits", "(1": "missing", "1,000": "unexpected",
		"2^0.5": "whole", "sqrt(-1)": "cannot be called", "mod(1, 0)": "cannot be called", "exit(1)": "cannot be called", "5%": "unexpected",
		strings.Repeat("(", 3000): "longer", strings.Repeat("9^999*", 9) + "1": "digits",
	} {
		if _, _, err := Calculate(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: %v, want %s", expression, err, want)
		}
	}
}

func TestClock(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	for q, want := range map[Question]string{
		{}:                   "2030-01-31T12:00:00Z Thursday",
		{Zone: "Asia/Tokyo"}: "2030-01-31T21:00:00+09:00",
		{Add: "1mo"}:         "2030-02-28T12:00:00Z",
		{Add: "-1w 2h"}:      "2030-01-24T10:00:00Z",
		{Time: "09:00", Zone: "America/New_York", To: "Asia/Kolkata"}: "2030-01-31T19:30:00+05:30",
		{Time: "2030-03-30 12:00", Zone: "Europe/Berlin", Add: "1d"}:  "2030-03-31T12:00:00+02:00",
		{Time: "2030-03-30 12:00", Zone: "Europe/Berlin", Add: "24h"}: "2030-03-31T13:00:00+02:00",
		{Time: "2030-03-31 02:30", Zone: "Europe/Berlin"}:             "clocks skip",
		{Until: "2030-02-02"}: "36h0m0s",
		{Zone: "Mars"}:        "not a time zone",
		{Time: "2030-02-30"}:  "not a time",
		{Add: "soon"}:         "cannot be added",
	} {
		m, err := Clock(now, q)
		if got := fmt.Sprintln(m.Time, m.Weekday, m.Elapsed, err); !strings.Contains(got, want) {
			t.Errorf("%+v: %s, want %s", q, got, want)
		}
	}
}
