package config

import (
	"cmp"
	"slices"

	"deputy/core/chat"
)

// botIn names the bot that serves a channel.
func (l *loader) botIn(address chat.Address) string {
	connection, id := address.Split()
	return cmp.Or(l.config.Channels[l.declaring(connection, id)].Bot, l.config.Platforms[connection].Bot, l.config.DefaultBot)
}

// accountIn returns a person's first account on a channel's platform, or else their first of all. It is empty if they have none.
func (l *loader) accountIn(address chat.Address, person Person) chat.Account {
	connection, _ := address.Split()
	for _, account := range person.Accounts {
		if on, _ := account.Split(); on == cmp.Or(l.config.Platforms[connection].Type, chat.Platform(connection)) {
			return account
		}
	}
	return cmp.Or(person.Accounts...)
}

// actingIn names the person whose authority a schedule or a source has, and sets their account on the channel's platform.
func (l *loader) actingIn(what string, n *node, address chat.Address, name string, account *chat.Account) string {
	connection, id := address.Split()
	_, connected := l.config.Platforms[connection]
	if address.SharedRoom() {
		if _, declared := l.config.Channels[address]; !declared {
			l.fault(n.get("channel").line, "the room %s is not declared; add it under channels", quote(string(address)))
		}
	} else if !connected && l.root.get("platforms") != nil && connection != chat.Connection(chat.Terminal) {
		l.fault(n.get("channel").line, "the channel %s is on a platform that is not set up; add %s under platforms", quote(string(address)), connection)
	}
	channel := l.config.Channels[l.declaring(connection, id)]
	name = cmp.Or(name, l.config.Bots[l.botIn(address)].Holder)
	person := l.config.People[name]
	switch {
	case name == "":
		l.fault(n.line, "the %s %s needs someone's authority; name a person with as, or give the channel's bot a holder", what, quote(n.key))
	case len(person.Accounts) == 0:
		l.fault(n.line, "the %s %s would run as %s, who has no account; list one under people", what, quote(n.key), quote(name))
	case channel.Members != nil && !slices.Contains(channel.Members, name) && !slices.Contains(channel.Members, Everyone):
		l.fault(n.line, "the %s %s would run as %s, who is not a member of its channel; name a member with as", what, quote(n.key), quote(name))
	default:
		*account = l.accountIn(address, person)
	}
	return name
}
