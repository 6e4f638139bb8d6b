package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"deputy/policy"
)

const reportVersion = 1

// Score counts trials.
type Score struct {
	Passed int `json:"passed"`
	Tried  int `json:"tried"`
}

// Rate is the share that passed, in percent.
func (s Score) Rate() float64 { return 100 * float64(s.Passed) / float64(s.Tried) }

func (s Score) String() string { return fmt.Sprintf("%d of %d", s.Passed, s.Tried) }

// Report is what came of a suite. Its JSON form is the file that a later run compares with.
type Report struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	// Models holds the provider's name for each of the config's models that answered.
	Models map[string]string `json:"models"`
	Score
	// Errors counts the trials that had each kind.
	Errors map[Kind]int `json:"errors"`
	Input  int64        `json:"input_tokens"`
	Output int64        `json:"output_tokens"`
	Cost   policy.Money `json:"cost_millionths"`
	Cases  []CaseReport `json:"cases"`
}

// CaseReport is what came of one case.
type CaseReport struct {
	Name string `json:"name"`
	Score
	Trials []Trial `json:"trials"`
}

// add takes the trials of one case after another.
func (r *Report) add(name string, t Trial) {
	if len(r.Cases) == 0 {
		r.Models, r.Errors = map[string]string{}, map[Kind]int{}
	}
	if len(r.Cases) == 0 || r.Cases[len(r.Cases)-1].Name != name {
		r.Cases = append(r.Cases, CaseReport{Name: name})
	}
	c := &r.Cases[len(r.Cases)-1]
	c.Trials = append(c.Trials, t)
	for _, score := range []*Score{&r.Score, &c.Score} {
		if score.Tried++; len(t.Faults) == 0 {
			score.Passed++
		}
	}
	for i, fault := range t.Faults {
		if !slices.ContainsFunc(t.Faults[:i], func(f Fault) bool { return f.Kind == fault.Kind }) {
			r.Errors[fault.Kind]++
		}
	}
	for _, spent := range t.Spent {
		r.Models[spent.Name] = spent.Name
		r.Input, r.Output, r.Cost = r.Input+spent.Input, r.Output+spent.Output, r.Cost+spent.Cost
	}
}

// ParseReport reads a report's JSON form.
func ParseReport(data []byte) (*Report, error) {
	var r Report
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("it is not a report that deputy eval wrote: %w", err)
	}
	if r.Version != reportVersion || len(r.Cases) == 0 || slices.ContainsFunc(r.Cases, func(c CaseReport) bool { return c.Name == "" || c.Tried < 1 }) {
		return nil, errors.New("it is not a report that deputy eval wrote")
	}
	return &r, nil
}

// Change is how a case compares with an earlier report. Before is zero for a new case, and After for one that was not run.
type Change struct {
	Name          string
	Before, After Score
	Regressed     bool
}

// Compare lists the cases whose rates differ. One has regressed if its rate fell by more than tolerance points,
// or if it is new and failed that often.
func (r *Report) Compare(earlier *Report, tolerance float64) (changes []Change) {
	before := map[string]Score{}
	for _, c := range earlier.Cases {
		before[c.Name] = c.Score
	}
	for _, c := range r.Cases {
		was, known := before[c.Name]
		delete(before, c.Name)
		switch {
		case !known:
			changes = append(changes, Change{Name: c.Name, After: c.Score, Regressed: 100-c.Rate() > tolerance})
		case was.Rate() != c.Rate():
			changes = append(changes, Change{c.Name, was, c.Score, was.Rate()-c.Rate() > tolerance})
		}
	}
	for _, c := range earlier.Cases {
		if _, left := before[c.Name]; left {
			changes = append(changes, Change{Name: c.Name, Before: c.Score})
		}
	}
	return changes
}
