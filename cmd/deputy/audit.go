package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"deputy/core/ops"
	"deputy/storage"
)

func (a *app) auditCommands() []*cobra.Command { return []*cobra.Command{a.auditCommand()} }

func (a *app) auditCommand() *cobra.Command {
	var asJSON bool
	var limit int
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List the newest decisions, approvals, calls and changes to permissions",
		Example: "  deputy audit --limit 200 --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			rows, err := operate(cmd.Context(), a, func(o ops.Ops) ([]storage.Audit, error) { return o.Tx.AuditTrail(limit) })
			if err != nil {
				return err
			}
			slices.Reverse(rows)
			return list(rows, asJSON, "Nothing is recorded yet.", "TIME KIND WHO TOOL RESULT NOTE", func(r storage.Audit) []string {
				d := r.Detail
				return []string{r.At.Format(time.DateTime), string(r.Kind), string(d.Account), d.Tool, string(d.Verdict) + d.Outcome, d.Note}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each call's arguments")
	cmd.Flags().IntVar(&limit, "limit", 50, "how many rows")
	return cmd
}
