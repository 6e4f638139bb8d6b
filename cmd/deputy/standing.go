package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"deputy/core/ops"
	"deputy/core/say"
	"deputy/storage"
)

func (a *app) standingCommands() []*cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "approvals",
		Short:   "List the standing approvals in force",
		Example: "  deputy approvals\n  deputy approvals --json\n  deputy approvals revoke 3",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := operate(cmd.Context(), a, func(o ops.Ops) ([]storage.StandingApproval, error) {
				return o.Tx.StandingApprovals(storage.StandingApproval{})
			})
			if err != nil {
				return err
			}
			return list(all, asJSON, "There are no standing approvals.", "ID BOT CHANNEL TOOL BINDING BY UNTIL", func(s storage.StandingApproval) []string {
				until := say.Time(s.ExpiresAt, s.ExpiresAt.Location())
				if s.RunID != 0 {
					until = fmt.Sprintf("run %d ends", s.RunID)
				}
				return []string{fmt.Sprint(s.ID), s.Bot, string(s.Channel), s.Tool, s.Binding, string(s.Account), until}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(&cobra.Command{
		Use:     "revoke ID",
		Short:   "End a standing approval, from the next call on",
		Example: "  deputy approvals revoke 3",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				revoked, err := o.RevokeStanding(args[0])
				return fmt.Sprintf("Revoked standing approval %d, for %s in %s.", revoked.ID, revoked.Tool, revoked.Channel), err
			})
		},
	})
	return []*cobra.Command{cmd}
}
