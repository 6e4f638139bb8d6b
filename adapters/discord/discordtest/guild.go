package discordtest

import (
	"cmp"
	"slices"
	"strings"

	"deputy/adapters/chattest"
	"deputy/core/chat"
)

// User creates an account, which is a member of the guild.
func (s *Server) User(name string) chat.User {
	defer s.lock()()
	u := &user{ID: s.newID(), Username: strings.ToLower(name), GlobalName: name}
	s.members[u.ID] = &member{User: u, Roles: []string{}}
	return chat.User{ID: u.ID, Name: name}
}

// Owner returns the guild's owner, who sees all of it.
func (s *Server) Owner() chat.User { return chat.User{ID: s.guild.OwnerID, Name: "owner"} }

// BotRole returns the id of the role that Discord made for the bot. "<@&id>" in a text mentions it.
func (s *Server) BotRole() string {
	defer s.lock()()
	return s.members[s.bot.ID].Roles[0]
}

// Role creates a role with these guild-wide permissions and holders, and returns its id.
func (s *Server) Role(name string, permissions int64, holders ...chat.User) string {
	defer s.lock()()
	r := role{ID: s.newID(), Name: name, Permissions: permissions}
	s.guild.Roles = append(s.guild.Roles, r)
	for _, u := range holders {
		s.members[u.ID].Roles = append(s.members[u.ID].Roles, r.ID)
	}
	s.dispatch(intentGuilds, "GUILD_ROLE_CREATE", struct {
		GuildID string `json:"guild_id"`
		Role    role   `json:"role"`
	}{s.guild.ID, r})
	return r.ID
}

// DM returns the user's direct channel with the bot.
func (s *Server) DM(user chat.User) chat.Place {
	defer s.lock()()
	return s.dm(user.ID).place()
}

func (s *Server) dm(id string) *channel {
	if s.dms[id] == nil {
		c := &channel{ID: s.newID(), Type: dmChannel, Recipients: []user{*s.members[id].User}}
		s.dms[id], s.channels[c.ID] = c, c
	}
	return s.dms[id]
}

// Group creates a channel whose overwrites hide it from all but the bot and these users.
func (s *Server) Group(name string, members ...chat.User) chat.Place {
	defer s.lock()()
	c := &channel{ID: s.newID(), Type: textChannel, GuildID: s.guild.ID, Name: name}
	s.overwrite(c, s.guild.ID, 0, ViewChannel)
	s.overwrite(c, s.bot.ID, ViewChannel, 0)
	for _, u := range members {
		s.overwrite(c, u.ID, ViewChannel, 0)
	}
	s.channels[c.ID] = c
	s.dispatch(intentGuilds, "CHANNEL_CREATE", c)
	return c.place()
}

// Overwrite sets what a role or user is allowed and denied in a group.
func (s *Server) Overwrite(group chat.Place, id string, allow, deny int64) {
	defer s.lock()()
	c := s.at(group)
	c.Overwrites = slices.DeleteFunc(c.Overwrites, func(o overwrite) bool { return o.ID == id })
	s.overwrite(c, id, allow, deny)
	s.dispatch(intentGuilds, "CHANNEL_UPDATE", c)
}

func (s *Server) overwrite(c *channel, id string, allow, deny int64) {
	o := overwrite{ID: id, Allow: allow, Deny: deny}
	if s.members[id] != nil {
		o.Type = 1
	}
	c.Overwrites = append(c.Overwrites, o)
}

// Thread has a user open a public thread.
func (s *Server) Thread(group chat.Place, by chat.User) chat.Place {
	defer s.lock()()
	return s.thread(s.newID(), publicThread, group, by).place()
}

// ThreadFrom starts a public thread from a message, whose id it shares.
func (s *Server) ThreadFrom(said chattest.Said, by chat.User) chat.Place {
	defer s.lock()()
	c := s.thread(said.ID, publicThread, said.Answer, by)
	s.post(c, &message{Type: starterMessage, Author: *s.members[by.ID].User}, s.messages[said.ID])
	return c.place()
}

// PrivateThread opens a private thread that holds the bot and these users.
func (s *Server) PrivateThread(group chat.Place, members ...chat.User) chat.Place {
	defer s.lock()()
	return s.thread(s.newID(), privateThread, group, members...).place()
}

func (s *Server) thread(id string, kind int, group chat.Place, members ...chat.User) *channel {
	c := &channel{
		ID: id, Type: kind, GuildID: s.guild.ID, ParentID: group.Channel, Name: "thread",
		parent: s.at(group), joined: map[string]bool{},
	}
	for _, u := range members {
		c.joined[u.ID] = true
	}
	s.channels[c.ID] = c
	s.dispatch(intentGuilds, "THREAD_CREATE", c)
	return c
}

// Archive archives a thread. New sessions are not told of it, and a message reopens it.
func (s *Server) Archive(thread chat.Place) {
	defer s.lock()()
	s.at(thread).archived = true
}

// Kick shuts the bot out of a channel and its threads. In a DM, the user blocks the bot.
func (s *Server) Kick(channel chat.Place) {
	defer s.lock()()
	s.channels[channel.Channel].kicked = true
}

func (s *Server) at(place chat.Place) *channel {
	c := s.channels[cmp.Or(place.Thread, place.Channel)]
	if c == nil {
		panic("discordtest: no channel " + cmp.Or(place.Thread, place.Channel))
	}
	return c
}

func (c *channel) place() chat.Place {
	if c.Type == publicThread {
		return chat.Place{Channel: c.ParentID, Thread: c.ID}
	}
	return chat.Place{Channel: c.ID}
}

// snapshot returns the guild as GUILD_CREATE shows it.
func (s *Server) snapshot() guild {
	g := s.guild
	for _, c := range s.channels {
		if c.Type == textChannel {
			g.Channels = append(g.Channels, c)
		} else if c.parent != nil && !c.archived && !c.shut() {
			g.Threads = append(g.Threads, c)
		}
	}
	return g
}
