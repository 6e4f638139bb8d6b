package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"deputy/core/chat"
)

type report struct {
	Platform chat.Platform `json:"platform"`
	Hardware string        `json:"hardware"`
	Postgres string        `json:"postgres"`
	Flush    figure        `json:"disk_flush"`
	Note     string        `json:"note,omitempty"`
	// Against is what each scenario is compared with, if anything. That result is named SCENARIO/AGAINST.
	Against string   `json:"against,omitempty"`
	Results []result `json:"scenarios"`
}

// result has either Figures or an Error.
type result struct {
	Name    string   `json:"name"`
	Checked int      `json:"answers_checked"`
	Figures []figure `json:"figures,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// newReport describes this machine, and the disk that dir is on.
func newReport(platform chat.Platform, dir string) (*report, error) {
	machine, err := hardware()
	if err != nil {
		return nil, err
	}
	flush, err := flushTime(dir)
	return &report{
		Platform: platform,
		Hardware: fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), machine),
		Flush:    millis("p50", "Disk flush", flush),
		Note:     unmeasured,
	}, err
}

// flushTime is the median time to rewrite and flush one page, as a commit does.
func flushTime(dir string) (time.Duration, error) {
	file, err := os.Create(filepath.Join(dir, "flush"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	page := make([]byte, 8<<10)
	times, err := sample(51, func() (time.Duration, error) {
		began := time.Now()
		_, err := file.WriteAt(page, 0)
		err = errors.Join(err, file.Sync())
		return time.Since(began), err
	})
	if err != nil {
		return 0, err
	}
	return times.percentile(50), nil
}

// second returns the figure that one is compared with.
func (r *report) second(scenario, key string) (value float64, ok bool) {
	for _, result := range r.Results {
		if i := slices.IndexFunc(result.Figures, func(f figure) bool { return f.Key == key }); i >= 0 && result.Name == scenario+"/"+r.Against {
			return result.Figures[i].Value, true
		}
	}
	return 0, false
}

func rounded(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%6.0f", value)
	}
	return fmt.Sprintf("%6.2f", value)
}

func (r *report) failure() (err error) {
	for _, result := range r.Results {
		if result.Error != "" {
			err = errors.Join(err, fmt.Errorf("%s FAILED: %s", result.Name, result.Error))
		}
	}
	return err
}

func (r *report) print(w io.Writer, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nHardware\t%s\nPostgres\t%s\n%s\t%.2f ms\nPlatform\t%s (a fake, on the same cores)\n\n",
		r.Hardware, r.Postgres, r.Flush.Label, r.Flush.Value, r.Platform)
	checked := 0
	for _, result := range r.Results {
		checked += result.Checked
		if result.Error != "" {
			fmt.Fprintf(table, "%s\tFAILED\t\n", result.Name)
		}
		if strings.Contains(result.Name, "/") {
			continue
		}
		for _, f := range result.Figures {
			fmt.Fprintf(table, "%s\t%s\t%s %s\t", result.Name, f.Label, rounded(f.Value), f.Unit)
			if second, ok := r.second(result.Name, f.Key); ok {
				fmt.Fprintf(table, "%s: %s  x %.2f", r.Against, rounded(second), second/f.Value)
			}
			fmt.Fprintln(table)
		}
	}
	if r.failure() == nil {
		fmt.Fprintf(table, "\nAnswers checked: %d. None was lost, repeated or misplaced.\n", checked)
	}
	if r.Note != "" {
		fmt.Fprintln(table, r.Note)
	}
	return table.Flush()
}
