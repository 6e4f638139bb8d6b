package discord

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/bwmarrin/discordgo"
)

// directory remembers what events refer to by id alone. The zero value is ready, and safe for concurrent use.
type directory struct {
	self            atomic.Pointer[user]
	channels, roles sync.Map
	// locales holds each user's, which Discord tells only with a command or a click.
	locales sync.Map
}

// bot returns the bot's own account, which is known from the first READY on.
func (d *directory) bot() user {
	if self := d.self.Load(); self != nil {
		return *self
	}
	return user{}
}

func (d *directory) addChannels(channels ...channel) {
	for _, c := range channels {
		d.channels.Store(c.ID, c)
	}
}

func (d *directory) addRoles(roles ...role) {
	for _, r := range roles {
		d.roles.Store(r.ID, r)
	}
}

func (d *directory) channel(id string) (channel, bool) {
	value, _ := d.channels.Load(id)
	c, ok := value.(channel)
	return c, ok
}

func (d *directory) role(id string) (role, bool) {
	value, _ := d.roles.Load(id)
	r, ok := value.(role)
	return r, ok
}

func (d *directory) locale(user string) string {
	value, _ := d.locales.Load(user)
	locale, _ := value.(string)
	return locale
}

// isOwnRole reports whether this is the role that Discord made for the bot, under the bot's name.
func (d *directory) isOwnRole(id string) bool {
	r, ok := d.role(id)
	return ok && r.Tags.BotID == d.bot().ID
}

// identity has the directory know the bot, even if it has never listened.
func (a *Adapter) identity(ctx context.Context) error {
	if a.directory.self.Load() != nil {
		return nil
	}
	var self user
	if err := a.rest.get(ctx, "/users/@me", &self); err != nil {
		return err
	}
	a.directory.self.Store(&self)
	return nil
}

// channel asks Discord about a channel, unless the directory knows it.
func (a *Adapter) channel(ctx context.Context, id string) (channel, error) {
	c, known := a.directory.channel(id)
	if known {
		return c, nil
	}
	if err := a.rest.get(ctx, path("channels", id), &c); err != nil {
		return c, err
	}
	a.directory.addChannels(c)
	return c, nil
}

// directChannels returns the DMs seen so far. Discord does not list a bot's DMs.
func (d *directory) directChannels() (ids []string) {
	for _, value := range d.channels.Range {
		if c := value.(channel); c.Type == discordgo.ChannelTypeDM {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
