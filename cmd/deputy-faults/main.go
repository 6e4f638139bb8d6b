//go:build linux

// Deputy-faults runs three gateways on one Postgres under load, breaks things by a seeded schedule,
// and then checks from the fakes' side that every guarantee held.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"deputy/cmd/internal/harness"
	"deputy/core/chat"
)

type options struct {
	binary, dir string
	platform    chat.Platform
	seed        uint64
	// The load goes on until at least messages have been said and all faults are over.
	messages, faults, chats int
	rate                    float64
	soak                    time.Duration
	// takeover is the longest that is allowed. patience is how long a person waits for an answer, and the run for anything else.
	takeover, patience time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "deputy-faults:", err)
		os.Exit(1)
	}
}

func command() *cobra.Command {
	o := options{takeover: 10 * time.Second, patience: 2 * time.Minute}
	cmd := &cobra.Command{
		Use:           "deputy-faults",
		Short:         "Break three gateways and their Postgres under load, and check the guarantees",
		Example:       "  go run ./cmd/deputy-faults --seed 7\n  go run ./cmd/deputy-faults --messages 100000 --faults 208 --rate 200\n  go run ./cmd/deputy-faults --soak 20m --rate 20",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := o.check(); err != nil {
				return err
			}
			if o.dir, err = os.MkdirTemp("", "deputy-faults-"); err != nil {
				return err
			}
			if err := o.run(cmd); err != nil {
				return fmt.Errorf("%w\nThe nodes' logs and the database are kept in %s", err, o.dir)
			}
			return os.RemoveAll(o.dir)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.binary, "binary", "", "the deputy program's `FILE` (default: build it from this checkout)")
	flags.StringVar((*string)(&o.platform), "platform", string(chat.Telegram), "telegram, slack or discord")
	flags.Uint64Var(&o.seed, "seed", 1, "chooses the faults and what people say")
	flags.IntVar(&o.messages, "messages", 3000, "say at least this many")
	flags.IntVar(&o.faults, "faults", 2*len(faults), "how many faults to spread over the messages")
	flags.IntVar(&o.chats, "chats", 100, "how many people talk at once")
	flags.Float64Var(&o.rate, "rate", 50, "messages a second, at most")
	flags.DurationVar(&o.soak, "soak", 0, "run this long with only the model's and the platform's faults, and check that memory, goroutines and connections stay level")
	return cmd
}

func (o *options) check() error {
	switch {
	case harness.Fakes[o.platform] == nil:
		return fmt.Errorf("--platform is %q; choose telegram, slack or discord", o.platform)
	case o.messages < 1 || o.chats < 1 || o.rate <= 0 || o.faults < 0:
		return errors.New("--messages, --chats and --rate must be above zero, and --faults not below it")
	case o.soak != 0 && o.soak < time.Minute:
		return errors.New("--soak must be at least 1m")
	case o.soak != 0:
		o.messages = max(1, int(o.rate*o.soak.Seconds()))
	}
	return nil
}

func (o options) run(cmd *cobra.Command) (err error) {
	if o.binary, err = harness.Program(cmd.Context(), o.binary, o.dir); err != nil {
		return err
	}
	t, err := newTrial(cmd.Context(), o, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.close()) }()
	h, err := t.play(cmd.Context())
	if err != nil {
		return err
	}
	return report(cmd.OutOrStdout(), o, h)
}
