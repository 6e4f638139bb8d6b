package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"deputy/core/chat"
	"deputy/core/command"
	"deputy/core/explain"
	"deputy/core/gate"
	"deputy/core/ops"
	"deputy/core/say"
)

// caller names who makes a call, and where. The bot and the person may be empty.
type caller struct{ bot, channel, person string }

func (a *app) explainCommand() *cobra.Command {
	var who caller
	var tainted, asJSON bool
	cmd := &cobra.Command{
		Use:     "explain --channel NAME TOOL [key=value]...",
		Short:   "Show the verdict on a call and each layer's deciding rule, without making the call",
		Example: "  deputy explain --bot ops --channel ops tickets.post path=/issues/1\n  deputy explain --channel ops --person ben --tainted --json notes.write path=a.md content=hi",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments, err := command.Arguments(args[1:])
			if err != nil {
				return err
			}
			c, err := a.load(true)
			if err != nil {
				return err
			}
			if err := a.addRemoteTools(cmd.Context(), c); err != nil {
				return err
			}
			if err := c.CheckTool(args[0]); err != nil {
				return err
			}
			var e explain.Explanation
			err = a.inspect(cmd.Context(), func(o ops.Ops, x explain.Explainer) error {
				authority, err := who.authority(o)
				if err != nil {
					return err
				}
				e = x.Explain(authority, supposedCall(args[0], arguments, tainted))
				return e.FindStanding(o.Tx, authority)
			})
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(e)
			}
			printExplanation(e)
			return nil
		},
	}
	cmd.Flags().StringVar(&who.channel, "channel", "", "a channel's `NAME` or address")
	cmd.Flags().StringVar(&who.bot, "bot", "", "the `NAME` of the bot that you expect to serve the channel")
	cmd.Flags().StringVar(&who.person, "person", "", "the requester's `NAME` or account (default: a member with no grants of their own)")
	cmd.Flags().BoolVar(&tainted, "tainted", false, "suppose that the run has read outside content")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	_ = cmd.MarkFlagRequired("channel") // It fails only for a flag that does not exist.
	return cmd
}

func supposedCall(tool, arguments string, tainted bool) explain.Call {
	call := explain.Call{Tool: tool, Arguments: arguments}
	if tainted {
		call.Outside = explain.Supposed
	}
	return call
}

func printExplanation(e explain.Explanation) {
	fmt.Printf("%s: %s\n%s\n", e.Verdict, say.Reveal(e.Tool+" "+e.Arguments), say.Reveal(e.Why("")))
	for _, layer := range e.Layers {
		mark := " "
		if layer.Decides {
			mark = ">"
		}
		fmt.Println(mark, layer.Line("", say.Reveal))
	}
}

var errInspected = errors.New("the transaction only looked")

// inspect is operate for work that must change nothing: even the row that naming a channel may add is rolled back.
func (a *app) inspect(ctx context.Context, work func(o ops.Ops, x explain.Explainer) error) error {
	_, err := operate(ctx, a, func(o ops.Ops) (none struct{}, err error) {
		x := explain.Explainer{Setup: o.Host.Setup()}
		if x.Origins, err = explain.Stored(o.Tx); err == nil {
			err = work(o, x)
		}
		return none, cmp.Or(err, errInspected)
	})
	if errors.Is(err, errInspected) {
		return nil
	}
	return err
}

// authority is nil if the person is not admitted in the channel.
func (c caller) authority(o ops.Ops) (*gate.Authority, error) {
	layer, _, err := (&layerFlags{bot: c.bot, channel: c.channel}).resolve(o)
	if err != nil {
		return nil, err
	}
	seat, err := o.Tx.SeatIn(layer.ChannelID)
	if err != nil {
		return nil, err
	}
	var account chat.Account
	if c.person != "" {
		found, err := o.FindKnown(c.person)
		if err != nil {
			return nil, err
		}
		account = found[0].Account
		if person, err := o.Tx.Person(account); person == nil {
			return nil, cmp.Or(err, say.Errorf("Nobody who is admitted is called %s.", say.Code(c.person)))
		}
	}
	return explain.AuthorityIn(o.Tx, o.Host.Setup(), seat, account)
}
