package command

func whyCommands() []command { return nil }
