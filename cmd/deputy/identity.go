package main

import "github.com/spf13/cobra"

func (a *app) identityCommands() []*cobra.Command { return nil }
