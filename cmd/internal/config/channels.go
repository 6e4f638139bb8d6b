package config

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"deputy/core/chat"
	"deputy/policy"
)

func (l *loader) channels(section *node) {
	idle := map[chat.Connection]bool{}
	audience := map[string]bool{Everyone: true}
	for name := range l.config.People {
		audience[name] = true
	}
	member := func(text string) (string, error) {
		if strings.Contains(text, ":") {
			return "", errors.New("is an id; list it under a person's accounts and write that person's name here")
		}
		return nameIn(l, "people", audience)(text)
	}
	for _, n := range l.named(section) {
		address := chat.Address(n.key)
		connection, _ := address.Split()
		platform, connected := l.config.Platforms[connection]
		switch err := l.checkAddress(n.key); {
		case !connected && l.held.connections[connection] != "":
			l.fault(n.line, "the channel %s is on a platform of the workspace %s; move it there, since nothing crosses workspaces", quote(n.key), l.held.connections[connection])
		case address == chat.WebConnection.Address("*") || sharedRoom.MatchString(n.key):
		case connection == chat.WebConnection:
			l.fault(n.line, "the channel %s cannot be declared; write \"web:*\" for the private chats in the console, or a name such as \"web:#team\", of up to 40 small letters, digits and dashes, for a shared room", quote(n.key))
		case err != nil:
			l.fault(n.line, "the channel %s %v", quote(n.key), err)
		case connected || connection == chat.Connection(chat.Terminal):
		case l.root.get("platforms") != nil:
			l.fault(n.line, "the channel %s is on a platform that is not set up; add %s under platforms", quote(n.key), connection)
		default:
			idle[connection] = true
		}
		l.config.Channels[address] = l.channel(n, cmp.Or(platform.Bot, l.config.DefaultBot), member)
	}
	l.checkLocalOnly(section)
	for _, connection := range slices.Sorted(maps.Keys(idle)) {
		l.note("The channels on %s are idle: the environment does not set that platform up.", connection)
	}
}

// checkLocalOnly refuses a chat that is local-only to one bot account and not to another, which hears the same words.
func (l *loader) checkLocalOnly(section *node) {
	for _, n := range section.children {
		if !l.config.Channels[chat.Address(n.key)].LocalOnly {
			continue
		}
		connection, id := chat.Address(n.key).Split()
		for name, platform := range l.config.Platforms {
			if name == connection || platform.Type != l.config.Platforms[connection].Type {
				continue
			}
			for _, chatID := range l.chatsUnder(connection, id, name) {
				if other := l.declaring(name, chatID); other != "" && !l.config.Channels[other].LocalOnly {
					l.fault(n.line, "%s is local_only, but %s can be the same chat and is not; make both local_only", quote(n.key), quote(string(other)))
				}
			}
		}
	}
}

// chatsUnder returns id, and for a wildcard also the chats that other declares and connection leaves to that wildcard.
func (l *loader) chatsUnder(connection chat.Connection, id string, other chat.Connection) []string {
	ids := []string{id}
	if id != "*" {
		return ids
	}
	for _, address := range slices.Sorted(maps.Keys(l.config.Channels)) {
		if name, id := address.Split(); name == other && l.declaring(connection, id) == connection.Address("*") {
			ids = append(ids, id)
		}
	}
	return ids
}

// declaring returns the entry under channels that applies to a chat, or "".
func (l *loader) declaring(connection chat.Connection, id string) chat.Address {
	for _, address := range []chat.Address{connection.Address(id), connection.Address("*")} {
		if _, ok := l.config.Channels[address]; ok {
			return address
		}
	}
	return ""
}

// lender is the address of one channel of this workspace.
func (l *loader) lender(text string) (chat.Address, error) {
	connection, id := chat.Address(text).Split()
	if _, ours := l.config.Platforms[connection]; id == "*" || !ours && l.held.connections[connection] != "" {
		return "", errors.New("must be one channel of this workspace")
	}
	return chat.Address(text), l.checkAddress(text)
}

var sharedRoom = regexp.MustCompile(`^web:#[a-z0-9-]{1,40}$`)

var slackUserGroup = regexp.MustCompile(`^slack:S[A-Z0-9]+$`)

func (l *loader) channel(n *node, usualBot string, member format[string]) Channel {
	approver := func(text string) (string, error) {
		if slackUserGroup.MatchString(text) {
			return text, nil
		}
		return member(text)
	}
	var channel Channel
	l.fields(n, keys{
		"bot":        value(l, &channel.Bot, nameIn(l, "bots", l.config.Bots)),
		"members":    l.names(&channel.Members, member),
		"approvers":  l.names(&channel.Approvers, approver),
		"answer_all": value(l, &channel.AnswerAll, boolean),
		"local_only": value(l, &channel.LocalOnly, l.localOnly),
		"language":   value(l, &channel.Language, l.language),
		"budget":     l.budget(&channel.Budget),
		"borrows": func(n *node) {
			values(l, n, l.lender, func(_ *node, from chat.Address) { channel.Borrows = append(channel.Borrows, from) })
		},
		"grants": func(*node) {}, // Read below, once the bot is known.
	})
	if n.get("bot") == nil {
		channel.Bot = usualBot
	}
	if grants := n.get("grants"); grants != nil {
		channel.Grants, _ = l.grants(grants, policy.ChannelLayer, l.layers[channel.Bot])
	}
	return channel
}

// names reads a list of people. An empty one could mean nobody or the default, so it is refused.
func (l *loader) names(target *[]string, parse format[string]) func(*node) {
	return func(n *node) {
		if len(n.items()) == 0 {
			l.fault(n.line, "%s is empty; name people, write everyone, or remove the key for the default", n.key)
		}
		values(l, n, parse, func(_ *node, name string) { *target = append(*target, name) })
	}
}
