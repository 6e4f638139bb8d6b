package discord

import (
	"sync"
	"sync/atomic"

	"github.com/bwmarrin/discordgo"
)

// directory remembers what events refer to by id alone. The zero value is ready, and safe for concurrent use.
type directory struct {
	self            atomic.Pointer[user]
	channels, roles sync.Map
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

// isOwnRole reports whether this is the role that Discord made for the bot, under the bot's name.
func (d *directory) isOwnRole(id string) bool {
	r, ok := d.role(id)
	return ok && r.Tags.BotID == d.bot().ID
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
