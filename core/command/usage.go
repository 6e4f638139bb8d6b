package command

func usageCommands() []command { return nil }
