package config

import (
	"fmt"
	"maps"
	"slices"

	"deputy/core/chat"
	"deputy/policy"
)

// Chains gives the layers that a config alone would put in force.
type Chains struct {
	config *Config
	// layers keeps each compiled, by its name and its owner's.
	layers map[[2]string]*policy.Layer
}

// Chains needs no database, and so knows nothing of what commands have done.
func (c *Config) Chains() *Chains { return &Chains{c, map[[2]string]*policy.Layer{}} }

// For returns the chain of a person in a channel, or nil if they are not a member of it.
// The bot and the person may be empty. A name that the config lacks is an error.
func (cs *Chains) For(bot, address, person string) (policy.Chain, error) {
	c, l := cs.config, &loader{config: cs.config, report: &report{}}
	entry := chat.Address(address)
	if _, own := c.Channels[entry]; !own && l.checkAddress(address) == nil {
		connection, _ := entry.Split()
		entry = connection.Address("*")
	}
	channel, found := c.Channels[entry]
	if !found {
		var known []string
		for address := range c.Channels {
			known = append(known, string(address))
		}
		return nil, fmt.Errorf("the config has no channel %s; %s (one that a command enabled needs --live)", quote(address), l.suggest(address, slices.Values(known)))
	}
	if bot != "" && bot != channel.Bot {
		return nil, fmt.Errorf("%s is served by %s, not by %s", address, channel.Bot, quote(bot))
	}
	chain := policy.Chain{cs.layer(policy.BotLayer, channel.Bot, c.Bots[channel.Bot].Grants), cs.layer(policy.ChannelLayer, string(entry), channel.Grants)}
	for name := c.Bots[channel.Bot].Parent; name != ""; name = c.Bots[name].Parent {
		chain = slices.Insert(chain, 2, cs.layer(policy.BotLayer, name, c.Bots[name].Grants))
	}
	if person == "" {
		return chain, nil
	}
	for name, p := range c.People {
		switch {
		case name != person && !slices.Contains(p.Accounts, chat.Account(person)):
		case channel.Members != nil && !slices.Contains(channel.Members, name) && !slices.Contains(channel.Members, Everyone):
			return nil, nil
		case p.Grants == nil:
			return chain, nil
		default:
			return append(chain, cs.layer(policy.PersonLayer, name, p.Grants)), nil
		}
	}
	return nil, fmt.Errorf("the config has no person %s; %s", quote(person), l.suggest(person, maps.Keys(c.People)))
}

func (cs *Chains) layer(name, owner string, grants []policy.Grant) *policy.Layer {
	key := [2]string{name, owner}
	if cs.layers[key] == nil {
		cs.layers[key] = layerOf(name, grants)
	}
	return cs.layers[key]
}
