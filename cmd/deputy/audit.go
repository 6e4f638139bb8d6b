package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"deputy/core/audit"
	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

func (a *app) auditCommands() []*cobra.Command {
	return []*cobra.Command{a.auditCommand(), a.personCommand()}
}

// auditFlags are the filters that listing and export share.
type auditFlags struct{ audit.Typed }

func (f *auditFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Kinds, "kind", nil, "only these `KINDS`: "+strings.Join(audit.Kinds(), ", "))
	flags.StringVar(&f.Bot, "bot", "", "only this `BOT` and its descendants")
	flags.StringVar(&f.Channel, "channel", "", "only this `CHANNEL`, by address or name")
	flags.StringVar(&f.Person, "person", "", "only what was done by or for this `NAME` or account")
	flags.StringVar(&f.Tool, "tool", "", "only this `TOOL`, which may end in *")
	flags.Int64Var((*int64)(&f.Run), "run", 0, "only the run with this `ID`")
	flags.StringVar(&f.From, "since", "", "from this `TIME`: 2026-03-01, \"2026-03-01 14:00\", RFC 3339, or an age such as 90m or 7d")
	flags.StringVar(&f.To, "until", "", "before this `TIME`")
}

func (a *app) auditCommand() *cobra.Command {
	var flags auditFlags
	var asJSON, follow bool
	var limit uint
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List, follow, export and verify the record of decisions, approvals, calls and changes",
		Example: "  deputy audit --tool 'prod.*' --since 7d\n  deputy audit --person ana --kind approval --json\n  deputy audit --follow",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			return a.attend(ctx, func(h *host.Host) error {
				zone := h.Setup().Timezone
				filter, err := flags.Filter(zone)
				if err != nil {
					return err
				}
				cells := func(e storage.AuditEntry) []string { return auditCells(e, zone) }
				if !follow {
					entries, err := storage.Get(ctx, h.Store, func(tx *storage.Tx) ([]storage.AuditEntry, error) { return tx.NewestAudit(filter, int(limit)) })
					if err != nil {
						return err
					}
					return list(entries, asJSON, "No recorded row matches.", "ROW TIME KIND WHO THROUGH RUN TOOL RESULT RULE DETAILS", cells)
				}
				show := audit.JSONLines(os.Stdout)
				if !asJSON {
					show = func(entries []storage.AuditEntry) error {
						for _, e := range entries {
							fmt.Println(say.Reveal(strings.Join(slices.DeleteFunc(cells(e), isBlank), "  ")))
						}
						return nil
					}
				}
				if err := audit.Follow(ctx, h.Store, filter, int(limit), show); ctx.Err() == nil {
					return err
				}
				return nil
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with nothing shortened; with --follow, one object a line")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing rows as they are sealed")
	cmd.Flags().UintVar(&limit, "limit", 50, "how many of the newest rows")
	cmd.AddCommand(a.auditExportCommand(), a.auditVerifyCommand())
	return cmd
}

func isBlank(cell string) bool { return cell == "" }

func auditCells(e storage.AuditEntry, zone *time.Location) []string {
	join := func(between string, parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, isBlank), between)
	}
	d, run := e.Detail, ""
	who, details := cmp.Or(e.Person, string(d.Account)), join(" ", say.Clip(d.Arguments, 200), d.Note, say.Clip(strings.Join(d.Destinations, ", "), 200))
	if e.Requester != "" && e.Requester != who {
		who = join(" ", who, "for", e.Requester)
	}
	if e.RunID != 0 {
		run = fmt.Sprint(e.RunID)
	}
	if e.Erased {
		details = "(erased)"
	}
	return []string{
		fmt.Sprint(e.ID), e.At.In(zone).Format(time.DateTime), string(e.Kind), who,
		join(" in ", join(" > ", append(e.Ancestors, e.Bot, d.Child)...), cmp.Or(e.ChannelName, e.Channel)),
		run, d.Tool, join(" ", string(d.Verdict), d.Outcome), join(" ", d.Layer, say.Clip(string(e.Grant), 80)), details,
	}
}

func (a *app) auditExportCommand() *cobra.Command {
	var flags auditFlags
	var format string
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write all rows that match to standard output, oldest first",
		Example: "  deputy audit export > audit.jsonl\n  deputy audit export --format csv --since 2026-03-01 --until 2026-04-01 > march.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			written := &weighed{Writer: os.Stdout}
			out := bufio.NewWriter(written)
			show := audit.JSONLines(out)
			if format == "csv" {
				show = audit.CSV(out)
			} else if format != "jsonl" {
				return fmt.Errorf("--format is jsonl or csv, not %q", format)
			}
			return a.attend(cmd.Context(), func(h *host.Host) error {
				filter, err := flags.Filter(h.Setup().Timezone)
				if err != nil {
					return err
				}
				if !term.IsTerminal(int(os.Stdout.Fd())) { // There the rows show how far it has come.
					defer advancing("Exporting", written.String)()
				}
				return errors.Join(audit.Export(cmd.Context(), h.Store, filter, show), out.Flush())
			})
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	return cmd
}

func (a *app) auditVerifyCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:     "verify",
		Short:   "Check that no row was changed, removed, inserted or moved",
		Example: "  deputy audit verify\n  deputy audit verify --checkpoints /backup/audit-1.checkpoints",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.attend(cmd.Context(), func(h *host.Host) error {
				var checked share
				done := advancing("Verifying", checked.String)
				r, err := audit.Verify(cmd.Context(), h.Store, checked.reach, files...)
				done()
				if err != nil {
					return err
				}
				fmt.Printf("The audit trail is intact (rows: %d, erased: %d, removed by retention: %d).\n", r.Rows, r.Erased, r.Pruned)
				if r.Anchored > 0 {
					fmt.Printf("Checkpoints outside the database reach position %d of %d.\n", r.Anchored, r.Pruned+r.Rows)
				} else {
					fmt.Printf("There is no checkpoint in %s, so a cut tail would not be noticed.\n", audit.CheckpointFile(h.Store))
				}
				if r.Unreadable > 0 {
					fmt.Printf("Lines that are no checkpoints, and were passed over: %d.\n", r.Unreadable)
				}
				return nil
			})
		},
	}
	cmd.Flags().StringArrayVar(&files, "checkpoints", nil, "also check against this copy of a checkpoint `FILE`")
	return cmd
}
