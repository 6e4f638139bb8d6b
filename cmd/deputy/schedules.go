package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"deputy/core/ops"
	"deputy/core/say"
	"deputy/core/schedule"
)

func (a *app) schedulesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "schedules",
		Short:   "List the reminders, routines and heartbeats",
		Example: "  deputy schedules\n  deputy schedules --json\n  deputy schedules try nightly",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := operate(cmd.Context(), a, func(o ops.Ops) ([]schedule.View, error) { return schedule.Desk{Ops: o}.List() })
			if err != nil {
				return err
			}
			return list(all, asJSON, "There are no schedules.", "ID NAME KIND CHANNEL AS REPEATS STATE TEXT", func(v schedule.View) []string {
				return []string{fmt.Sprint(v.ID), v.Name, string(v.Kind), string(v.Channel), string(v.Account), v.Repeats, v.State, say.Clip(say.Line(v.Text), 60)}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	for verb, short := range map[string]string{
		"pause":  "Keep a schedule from firing until it is resumed",
		"resume": "Start a paused schedule again",
		"delete": "Remove a schedule that was set in chat",
		"try":    "Fire a schedule now, as well as at its time",
	} {
		cmd.AddCommand(&cobra.Command{
			Use:     verb + " ID|NAME",
			Short:   short,
			Example: "  deputy schedules " + verb + " 3",
			Args:    cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.tell(cmd.Context(), func(o ops.Ops) (string, error) { return schedule.Desk{Ops: o}.Verb(verb)(args[0]) })
			},
		})
	}
	return cmd
}
