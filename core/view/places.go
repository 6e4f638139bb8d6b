package view

import (
	"deputy/core/chat"
	"deputy/storage"
)

// placesShown is the most channels that a list or a choice holds.
const placesShown = 20

// Place is a channel as it is listed.
type Place struct {
	ID storage.ChannelID
	// Title is its name, or whose DM it is, or else its address.
	Title, Address, Platform string
}

func (v View) placeOf(c *storage.Channel) Place {
	connection, _ := c.Address.Split()
	p := Place{c.ID, c.Title(), string(c.Address), string(connection)}
	if name := v.DMOf(c.ID); name != "" {
		p.Title = "DM with " + name
	}
	return p
}

func (v View) place(id storage.ChannelID) (Place, error) {
	channel, err := v.Tx.Channel(id)
	if err != nil {
		return Place{}, err
	}
	return v.placeOf(channel), nil
}

// placeAt returns the channel whose current address this is, served or not, if the actor knows it.
func (v View) placeAt(address chat.Address) (_ Place, known bool, err error) {
	channel, err := v.Tx.ChannelAt(address)
	if channel == nil || channel.Address != address || !v.Knows(channel.ID) {
		return Place{}, false, err
	}
	return v.placeOf(channel), true, nil
}

// Places is the first of some served channels.
type Places struct {
	Some []Place
	More bool
}

func (v View) served(f storage.SeatFilter, limit int) (p Places, err error) {
	seats, next, err := v.Seats(f, limit)
	for _, seat := range seats {
		p.Some = append(p.Some, v.placeOf(seat.Channel))
	}
	p.More = next != 0
	return p, err
}

// Picker offers channels to choose among. Where they are too many, it holds those that were searched for.
type Picker struct {
	Places
	Searches bool
	Chosen   Place
}

// Picker takes the text that was searched for and the channel that was chosen. Either may be zero.
func (v View) Picker(text string, chosen storage.ChannelID) (p Picker, err error) {
	if p.Places, err = v.served(storage.SeatFilter{Text: text}, placesShown); err != nil {
		return p, err
	}
	if p.Searches = p.More || text != ""; text == "" && p.More {
		p.Places = Places{}
	}
	if chosen == 0 || !v.Knows(chosen) {
		return p, nil
	}
	found, err := v.Tx.ChannelsAmong([]storage.ChannelID{chosen})
	if found[chosen] != nil {
		p.Chosen = v.placeOf(found[chosen])
	}
	return p, err
}
