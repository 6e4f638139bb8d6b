// Package config reads the config file and the environment into a checked Config.
// It opens no connection and writes nothing, so loading is all that `deputy check` does.
package config

import (
	"time"

	"deputy/core/chat"
	"deputy/core/tool"
	"deputy/policy"
)

// Source says where a Config comes from.
type Source struct {
	// Path is the config file. Empty means that there is none.
	Path    string
	DataDir string
	// Getenv looks a variable up. Nil means the environment of the process.
	Getenv func(string) (string, bool)
	// Offline is for commands that only touch the database:
	// an unset variable is then a fault only in `database`.
	Offline bool
}

// Config has its defaults filled in, and every name in it refers to something that exists.
// It holds secrets, so it is never logged or stored whole.
type Config struct {
	// Path and Modified describe the file, and are zero when there is none.
	Path     string
	Modified time.Time
	// Database is empty for the private Postgres.
	Database string
	// Listen is empty when no port is to be opened.
	Listen string
	// Timezone is the machine's unless the file names one.
	Timezone  *time.Location
	Platforms map[chat.Connection]Platform
	Models    map[string]Model
	People    map[string]Person
	Resources map[string]Resource
	// Bots is never empty.
	Bots       map[string]Bot
	DefaultBot string
	Channels   map[chat.Address]Channel
	// Catalog holds the tools of Resources.
	Catalog *tool.Catalog
	// Notes are things to tell the operator that are not faults.
	Notes []string
}

// Platform is one bot account on a chat service.
type Platform struct {
	Type chat.Platform
	// Token is for Telegram and Discord; BotToken and AppToken are for Slack.
	Token    string
	BotToken string
	AppToken string
	// APIURL is empty for the real service.
	APIURL string
	Proxy  string
	// Pacing keeps sends within the platform's documented rates.
	Pacing bool
}

// Model is a language model and the way to it. Zero values leave the choice to the adapter.
type Model struct {
	API             string
	BaseURL         string
	Model           string
	APIKey          string
	Proxy           string
	ReasoningEffort string
	Timeout         time.Duration
	MaxTokens       int
}

// Person is a human with accounts on one or more platforms.
type Person struct {
	Accounts []chat.Account
	Admin    bool
	// Timezone is an IANA name, or empty for the gateway's.
	Timezone string
	// Grants is nil when none are declared. Declared and empty, it denies everything.
	Grants []policy.Grant
}

// Resource is an outside system that offers tools.
type Resource struct {
	Type string
	// Root is an absolute path. With PerChannel it holds a folder for each channel.
	Root       string
	PerChannel bool
	BaseURL    string
	// Credential is the secret itself.
	Credential string
	Header     string
	Proxy      string
	Timeout    time.Duration
}

// Bot is a governed actor.
type Bot struct {
	// Holder is a person's name, or empty.
	Holder string
	// Model is a key of Config.Models, or empty when there are no models.
	Model    string
	Persona  string
	MaxSteps int
	Grants   []policy.Grant
}

// Everyone stands, among a channel's members or approvers, for all who are in that chat.
const Everyone = "everyone"

// Channel is a chat that the file admits.
type Channel struct {
	Bot string
	// Members and Approvers hold people's names or Everyone, and Approvers also Slack user
	// groups as "slack:S0123". Nil means the default; they are never empty otherwise.
	Members   []string
	Approvers []string
	Grants    []policy.Grant
}
