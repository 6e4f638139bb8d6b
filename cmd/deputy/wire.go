package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"deputy/adapters/discord"
	"deputy/adapters/models/openai"
	"deputy/adapters/slack"
	"deputy/adapters/telegram"
	"deputy/adapters/terminal"
	"deputy/cmd/internal/config"
	"deputy/core/chat"
	"deputy/core/command"
	"deputy/core/host"
	"deputy/core/model"
	"deputy/core/route"
	"deputy/storage"
)

// wiring is a config with the adapters that it asks for.
type wiring struct {
	config    *config.Config
	platforms map[chat.Connection]config.Platform
	setup     *host.Setup
	// broken holds the platforms that have no adapter, and why.
	broken map[chat.Connection]error
}

const terminalConnection = chat.Connection(chat.Terminal)

// wire builds the adapters and does no I/O. A platform whose settings are as in previous keeps its adapter.
// One that cannot be built is left out, so that it does not stop the others.
func wire(c *config.Config, previous *wiring) (*wiring, error) {
	w := &wiring{config: c, platforms: c.Platforms, broken: map[chat.Connection]error{}, setup: &host.Setup{
		Connections: map[chat.Connection]host.Connection{},
		Tools:       c.Catalog,
		Resources:   map[string]host.Resource{},
		Timezone:    c.Timezone,
	}}
	if len(w.platforms) == 0 {
		w.platforms = map[chat.Connection]config.Platform{terminalConnection: {Type: chat.Terminal}}
	}
	for name, p := range w.platforms {
		if previous != nil && previous.platforms[name] == p && previous.broken[name] == nil {
			w.setup.Connections[name] = previous.setup.Connections[name]
		} else if adapter, err := newAdapter(p); err != nil {
			w.broken[name] = err
		} else {
			w.setup.Connections[name] = host.Connection{Adapter: adapter, Pacing: p.Pacing}
		}
	}
	var models []*route.Model
	for name, m := range c.Models {
		built, err := newModel(m)
		if err != nil {
			return nil, fmt.Errorf("model %s: %w", name, err)
		}
		models = append(models, &route.Model{Model: built, Name: name})
	}
	w.setup.Models = route.New(models)
	for name, r := range c.Resources {
		w.setup.Resources[name] = host.Resource{Timeout: r.Timeout}
	}
	return w, nil
}

func newAdapter(p config.Platform) (chat.Adapter, error) {
	switch p.Type {
	case chat.Slack:
		return slack.New(slack.Options{BotToken: p.BotToken, AppToken: p.AppToken, APIURL: p.APIURL, Proxy: p.Proxy})
	case chat.Telegram:
		return telegram.New(telegram.Options{Token: p.Token, APIURL: p.APIURL, Proxy: p.Proxy, Commands: command.Menu()})
	case chat.Discord:
		return discord.New(discord.Options{Token: p.Token, APIURL: p.APIURL, Proxy: p.Proxy, Commands: command.Menu()})
	default:
		return terminal.New(os.Stdin, os.Stdout), nil
	}
}

func newModel(m config.Model) (model.Model, error) {
	return openai.New(openai.Options{
		BaseURL: m.BaseURL, APIKey: m.APIKey, Model: m.Model, Proxy: m.Proxy,
		Timeout: m.Timeout, MaxTokens: m.MaxTokens, ReasoningEffort: m.ReasoningEffort,
	})
}

// declare stores the part of a config that lives in the database.
func declare(ctx context.Context, store *storage.Store, c *config.Config, saved time.Time) error {
	d := storage.Declaration{
		People:     map[string]storage.DeclaredPerson{},
		Bots:       map[string]storage.DeclaredBot{},
		Channels:   map[chat.Address]storage.DeclaredChannel{},
		DefaultBot: c.DefaultBot,
	}
	for name, p := range c.People {
		d.People[name] = storage.DeclaredPerson{Accounts: p.Accounts, Admin: p.Admin, Timezone: p.Timezone, Grants: p.Grants}
	}
	for name, b := range c.Bots {
		// A model that is set later, as "default", then serves without a change to the bot.
		d.Bots[name] = storage.DeclaredBot{Holder: b.Holder, Model: cmp.Or(b.Model, "default"), Persona: b.Persona, MaxSteps: b.MaxSteps, Grants: b.Grants}
	}
	for address, ch := range c.Channels {
		d.Channels[address] = storage.DeclaredChannel{Bot: ch.Bot, Members: ch.Members, Approvers: ch.Approvers, Grants: ch.Grants}
	}
	return store.Do(ctx, func(tx *storage.Tx) error { return tx.Declare(d, saved) })
}

// unusable says what is wrong with the platforms that have no adapter.
func (w *wiring) unusable() (err error) {
	for _, name := range slices.Sorted(maps.Keys(w.broken)) {
		err = errors.Join(err, fmt.Errorf("platform %s: %w", name, w.broken[name]))
	}
	return err
}
