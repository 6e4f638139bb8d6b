package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"deputy/core/budget"
	"deputy/core/ops"
	"deputy/storage"
)

// usageRow is what was spent in a day or a month.
type usageRow struct {
	Period string `json:"period"`
	storage.Spending
}

func (a *app) usageCommands() []*cobra.Command {
	var by, day, month string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Show the tokens and money spent today and this month",
		Example: "  deputy usage\n  deputy usage --by person --day 2026-10-23\n  deputy usage --by model --month 2026-09 --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			grouping := storage.Grouping(by)
			if !slices.Contains([]storage.Grouping{storage.PerBot, storage.PerChannel, storage.PerPerson, storage.PerModel, storage.PerDay}, grouping) {
				return fmt.Errorf("--by is %q; it should be bot, channel, person, model or day", by)
			}
			rows, err := operate(cmd.Context(), a, func(o ops.Ops) ([]usageRow, error) { return usageRows(o, grouping, day, month) })
			if err != nil {
				return err
			}
			return list(rows, asJSON, "Nothing was spent.", "PERIOD "+strings.ToUpper(by)+" CALLS INPUT OUTPUT COST", func(r usageRow) []string {
				return []string{r.Period, cmp.Or(r.Name, "(housekeeping)"), budget.Tokens(r.Calls), budget.Tokens(r.Input), budget.Tokens(r.Output), r.Cost.String()}
			})
		},
	}
	cmd.Flags().StringVar(&by, "by", "bot", "add up by bot, channel, person, model or day")
	cmd.Flags().StringVar(&day, "day", "", "show this day, as YYYY-MM-DD")
	cmd.Flags().StringVar(&month, "month", "", "show this month, as YYYY-MM")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return []*cobra.Command{cmd}
}

func usageRows(o ops.Ops, by storage.Grouping, day, month string) (rows []usageRow, err error) {
	const monthOnly = "2006-01"
	if now := time.Now().In(o.Host.Setup().Timezone); day == "" && month == "" {
		day, month = now.Format(time.DateOnly), now.Format(monthOnly)
	}
	for _, period := range []struct{ flag, text, layout string }{{"day", day, time.DateOnly}, {"month", month, monthOnly}} {
		if period.text == "" {
			continue
		}
		first, err := time.Parse(period.layout, period.text)
		if err != nil {
			return nil, fmt.Errorf("--%s is %q; write it like %s", period.flag, period.text, time.Now().Format(period.layout))
		}
		last := first
		if period.layout == monthOnly {
			last = first.AddDate(0, 1, -1)
		}
		all, err := o.Tx.Spending(first.Format(time.DateOnly), last.Format(time.DateOnly), by, storage.Subject{})
		if err != nil {
			return nil, err
		}
		for _, s := range all {
			rows = append(rows, usageRow{period.text, s})
		}
	}
	return rows, nil
}
