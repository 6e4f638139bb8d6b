package command

func identityCommands() []command { return nil }
