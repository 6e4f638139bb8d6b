// Deputy-bench measures the real program from outside, through a fake platform and a fake model on loopback.
// A scenario fails if an answer is lost, repeated or misplaced.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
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
	// command starts another gateway, which is compared with Deputy in place of the full database.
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
	cmd.Flags().StringVar(&o.command, "command", "", "compare Deputy with the gateway that this shell `COMMAND` starts; see docs/performance.md")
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
