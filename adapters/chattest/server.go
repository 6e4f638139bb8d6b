// Package chattest holds what the fake platform servers share, and the suite that every adapter passes.
package chattest

import (
	"time"

	"deputy/core/chat"
)

// Server is a fake platform on loopback, seen from the side of the people in it.
// What they say while no bot is connected is kept or lost as the real platform would.
type Server interface {
	Platform() chat.Platform
	// URL is the platform's api_url, and Tokens its other settings by config key.
	URL() string
	Tokens() map[string]string
	// Log is all that the bot has written.
	Log() *Log

	// User creates an account.
	User(name string) chat.User
	// DM returns the user's direct channel with the bot.
	DM(user chat.User) chat.Place
	// Group creates a channel that only the bot and these users can see.
	Group(name string, members ...chat.User) chat.Place
	// Thread has a user open a thread or topic in a group.
	Thread(group chat.Place, by chat.User) chat.Place
	// Say posts a message, as a bot's if From.Bot is set.
	Say(speech Speech) Said
	Reviser
	// Click presses the button with this label as the given version of the message shows it.
	Click(user chat.User, on Sent, label string)

	// Connected is closed while a bot is receiving.
	Connected() <-chan struct{}
	// Unacknowledged counts the deliveries that the platform would repeat.
	Unacknowledged() int
	// Redeliver delivers a message again, as after a lost acknowledgement.
	Redeliver(said Said)
	// Disconnect cuts the bot's connections without notice.
	Disconnect()
	// RateLimit answers the next send or edit with a 429.
	RateLimit(retryAfter time.Duration)
	// Kick removes the bot from a channel.
	Kick(channel chat.Place)
	Close()
}

// PeopleOnly is a Server on whose platform no other bot, webhook or integration can post.
type PeopleOnly interface{ PeopleOnly() }

// Speech is what a person types.
type Speech struct {
	From  chat.User
	Place chat.Place
	Text  string
	// Mention puts a mention of the bot before the text.
	Mention bool
	// Others are mentioned after the text.
	Others []chat.User
	// Command sends Text, such as "/tools", as the platform's native command.
	Command bool
	// ReplyTo is the id of a message that this one quotes, where the platform has replies.
	ReplyTo string
	// Forwarded passes Text on as someone else's.
	Forwarded bool
	// Files are attached, with the media type of their extension. Text is then their caption.
	Files []chat.File
}

// Reviser is the part of a Server by which people change what they said.
type Reviser interface {
	// Revise edits a message to read as the speech does.
	Revise(said Said, speech Speech)
	// Retract deletes a message. It reports false if the platform does not tell bots.
	Retract(said Said) bool
}

// Said is a posted Speech.
type Said struct {
	ID string
	// Answer is where a person would look for the answer.
	Answer chat.Place
}
