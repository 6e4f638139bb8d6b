package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"deputy/core/identity"
	"deputy/core/ops"
	"deputy/storage"
)

func (a *app) identityCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use:     "identity",
		Short:   "Show, rotate, pause or revoke the bots' identities",
		Example: "  deputy identity show\n  deputy identity pause ops\n  deputy identity revoke ops",
	}
	cmd.AddCommand(
		a.showIdentities(),
		a.onBot("rotate", "Give a bot a new key; its work goes on", func(o ops.Ops, bot *storage.Bot) (string, error) {
			s, err := o.RotateIdentity(bot)
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("%s now has key %d.", bot.Name, s.Stored.Generation), nil
		}),
		a.onBot("revoke", "Stop a bot and its descendants for good, with their runs and open cards", func(o ops.Ops, bot *storage.Bot) (string, error) {
			names, err := o.RevokeIdentity(bot)
			return fmt.Sprintf("Revoked %s. Only deputy identity reissue gives a revoked bot a new identity.", strings.Join(names, ", ")), err
		}),
		a.onBot("reissue", "Give a revoked bot a new identity, with the grants and memory that it had", func(o ops.Ops, bot *storage.Bot) (string, error) {
			s, err := o.ReissueIdentity(bot)
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("%s has the new identity %s. Any descendants stay revoked until each is reissued.", bot.Name, s.Stored.ID), nil
		}),
		a.onBot("pause", "Hold all the work of a bot and its descendants", func(o ops.Ops, bot *storage.Bot) (string, error) {
			return o.Pause(bot, true)
		}),
		a.onBot("resume", "Let a paused bot take up its work", func(o ops.Ops, bot *storage.Bot) (string, error) {
			return o.Pause(bot, false)
		}),
	)
	return []*cobra.Command{cmd}
}

func (a *app) onBot(verb, short string, work func(ops.Ops, *storage.Bot) (string, error)) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " BOT",
		Short:   short,
		Example: fmt.Sprintf("  deputy identity %[1]s default\n  deputy identity %[1]s ops", verb),
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.tell(cmd.Context(), func(o ops.Ops) (string, error) {
				bot, err := o.BotNamed(args[0])
				if err != nil {
					return "", err
				}
				return work(o, bot)
			})
		},
	}
}

// shownIdentity has the fields from Key on only if the bot has a valid card.
type shownIdentity struct {
	Name    string         `json:"name"`
	ID      string         `json:"id"`
	State   identity.State `json:"state"`
	Holder  string         `json:"holder,omitempty"`
	Parent  string         `json:"parent,omitempty"`
	Key     string         `json:"public_key,omitempty"`
	Scope   []string       `json:"scope,omitzero"`
	Expires time.Time      `json:"expires,omitzero"`
	Card    string         `json:"card,omitempty"`
}

func (a *app) showIdentities() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "show [BOT]",
		Short:   "Show each bot's identity card, or one bot's",
		Example: "  deputy identity show\n  deputy identity show ops --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			shown, err := operate(cmd.Context(), a, func(o ops.Ops) ([]shownIdentity, error) { return identitiesOf(o, args) })
			if err != nil {
				return err
			}
			return list(shown, asJSON, "There are no bots.", "BOT STATE ID HOLDER PARENT EXPIRES KEY SCOPE", func(s shownIdentity) []string {
				expires := "-"
				if !s.Expires.IsZero() {
					expires = s.Expires.Format(time.RFC3339)
				}
				return []string{s.Name, string(s.State), s.ID, cmp.Or(s.Holder, "-"), cmp.Or(s.Parent, "-"), expires, cmp.Or(s.Key, "-"), strings.Join(s.Scope, " ")}
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the signed card")
	return cmd
}

func identitiesOf(o ops.Ops, named []string) (shown []shownIdentity, err error) {
	bots, err := o.Tx.Bots()
	if err != nil {
		return nil, err
	}
	for _, name := range named {
		bot, err := o.BotNamed(name)
		if err != nil {
			return nil, err
		}
		bots = []storage.Bot{*bot}
	}
	for _, bot := range bots {
		s, err := identity.Of(o.Tx, &bot)
		if err != nil {
			return nil, err
		}
		row := shownIdentity{Name: bot.Name, ID: s.Stored.ID, State: s.State, Holder: s.Holder, Parent: bot.Parent}
		if s.Card.ID != "" {
			row.Key, row.Scope, row.Expires, row.Card = base64.StdEncoding.EncodeToString(s.Card.Key), s.Card.Scope, s.Card.Expires(), s.Stored.Card
		}
		shown = append(shown, row)
	}
	return shown, nil
}
