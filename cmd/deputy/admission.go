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

	"deputy/core/ops"
	"deputy/storage"
)

// toolsChoice returns the value of --tools, and asks for it if it was not given.
func toolsChoice(given string) (storage.Choice, error) {
	if given == "" && term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Print("Which of the bot's tools should it have: all, read or none? ")
		given, _ = bufio.NewReader(os.Stdin).ReadString('\n')
	}
	choice := storage.Choice(strings.ToLower(strings.TrimSpace(given)))
	if !slices.Contains(ops.ToolChoices, choice) {
		return "", errors.New("say which tools it should have with --tools all, --tools read or --tools none")
	}
	return choice, nil
}

// listKnocks shows the people, or the channels, that have asked to be let in.
func (a *app) listKnocks(cmd *cobra.Command, people, asJSON bool) error {
	knocks, err := operate(cmd.Context(), a, ops.Ops.Knocks)
	if err != nil {
		return err
	}
	knocks = slices.DeleteFunc(knocks, func(k storage.Knock) bool { return (k.Account != "") != people })
	if people {
		return list(knocks, asJSON, "Nobody is waiting. People get a pairing code when they write to the bot.", "CODE NAME ACCOUNT WHEN",
			func(k storage.Knock) []string {
				return []string{k.Code, k.Name, string(k.Account), k.At.Format(time.DateTime)}
			})
	}
	return list(knocks, asJSON, "No channel is waiting. Mention the bot in one first.", "CODE NAME ADDRESS WHEN",
		func(k storage.Knock) []string {
			return []string{k.Code, k.ChannelName, string(k.Address), k.At.Format(time.DateTime)}
		})
}

func (a *app) enableCommand() *cobra.Command {
	var tools, bot string
	var everyone, always, asJSON bool
	cmd := &cobra.Command{
		Use:     "enable [CHANNEL]",
		Short:   "Let a bot work in a channel, or list the channels where it was called",
		Example: "  deputy enable\n  deputy enable ops --tools read --everyone",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listKnocks(cmd, false, asJSON)
			}
			choice, err := toolsChoice(tools)
			if err != nil {
				return err
			}
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				channel, err := o.FindChannel(args[0])
				if err != nil {
					return "", err
				}
				seat, err := o.Enable(channel, bot, everyone)
				if err == nil && always {
					err = o.AnswerAll(seat)
				}
				if err != nil {
					return "", err
				}
				if err := o.GiveTools(seat, choice); err != nil {
					return "", err
				}
				names, err := o.ToolNames(seat)
				return fmt.Sprintf("%s (%s) is enabled for the bot %s. Its tools: %s.",
					channel.Title(), channel.Address, seat.Bot.Name, cmp.Or(strings.Join(names, ", "), "none")), err
			})
		},
	}
	cmd.Flags().StringVar(&tools, "tools", "", "all, read or none; asked for if not given")
	cmd.Flags().StringVar(&bot, "bot", "", "the bot's `NAME` (default: the default bot)")
	cmd.Flags().BoolVar(&everyone, "everyone", false, "admit all who are in that chat, not only people who are paired")
	cmd.Flags().BoolVar(&always, "always", false, "answer every member's message, even without a mention")
	cmd.Flags().BoolVar(&asJSON, "json", false, "list as JSON")
	return cmd
}

func (a *app) disableCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "disable CHANNEL",
		Short:   "Stop a bot working in a channel",
		Example: "  deputy disable ops",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				channel, err := o.FindChannel(args[0])
				if err != nil {
					return "", err
				}
				return channel.Title() + " is disabled. Its notes are kept.", o.Disable(channel)
			})
		},
	}
}

func (a *app) pairCommand() *cobra.Command {
	var tools string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "pair [CODE]",
		Short:   "Let a person in by their pairing code, or list who has asked",
		Example: "  deputy pair\n  deputy pair K7QD-M2XA --tools read",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listKnocks(cmd, true, asJSON)
			}
			choice, err := toolsChoice(tools)
			if err != nil {
				return err
			}
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				person, err := o.FindCandidate(args[0])
				if err != nil {
					return "", err
				}
				seat, err := o.Pair(person)
				if seat != nil && err == nil && cmd.Flags().Changed("tools") {
					err = o.GiveTools(seat, choice)
				}
				return fmt.Sprintf("%s (%s) is paired.", person.Name, person.Account), err
			})
		},
	}
	cmd.Flags().StringVar(&tools, "tools", string(ops.NoTools), "the tools of the DM in which they asked: all, read or none")
	cmd.Flags().BoolVar(&asJSON, "json", false, "list as JSON")
	return cmd
}

func (a *app) unpairCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unpair NAME|ACCOUNT",
		Short:   "Shut a person out until they are paired again",
		Example: "  deputy unpair Ben\n  deputy unpair telegram:1002",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				accounts, err := o.FindKnown(args[0])
				for _, account := range accounts {
					if err == nil {
						err = o.Unpair(account)
					}
				}
				return args[0] + " is shut out until paired again.", err
			})
		},
	}
}
