package run

// identityTools are the bot's own tools that tell it who it is.
var identityTools []*ownTool
