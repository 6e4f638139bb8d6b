// Deputy-bench measures the real program from outside, through a fake platform and a fake model on loopback.
// A scenario fails if an answer is lost, repeated or misplaced.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"deputy/cmd/internal/harness"
	"deputy/core/chat"
)

type options struct {
	binary   string
	platform chat.Platform
	only     []string
	json     bool
	// command starts another gateway in Deputy's place.
	command string
	// stored repeats the scenarios on a database that is full.
	stored bool
	// patience bounds a scenario, and with it every wait.
	patience time.Duration
}

func main() {
	// Further signals are swallowed too, so that none cuts the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := command(fullSize).ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "deputy-bench:", err)
		os.Exit(1)
	}
}

func command(size sizes) *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:           "deputy-bench",
		Short:         "Measure Deputy from outside, with a fake platform, a fake model and the private Postgres",
		Example:       "  go run ./cmd/deputy-bench\n  go run ./cmd/deputy-bench --platform slack --only latency,throughput --json",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := measure(cmd.Context(), o, size, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return errors.Join(report.print(cmd.OutOrStdout(), o.json), report.failure())
		},
	}
	cmd.Flags().StringVar(&o.binary, "binary", "", "the deputy program's `FILE` (default: build it from this checkout)")
	cmd.Flags().StringVar((*string)(&o.platform), "platform", string(chat.Telegram), "telegram, slack or discord")
	cmd.Flags().StringSliceVar(&o.only, "only", nil, "run only these `NAMES`: "+strings.Join(scenarioNames(), ", "))
	cmd.Flags().BoolVar(&o.stored, "stored", true, fmt.Sprintf("measure again with %d messages stored in %d channels", size.stored, size.channels))
	cmd.Flags().StringVar(&o.command, "command", "", "measure the gateway that this shell `COMMAND` starts, not Deputy; see docs/performance.md")
	cmd.Flags().DurationVar(&o.patience, "patience", 5*time.Minute, "give up on a scenario after this long")
	cmd.Flags().BoolVar(&o.json, "json", false, "print JSON")
	return cmd
}

func (o options) check() error {
	if harness.Fakes[o.platform] == nil {
		return fmt.Errorf("there is no platform %q; choose telegram, slack or discord", o.platform)
	}
	for _, name := range o.only {
		if !slices.Contains(scenarioNames(), name) {
			return fmt.Errorf("there is no scenario %q; choose among %s", name, strings.Join(scenarioNames(), ", "))
		}
	}
	return nil
}

// measure runs the chosen scenarios. One that fails is marked so in the report, and the others still run.
func measure(ctx context.Context, o options, size sizes, progress io.Writer) (_ *report, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "deputy-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if o.command == "" {
		if o.binary, err = harness.Program(ctx, o.binary, dir); err != nil {
			return nil, err
		}
	}
	rep, err := newReport(o.platform, dir)
	if err != nil {
		return nil, err
	}
	play := func(r *rig, s scenario, name string) result {
		began, before := time.Now(), r.checked
		figures, err := r.play(ctx, s, size)
		fmt.Fprintf(progress, "Ran %s in %.0f s\n", name, time.Since(began).Seconds())
		rep.Postgres = r.version
		if err != nil {
			return result{Name: name, Error: err.Error()}
		}
		return result{Name: name, Checked: r.checked - before, Figures: figures}
	}
	least := emptyDeputy
	if o.command != "" {
		least = anyGateway
	}
	for _, s := range o.chosen(least) {
		if s.reach == bothDeputies && o.stored {
			continue
		}
		r := newRig(o, filepath.Join(dir, s.name))
		rep.Results = append(rep.Results, play(r, s, s.name))
		if err := errors.Join(r.close(), context.Cause(ctx)); err != nil {
			return nil, errors.Join(err, rep.failure())
		}
	}
	again := o.chosen(storedDeputy)
	if !o.stored || o.command != "" || len(again) == 0 {
		return rep, nil
	}
	r := newRig(o, filepath.Join(dir, "stored"))
	defer func() { err = errors.Join(err, r.close()) }()
	for _, s := range append([]scenario{{name: "history", run: history}}, again...) {
		var got result
		if s.reach == bothDeputies {
			empty := newRig(o, filepath.Join(dir, s.name))
			rep.Results = append(rep.Results, play(empty, featuresBeside(func(full scenario) { got = play(r, full, s.name+storedSuffix) }), s.name))
			if err := empty.close(); err != nil {
				return nil, err
			}
		} else {
			got = play(r, s, s.name+storedSuffix)
		}
		if rep.Results = append(rep.Results, got); got.Error != "" {
			break // What it left undone would fail the others.
		}
	}
	return rep, context.Cause(ctx)
}

func (o options) chosen(least reach) []scenario {
	return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		return s.reach < least || len(o.only) > 0 && !slices.Contains(o.only, s.name)
	})
}
