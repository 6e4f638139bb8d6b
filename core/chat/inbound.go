// Package chat is the contract between the gateway and a chat platform.
// Adapters translate to and from these types and decide nothing.
package chat

import (
	"context"
	"strings"
)

// Platform is a kind of chat service.
type Platform string

// The platforms that have an adapter.
const (
	Slack    Platform = "slack"
	Telegram Platform = "telegram"
	Discord  Platform = "discord"
	Terminal Platform = "terminal"
)

// Web is the console's chat. It has no accounts of its own: a user's id is the account that they signed in with.
const Web Platform = "web"

// WebConnection is the console's chat, which every workspace has.
const WebConnection = Connection(Web)

// Known reports whether the platform has an adapter.
func (p Platform) Known() bool { return p == Slack || p == Telegram || p == Discord || p == Terminal }

// Command returns a command, such as "stop", as it is typed on the platform.
func (p Platform) Command(text string) string {
	if p == Slack || p == Discord {
		return "/deputy " + text
	}
	return "/" + text
}

// Connection is the name, under platforms in the config, of one bot account on a platform.
type Connection string

// Address names a channel as "connection:id". The id "*" stands for every
// channel of the connection that has no entry of its own.
type Address string

// Address names the channel with this platform id.
func (c Connection) Address(id string) Address { return Address(string(c) + ":" + id) }

// Split returns the connection and the platform's id.
func (a Address) Split() (Connection, string) {
	connection, id, _ := strings.Cut(string(a), ":")
	return Connection(connection), id
}

// SharedRoom reports whether the address, such as "web:#team", is that of a chat in the console for several people.
func (a Address) SharedRoom() bool { return strings.HasPrefix(string(a), string(WebConnection)+":#") }

// Account names a user, or a Slack user group, as "platform:id".
type Account string

// Account names the user with this platform id.
func (p Platform) Account(id string) Account {
	if p == Web {
		return Account(id)
	}
	return Account(string(p) + ":" + id)
}

// UserID is the reverse of Account. It reports false for an account that cannot be used on the platform.
func (p Platform) UserID(account Account) (string, bool) {
	if p == Web {
		return string(account), true
	}
	platform, id := account.Split()
	return id, platform == p
}

// Split returns the platform and the platform's id.
func (a Account) Split() (Platform, string) {
	platform, id, _ := strings.Cut(string(a), ":")
	return Platform(platform), id
}

// Place is a conversation in the platform's own ids.
type Place struct {
	// Channel is the audience: a Slack channel, a Telegram chat, a Discord channel or private thread, a DM.
	Channel string `json:"channel"`
	// Thread is a Slack thread, a Telegram topic or a public Discord thread. Empty means the channel itself.
	Thread string `json:"thread,omitempty"`
}

// User is whoever wrote or clicked. Only ID identifies; Name is whatever they chose to be called.
type User struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	Locale string `json:"locale,omitempty"`
	// Bot marks another bot, a webhook or an integration.
	Bot bool `json:"bot,omitempty"`
}

// Change says that a Message is news about an earlier one, or about its channel.
type Change string

const (
	// Edited carries the message as it now reads, under its old Key. The text may be unchanged.
	Edited Change = "edited"
	// Deleted carries only the message's Key, ID and Place.Channel.
	Deleted Change = "deleted"
	// Moved says that the channel Place.Channel now has the id MovedTo.
	Moved Change = "moved"
	// Removed says that the bot is no longer in the channel Place.Channel.
	Removed Change = "removed"
)

// Attachment is a file that came with a message. Its JSON form is stored, and holds no token.
type Attachment struct {
	// Ref is what Files.Download needs to fetch it, even after a restart.
	Ref       string `json:"ref"`
	Name      string `json:"name"`
	MediaType string `json:"media_type,omitempty"`
	// Size is in bytes, and zero if the platform does not say.
	Size int64 `json:"size,omitempty"`
}

// Quote is what a message replies to.
type Quote struct {
	From User
	// Own says that the bot itself wrote it.
	Own bool
	// Forwarded says that From only passed it on.
	Forwarded   bool
	Text        string
	Attachments []Attachment
}

// Message is something that someone other than the bot itself said.
type Message struct {
	// Key is the same for every delivery, edit and deletion of this message, and unique within the connection.
	Key string
	// Change is empty for a new message.
	Change  Change
	MovedTo string
	// ID is the platform's id, for replying to it. It is empty for a slash command.
	ID string
	// Place is where the answer belongs. A top-level message in a Slack channel is the root of its own thread.
	Place       Place
	ChannelName string
	Direct      bool
	From        User
	// Text is as typed: entities are decoded, the bot's mention is removed and other mentions
	// read "@Name". A native command reads "/name arguments", without "/deputy" or "@bot".
	Text string
	// Addressed is set for a DM, a mention of the bot, a reply to the bot and a command meant for it.
	Addressed bool
	// Mentions lists the other users that the text mentions, and the author of the message it replies to.
	Mentions []User
	// Forwarded says that Text holds someone else's words, passed on. It is never a command.
	Forwarded bool
	Quote     *Quote
	// RepliesTo is the platform's id of the quoted message, where the platform itself ties the two.
	RepliesTo   string
	Attachments []Attachment
	// Album is shared by the messages that the platform made of one set of attachments.
	Album string
}

// Click is a press on a card's button.
type Click struct {
	// Button is the Button.ID as the platform reported it, which may be anything.
	Button    string
	From      User
	Place     Place
	MessageID string
}

// Inbox is where an adapter hands in what arrives. It is safe for concurrent use.
type Inbox interface {
	// Connected reports that the adapter is receiving, and the name that people know the bot by.
	Connected(name string)
	// Receive commits the messages in order; repeats are harmless. The platform may be
	// told that they arrived only after it has returned nil.
	Receive(ctx context.Context, messages ...Message) error
	// Click commits the click and returns plain text, possibly empty, for the clicker's eyes alone.
	// The platform may be told that it arrived only after that.
	Click(ctx context.Context, click Click) (string, error)
}

// Command describes a chat command for a platform's own command menu.
type Command struct {
	Name        string
	Arguments   string
	Description string
	// Translations maps a language code, such as "zh", to the description in that language.
	Translations map[string]string
}
