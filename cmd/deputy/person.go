package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"deputy/core/audit"
	"deputy/core/host"
	"deputy/core/say"
)

func (a *app) personCommand() *cobra.Command {
	var yes bool
	erase := &cobra.Command{
		Use:     "erase NAME|ACCOUNT",
		Short:   "Remove for good what a person said and what was learned about them",
		Example: "  deputy person erase ben\n  deputy person erase telegram:1002 --yes",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.attend(ctx, func(h *host.Host) error {
				if !yes {
					e, err := audit.Erase(ctx, h, args[0], true)
					if err != nil {
						return err
					}
					fmt.Printf("Erasing %s (%s) removes for good:\n  %s\n",
						say.Reveal(strings.Join(e.Who.Names, ", ")), strings.Join(e.Who.Accounts, ", "), e)
					if len(e.Who.Linked) > 0 {
						fmt.Printf("These linked accounts are only unlinked, so erase each of them too: %s\n", strings.Join(e.Who.Linked, ", "))
					}
					fmt.Print("Type yes to go on: ")
					answer := make(chan string, 1)
					go func() {
						line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No input is no consent.
						answer <- line
					}()
					select {
					case line := <-answer:
						yes = strings.EqualFold(strings.TrimSpace(line), "yes")
					case <-ctx.Done():
					}
				}
				if !yes {
					return errors.New("nothing was erased; answer yes, or pass --yes")
				}
				e, err := audit.Erase(ctx, h, args[0], false)
				if err != nil {
					return err
				}
				fmt.Printf("Erased %s:\n  %s\n", args[0], e)
				if len(e.Who.Linked) > 0 {
					fmt.Printf("Unlinked, and not erased: %s\n", strings.Join(e.Who.Linked, ", "))
				}
				if e.Who.Declared {
					fmt.Println("The config still declares this person. To erase the name too, remove them there, reload, and erase them again.")
				}
				return nil
			})
		},
	}
	erase.Flags().BoolVar(&yes, "yes", false, "do not ask first")
	person := &cobra.Command{Use: "person", Short: "Erase a person's data", Example: erase.Example}
	person.AddCommand(erase)
	return person
}
