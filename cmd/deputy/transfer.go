package main

import "github.com/spf13/cobra"

func (a *app) transferCommands() []*cobra.Command { return nil }
