package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"deputy/adapters/console/webchat"
	"deputy/adapters/documents"
	"deputy/cmd/internal/config"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/route"
	"deputy/core/skill"
	"deputy/core/tool"
	"deputy/policy"
	"deputy/storage"
)

// wiring is one workspace's config with the adapters that it asks for.
type wiring struct {
	config    *config.Config
	platforms map[chat.Connection]config.Platform
	setup     *host.Setup
	// store is nil until the wiring is attached.
	store *storage.Store
	// web is nil until the wiring is served, and outlasts reloads.
	web *webchat.Adapter
	// broken holds the platforms that have no adapter, and why.
	broken map[chat.Connection]error
	// held holds the resources that must be closed.
	held map[string]*tool.Held
}

// outline is the part of a setup that needs no secret. Its connections have no adapters.
func outline(c *config.Config) *host.Setup {
	setup := &host.Setup{
		Workspace:    c.Workspace,
		Connections:  map[chat.Connection]host.Connection{},
		ReadDocument: documents.Text,
		Tools:        c.Catalog,
		Resources:    map[string]host.Resource{},
		Timezone:     c.Timezone,
		Prices:       map[string]policy.Price{},
		Retention:    c.Retention,
		Capabilities: c.Capabilities,
		Attention:    c.Attention,
		Relevance:    c.Relevance,
		Secrets:      c.Secrets(),
		Skills:       map[string][]skill.Skill{},
	}
	setup.Subscriptions = c.Subscriptions
	setup.Sources = c.Sources
	for name, b := range c.Bots {
		setup.Skills[name] = b.Skills
	}
	for name, m := range c.Models {
		if m.Price != nil {
			setup.Prices[name] = *m.Price
		}
	}
	for name, p := range c.Platforms {
		setup.Connections[name] = host.Connection{Pacing: p.Pacing, Bot: p.Bot}
	}
	for name, r := range c.Resources {
		setup.Resources[name] = host.Resource{Timeout: r.Timeout, LocalOnly: r.LocalOnly, Trusted: r.Trusted, Digest: c.Digests[name], Credential: credentialOf(r), Fallbacks: r.Fallbacks, Granted: r.Granted}
	}
	return setup
}

// wire builds the adapters and does no I/O. What is set as in previous, which may be nil, is kept.
// A platform that cannot be built is left out, so that it does not stop the others.
func wire(c *config.Config, platforms map[chat.Connection]config.Platform, previous *wiring) (w *wiring, err error) {
	if previous == nil {
		previous = &wiring{config: &config.Config{}, setup: &host.Setup{}}
	}
	w = &wiring{config: c, platforms: platforms, store: previous.store, web: previous.web, broken: map[chat.Connection]error{}, setup: outline(c)}
	for name, p := range w.platforms {
		connection := w.setup.Connections[name]
		if connection.Adapter, err = previous.adapter(name, p); err != nil {
			w.broken[name] = err
			delete(w.setup.Connections, name)
		} else {
			w.setup.Connections[name] = connection
		}
	}
	if err := w.hold(previous); err != nil {
		return nil, err
	}
	if t := c.Transcription; t != nil {
		transcriber, err := t.Open()
		if err != nil {
			return nil, fmt.Errorf("transcription: %w", err)
		}
		w.setup.Transcriber = &host.Transcriber{Transcriber: transcriber, Local: t.Local}
	}
	if w.setup.Embedder, err = c.Embedding.Open(); err != nil {
		return nil, err
	}
	w.setup.Models, err = previous.router(c)
	return w, err
}

// adapter returns the one in use if p is the same account reached the same way, and otherwise a new one.
func (w *wiring) adapter(name chat.Connection, p config.Platform) (chat.Adapter, error) {
	before := w.platforms[name]
	before.Bot, before.Pacing = p.Bot, p.Pacing
	if connection, ok := w.setup.Connections[name]; ok && before == p {
		return connection.Adapter, nil
	}
	return p.Open(name)
}

// router keeps the models in use that are unchanged, with their queues and what they have learned.
func (w *wiring) router(c *config.Config) (*route.Router, error) {
	var models []*route.Model
	for name, m := range c.Models {
		if w.config.SharesModels == c.SharesModels && reflect.DeepEqual(w.config.Models[name], m) {
			models = append(models, w.setup.Models.Get(name))
			continue
		}
		adapter, err := m.Open()
		if err != nil {
			return nil, fmt.Errorf("model %s: %w", name, err)
		}
		// The same on every node and after a restart, so that placeholders and the cached prefix hold.
		maskKey := sha256.Sum256([]byte("mask\x00" + m.APIKey + "\x00" + m.BaseURL))
		models = append(models, &route.Model{
			Model: adapter, Name: name, ID: m.Model, Local: m.Local, Vision: m.Vision, Mask: m.Mask, MaskKey: maskKey[:],
			Window: m.ContextWindow, MaxOutput: m.MaxTokens, Fallback: m.Fallback, Concurrency: m.Concurrency, RequestsPerMinute: m.RequestsPerMinute,
		})
	}
	return route.New(models), nil
}

// declare stores the part of a config that lives in the database.
func declare(ctx context.Context, store *storage.Store, c *config.Config, saved time.Time) error {
	d := declaration(c)
	return store.Do(ctx, func(tx *storage.Tx) error { return tx.Declare(d, saved) })
}

func declaration(c *config.Config) storage.Declaration {
	d := storage.Declaration{
		People:     map[string]storage.DeclaredPerson{},
		Bots:       map[string]storage.DeclaredBot{},
		Channels:   map[chat.Address]storage.DeclaredChannel{},
		DefaultBot: c.DefaultBot,
		Timers:     c.Schedules,
	}
	for name, p := range c.People {
		d.People[name] = storage.DeclaredPerson{Accounts: p.Accounts, Admin: p.Admin, Timezone: p.Timezone, Language: p.Language, Grants: p.Grants, Budget: p.Budget}
	}
	for name, b := range c.Bots {
		// A model that is set later, as "default", then serves without a change to the bot.
		d.Bots[name] = storage.DeclaredBot{
			Holder: b.Holder, Model: cmp.Or(b.Model, "default"), Housekeeping: b.Housekeeping, EscalateTo: b.EscalateTo,
			Persona: b.Persona, MaxSteps: b.MaxSteps, LearnAfter: b.LearnAfter, Grants: b.Grants, Parent: b.Parent, Budget: b.Budget,
		}
	}
	for address, ch := range c.Channels {
		d.Channels[address] = storage.DeclaredChannel{
			Bot: ch.Bot, Members: ch.Members, Approvers: ch.Approvers,
			AnswerAll: ch.AnswerAll, LocalOnly: ch.LocalOnly, Language: ch.Language, Grants: ch.Grants, Budget: ch.Budget, Borrows: ch.Borrows,
		}
	}
	return d
}

// unusable says what is wrong with the platforms that have no adapter.
func (w *wiring) unusable() (err error) {
	for _, name := range slices.Sorted(maps.Keys(w.broken)) {
		err = errors.Join(err, fmt.Errorf("platform %s: %w", name, w.broken[name]))
	}
	return err
}
