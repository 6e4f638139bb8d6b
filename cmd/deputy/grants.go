package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"deputy/core/ops"
	"deputy/storage"
)

// layerFlags choose the layer that a command is about.
type layerFlags struct{ bot, channel string }

func (f *layerFlags) add(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.channel, "channel", "", "a channel's `NAME` or address")
	cmd.Flags().StringVar(&f.bot, "bot", "", "a bot's `NAME`; without --channel, the bot's own layer, which bounds all its channels")
	return cmd
}

func (f *layerFlags) resolve(o ops.Ops) (layer ops.Layer, title string, err error) {
	if f.channel == "" {
		if f.bot == "" {
			return layer, "", errors.New("say whose grants with --channel NAME or --bot NAME")
		}
		bot, err := o.BotNamed(f.bot)
		if err != nil {
			return layer, "", err
		}
		return ops.Layer{Subject: storage.Subject{BotID: bot.ID}}, "bot " + bot.Name, nil
	}
	channel, err := o.FindChannel(f.channel)
	if err != nil {
		return layer, "", err
	}
	seat, err := o.SeatIn(channel)
	if err != nil {
		return layer, "", err
	}
	if f.bot != "" && f.bot != seat.Bot.Name {
		return layer, "", fmt.Errorf("%s is served by %s, not by %s", channel.Title(), seat.Bot.Name, f.bot)
	}
	return ops.LayerOf(seat), "the channel " + string(channel.Address), nil
}

func (a *app) grantCommand() *cobra.Command {
	var flags layerFlags
	return flags.add(&cobra.Command{
		Use:     "grant TOOL [auto|ask|deny] [ARG=PATTERN]...",
		Short:   "Let a channel or a bot use a tool, from the next call on",
		Example: "  deputy grant --channel ops 'files.*'\n  deputy grant --channel ops tickets.post 'path=/issues/**' expires=30m\n  deputy grant --bot default files.delete auto 'path=tmp/*'",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				layer, title, err := flags.resolve(o)
				if err != nil {
					return "", err
				}
				grant, err := o.Grant(layer, args)
				return fmt.Sprintf("Granted %s to %s.", grant, title), err
			})
		},
	})
}

func (a *app) revokeCommand() *cobra.Command {
	var flags layerFlags
	return flags.add(&cobra.Command{
		Use:     "revoke TOOL|ID",
		Short:   "Take a tool away from a channel or a bot, from the next call on",
		Example: "  deputy revoke --channel ops files.delete\n  deputy revoke --bot default 12",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				layer, title, err := flags.resolve(o)
				if err != nil {
					return "", err
				}
				revoked, err := o.Revoke(layer, args[0])
				return fmt.Sprintf("Revoked %s from %s.", strings.Join(revoked, ", "), title), err
			})
		},
	})
}

func (a *app) grantsCommand() *cobra.Command {
	var flags layerFlags
	var asJSON bool
	cmd := flags.add(&cobra.Command{
		Use:     "grants",
		Short:   "List the grants in force",
		Example: "  deputy grants\n  deputy grants --channel ops --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			grants, err := operate(cmd.Context(), a, func(o ops.Ops) ([]ops.ListedGrant, error) {
				all, err := o.AllGrants()
				if err != nil || flags == (layerFlags{}) {
					return all, err
				}
				layer, _, err := flags.resolve(o)
				if err != nil {
					return nil, err
				}
				rows, err := o.Grants(layer)
				wanted := map[int64]bool{}
				for _, row := range rows {
					wanted[row.ID] = true
				}
				return slices.DeleteFunc(all, func(g ops.ListedGrant) bool { return !wanted[g.ID] }), err
			})
			if err != nil {
				return err
			}
			return list(grants, asJSON, "There are no grants.", "ID BOT CHANNEL PERSON FROM GRANT", func(g ops.ListedGrant) []string {
				return []string{fmt.Sprint(g.ID), g.Bot, g.Channel, g.Person, g.From, g.Grant.String()}
			})
		},
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
