package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"deputy/cmd/internal/config"
	"deputy/core/explain"
	"deputy/core/gate"
	"deputy/core/ops"
	"deputy/core/say"
)

func (a *app) policyCommands() []*cobra.Command {
	group := &cobra.Command{
		Use:     "policy",
		Short:   "Test the permissions, or see what a new config would change",
		Example: "  deputy policy test verdicts.yaml\n  deputy policy diff new.yaml",
		// Without these a misspelt subcommand would print the help and pass in CI.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(a.policyTestCommand(), a.policyDiffCommand())
	return []*cobra.Command{a.explainCommand(), group}
}

func (a *app) policyTestCommand() *cobra.Command {
	var live bool
	cmd := &cobra.Command{
		Use:   "test FILE",
		Short: "Check a table of calls and expected verdicts against the config, with no database",
		Long: `Check a table of calls and expected verdicts against the config, with no database. A table reads:

  channel: "slack:C024BE91L"
  calls:
    - {tool: tickets.get, args: {path: /issues/1}, expect: auto}
    - {tool: tickets.post, args: {path: /issues/1}, person: ben, tainted: true, expect: ask}`,
		Example: "  deputy policy test verdicts.yaml --config deputy.yaml\n  deputy policy test verdicts.yaml --live",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.testPolicy(cmd.Context(), args[0], live) },
	}
	cmd.Flags().BoolVar(&live, "live", false, "check the stored permissions, with what commands granted and revoked")
	return cmd
}

func (a *app) testPolicy(ctx context.Context, path string, live bool) error {
	a.policyOnly = !live
	c, err := a.load(true)
	if err != nil {
		return err
	}
	if live {
		if err := a.addRemoteTools(ctx, c); err != nil {
			return err
		}
	}
	rows, err := config.LoadTable(path, c)
	if err != nil {
		return err
	}
	var failures config.Faults
	if live {
		err = a.inspect(ctx, func(o ops.Ops, x explain.Explainer) error {
			failures = checkRows(path, rows, x, func(who caller) (*gate.Authority, error) { return who.authority(o) })
			return nil
		})
	} else {
		chains := c.Chains()
		x := explain.Explainer{Setup: outline(c), Origins: func(int64) explain.Origin { return explain.Config }}
		failures = checkRows(path, rows, x, func(who caller) (*gate.Authority, error) {
			chain, err := chains.For(who.bot, who.channel, who.person)
			if chain == nil {
				return nil, err
			}
			return &gate.Authority{Chain: chain}, nil
		})
	}
	switch {
	case err != nil:
		return err
	case len(failures) > 0:
		return errors.Join(failures, fmt.Errorf("%d of %d failed", len(failures), len(rows)))
	}
	fmt.Printf("%d of %d passed\n", len(rows), len(rows))
	return nil
}

// checkRows returns a fault for each row that names what does not exist, or gets another verdict than it expects.
func checkRows(path string, rows []config.Row, x explain.Explainer, find func(caller) (*gate.Authority, error)) (failures config.Faults) {
	authorities := map[caller]*gate.Authority{}
	for _, row := range rows {
		fail := func(message string) {
			failures = append(failures, config.Fault{File: path, Line: row.Line, Message: message})
		}
		who := caller{row.Bot, row.Channel, row.Person}
		authority, found := authorities[who]
		if !found {
			var err error
			if authority, err = find(who); err != nil {
				fail(err.Error())
				continue
			}
			authorities[who] = authority
		}
		e := x.Explain(authority, supposedCall(row.Tool, row.Arguments, row.Tainted))
		expected, actual := string(row.Expect), e.Verdict
		if e.Invalid {
			actual.Mode = config.Invalid
		}
		if row.Approvals > 0 {
			expected += fmt.Sprintf(" approvals=%d", row.Approvals)
		}
		if approvals := max(actual.Approvals, 1); actual.Mode != row.Expect || approvals != cmp.Or(row.Approvals, approvals) {
			fail(fmt.Sprintf("%s %s: expected %s, got %s\n    %s", e.Tool, say.Reveal(say.Clip(e.Arguments, 200)), expected, actual, e.Cause()))
		}
	}
	return failures
}
