package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"deputy/cmd/internal/config"
	"deputy/core/budget"
	"deputy/core/chat"
	"deputy/core/host"
	"deputy/core/ops"
	"deputy/memory"
	"deputy/storage"
)

// memoryApp holds the flags that every memory command takes.
type memoryApp struct {
	*app
	channel string
	person  string
	global  bool
}

// memoryPlace is the partition that a memory command works in, with the labels of what is written there.
type memoryPlace struct {
	config    *config.Config
	store     *storage.Store
	partition storage.Partition
	labels    storage.Labels
	meter     *budget.Meter
}

func (m *memoryApp) open(ctx context.Context, work func(*memoryPlace) error) (err error) {
	if m.channel == "" && m.person == "" {
		return errors.New("say whose memory with --channel NAME or --person NAME")
	}
	c, err := m.load(true)
	if err != nil {
		return err
	}
	db, err := m.openDatabase(ctx, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	h := host.New(db.Store, outline(c))
	seat, err := m.seat(ctx, c, h)
	if err != nil {
		return err
	}
	at := &memoryPlace{c, db.Store, seat.Scope().Partition(), storage.Labels{ChannelID: seat.Channel.ID, LocalOnly: seat.LocalOnly}, budget.NewMeter(h)}
	at.meter.Seat = seat
	if m.global {
		at.partition = storage.GlobalPartition(seat.Bot.ID)
	}
	if m.person != "" {
		id, err := storage.Get(ctx, db.Store, func(tx *storage.Tx) (storage.PersonID, error) {
			return personNamed(ops.Ops{Tx: tx, Host: h, Actor: ops.Operator}, m.person)
		})
		if err != nil {
			return err
		}
		at.partition = storage.PersonPartition(seat.Bot.ID, id)
	}
	return work(at)
}

func personNamed(o ops.Ops, typed string) (storage.PersonID, error) {
	found, err := o.FindKnown(typed)
	if err != nil {
		return 0, err
	}
	person, err := o.Tx.Person(found[0].Account)
	if person == nil {
		return 0, cmp.Or(err, fmt.Errorf("nobody is known as %q", typed))
	}
	return person.ID, err
}

// seat finds the channel, or without one seats the default bot in none.
// If only the config knows the channel, and no gateway is running that could reload, the config is applied.
func (m *memoryApp) seat(ctx context.Context, c *config.Config, h *host.Host) (*storage.Seat, error) {
	store := h.Store
	find := func(tx *storage.Tx) (*storage.Seat, error) {
		if m.channel == "" {
			bot, err := tx.BotNamed("")
			if bot == nil {
				return nil, cmp.Or(err, errors.New("there is no default bot yet; say which bot's profile with --channel NAME"))
			}
			return budget.BotAlone(bot).Seat, err
		}
		o := ops.Ops{Tx: tx, Host: h, Actor: ops.Operator}
		channel, err := o.FindChannel(m.channel)
		if err != nil {
			return nil, err
		}
		return o.SeatIn(channel)
	}
	seat, err := storage.Get(ctx, store, find)
	connection, _ := chat.Address(m.channel).Split()
	_, named := c.Channels[chat.Address(m.channel)]
	if _, covered := c.Channels[connection.Address("*")]; err == nil || m.channel == "" || !named && !covered {
		return seat, err
	}
	if running, failed := storage.Get(ctx, store, (*storage.Tx).AnyNodeAlive); failed != nil || running {
		return nil, errors.Join(fmt.Errorf("%w If it is new in the config, reload the gateway", err), failed)
	}
	if err := declare(ctx, store, c, c.Modified); err != nil {
		return nil, err
	}
	return storage.Get(ctx, store, find)
}

// embedder returns the configured one, or nil if there is none or the config's variables are not all set.
func (m *memoryApp) embedder(offline *config.Config) (embedder *memory.Embedder) {
	if offline.Embedding == nil {
		return nil
	}
	c, err := m.load(false)
	if err == nil {
		embedder, err = c.Embedding.Open()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Searching by words alone:", err)
	}
	return embedder
}

// entryNamed finds the one entry that has this id from an import, or else this number.
func (at *memoryPlace) entryNamed(tx *storage.Tx, id string) (*storage.Memory, error) {
	digits, marked := strings.CutPrefix(id, "#")
	var found []storage.Memory
	number, err := strconv.ParseInt(digits, 10, 64)
	if err == nil {
		tx.QueueMemories(at.partition, storage.MemoryFilter{Episodes: true, Outside: true, IDs: []int64{number}}, &found)
	}
	if marked = marked && err == nil; !marked && id != "" {
		tx.QueueMemories(at.partition, storage.MemoryFilter{Episodes: true, Outside: true, ExternalID: id}, &found)
	}
	if err := tx.Flush(); err != nil {
		return nil, err
	}
	if !marked {
		found = slices.DeleteFunc(found, func(m storage.Memory) bool { return m.ExternalID != "" && m.ExternalID != id })
		found = slices.CompactFunc(found, func(a, b storage.Memory) bool { return a.ID == b.ID })
	}
	switch len(found) {
	case 0:
		return nil, memory.ErrNotFound
	case 1:
		return &found[0], nil
	}
	return nil, fmt.Errorf("several entries have that id; give a number, as in '#%d' or '#%d'", found[0].ID, found[1].ID)
}
