package upkeep

import (
	"context"
	"errors"
	"maps"
	"time"

	"deputy/core/budget"
	"deputy/core/host"
	"deputy/core/identity"
	"deputy/core/route"
	"deputy/memory"
	"deputy/storage"
)

// askAgain is how long entries wait after a budget has refused them. Each refusal is a row of the audit trail.
const askAgain = 10 * time.Minute

// backlog embeds entries at the expense of their bot and channel. Those of a bot that is not active wait.
type backlog struct {
	host *host.Host
	// unpaid says until when a spent budget is left alone.
	unpaid map[storage.Scope]time.Time
}

// batch is entries that have one payer.
type batch struct {
	payer   budget.Payer
	entries []storage.Unembedded
}

// embed takes a few entries of each bot, and reports whether there may be more.
func (b backlog) embed(ctx context.Context, e *memory.Embedder) (more bool, err error) {
	maps.DeleteFunc(b.unpaid, func(_ storage.Scope, until time.Time) bool { return time.Now().After(until) })
	var batches map[storage.Scope]batch
	err = b.host.Store.Do(ctx, func(tx *storage.Tx) error {
		batches = map[storage.Scope]batch{}
		bots, err := tx.BotsToEmbed(e.Name)
		for i := 0; i < len(bots) && err == nil; i++ {
			err = b.gather(tx, e, bots[i], batches)
		}
		return err
	})
	if err != nil {
		return false, err
	}
	meter := budget.NewMeter(b.host)
	defer meter.Close(ctx)
	embedded := 0
	for scope, next := range batches {
		meter.Payer = next.payer
		err := e.CatchUp(ctx, b.host.Store, meter, next.entries)
		switch _, spent := errors.AsType[*budget.Exhausted](err); {
		case err == nil:
			embedded += len(next.entries)
		case spent:
			b.unpaid[scope] = time.Now().Add(askAgain)
		case !errors.Is(err, route.ErrCrowded):
			return false, err
		}
	}
	return embedded >= memory.EmbedBatch, nil
}

// gather adds a bot's next entries to batches.
func (b backlog) gather(tx *storage.Tx, e *memory.Embedder, id storage.BotID, batches map[storage.Scope]batch) error {
	bot, err := tx.Bot(id)
	if err != nil {
		return err
	}
	if standing, err := identity.Of(tx, bot); err != nil || standing.State != identity.Active {
		return err
	}
	var unpaid []storage.ChannelID
	for scope := range b.unpaid {
		if scope.Bot == id {
			unpaid = append(unpaid, scope.Channel)
		}
	}
	entries, err := tx.Unembedded(e.Name, id, unpaid, memory.EmbedBatch)
	for _, entry := range entries {
		seat, err := tx.SeatIn(entry.ChannelID)
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return err
		}
		payer, scope := budget.BotAlone(bot), storage.Scope{Bot: id, Channel: entry.ChannelID}
		if err == nil && seat != nil && seat.Bot.ID == id {
			payer.Seat = seat
		}
		batches[scope] = batch{payer, append(batches[scope].entries, entry)}
	}
	return err
}
