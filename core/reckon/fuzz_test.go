package reckon

import (
	"go/constant"
	gotoken "go/token"
	"go/types"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"time"
)

func FuzzCalculate(f *testing.F) {
	for _, seed := range []string{"1 + 2*(3 - 4)/8", "-2^2", "round(sqrt(2), 3) + mod(-7, 3)", "1/3", "9^9^9", "min(1e3, .5)"} {
		f.Add(seed)
	}
	arithmetic, whole := regexp.MustCompile(`^[-+*/() \d]{1,60}$`), regexp.MustCompile(`\d+`)
	f.Fuzz(func(t *testing.T, expression string) {
		decimal, exact, err := Calculate(expression)
		got, isNumber := new(big.Rat).SetString(decimal)
		if err == nil && !isNumber {
			t.Fatalf("%q gave %q", expression, decimal)
		}
		if !arithmetic.MatchString(expression) || strings.Contains(expression, "//") || strings.Contains(expression, "/*") {
			return
		}
		// Go's constants are exact fractions too.
		want, notGo := types.Eval(gotoken.NewFileSet(), nil, gotoken.NoPos, whole.ReplaceAllString(expression, "${0}.0"))
		if notGo != nil {
			return
		}
		if err != nil || exact && !constant.Compare(constant.Make(got), gotoken.EQL, want.Value) {
			t.Fatalf("%q gave %s, %v; want %v", expression, decimal, err, want.Value)
		}
	})
}

func FuzzClock(f *testing.F) {
	f.Add("2030-01-31T14:00", "1mo 2d -3h", "2031-01-01")
	f.Add("14:00", "P1Y", "")
	f.Fuzz(func(t *testing.T, at, add, until string) {
		m, err := Clock(time.Unix(1.8e9, 0).UTC(), Question{Time: at, Zone: "Europe/Berlin", Add: add, To: "UTC", Until: until})
		if read, bad := time.Parse(time.RFC3339, m.Time); err == nil && (bad != nil || read.Weekday().String() != m.Weekday) {
			t.Fatalf("%q plus %q gave %+v: %v", at, add, m, bad)
		}
	})
}
