package main

import "github.com/spf13/cobra"

func (a *app) standingCommands() []*cobra.Command { return nil }
