package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"deputy/core/explain"
	"deputy/core/ops"
	"deputy/core/run"
	"deputy/core/say"
	"deputy/core/toolbox"
	"deputy/memory"
)

// offer is what a model would be told of its tools.
type offer struct {
	Granted int           `json:"granted"`
	Bytes   int           `json:"bytes"`
	Tools   []offeredTool `json:"tools"`
}

type offeredTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
	Bytes       int             `json:"bytes"`
}

func (a *app) toolsCommand() *cobra.Command {
	var who caller
	var search string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "tools --channel NAME",
		Short:   "Show the tools that a model would get in a new conversation, or from a search, and their size",
		Example: "  deputy tools --bot ops --channel ops\n  deputy tools --channel ops --search \"restart a service\" --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var shown offer
			err := a.inspect(cmd.Context(), func(o ops.Ops, _ explain.Explainer) (err error) {
				shown, err = offerFor(o, who, search)
				return err
			})
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(shown)
			}
			err = list(shown.Tools, false, "No tool matches.", "TOOL BYTES DESCRIPTION", func(t offeredTool) []string {
				return []string{t.Name, fmt.Sprint(t.Bytes), say.Clip(say.Line(t.Description), 100)}
			})
			fmt.Printf("Shown: %d, in about %d bytes. Granted: %d, besides the bot's own.\n", len(shown.Tools), shown.Bytes, shown.Granted)
			return err
		},
	}
	cmd.Flags().StringVar(&who.channel, "channel", "", "a channel's `NAME` or address")
	cmd.Flags().StringVar(&who.bot, "bot", "", "the `NAME` of the bot that you expect to serve the channel")
	cmd.Flags().StringVar(&who.person, "person", "", "the requester's `NAME` or account (default: a member with no grants of their own)")
	cmd.Flags().StringVar(&search, "search", "", "show what find_tools gives for `TEXT`, by words alone")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the schemas")
	_ = cmd.MarkFlagRequired("channel") // It fails only for a flag that does not exist.
	return cmd
}

func offerFor(o ops.Ops, who caller, search string) (offer, error) {
	authority, err := who.authority(o)
	if err != nil {
		return offer{}, err
	}
	if authority == nil {
		return offer{}, errors.New("that person is not admitted in that channel, and so gets no tools")
	}
	box, err := run.Toolbox(o.Tx, o.Host, authority)
	specs := box.Offer(nil)
	if search != "" {
		specs = box.Specs(run.NewShelf().Search(o.Host.Setup(), box, search, memory.Meaning{})...)
	}
	shown := offer{Granted: len(box.Granted), Bytes: toolbox.Size(specs...), Tools: []offeredTool{}}
	for _, spec := range specs {
		shown.Tools = append(shown.Tools, offeredTool{spec.Name, spec.Description, spec.Schema, toolbox.Size(spec)})
	}
	return shown, err
}
