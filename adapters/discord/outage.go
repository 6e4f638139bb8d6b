package discord

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"deputy/core/chat"
)

// outage works out what a new session has missed, since it replays nothing. Only the socket's reader touches it.
type outage struct {
	// newest is the latest message known, and heard the time of the latest mark.
	newest uint64
	heard  time.Time
	// since and places are the cursor's word, which reaches back past the start of this process. The most recently active place has the number 1.
	since  uint64
	places map[string]uint64

	// guilds holds where the gap begins in each guild that is not back yet. A guild then says which of its
	// channels have been written in. Nothing says so of DMs and archived threads, so those are all owed.
	guilds map[string]uint64
	owed   map[string]uint64
}

// recall reads the cursor, ahead of a new session.
func (o *outage) recall(ctx context.Context, cursor chat.Cursor) error {
	since, places, err := cursor.Missed(ctx, maxPlaces)
	if err != nil {
		return fmt.Errorf("find where to catch up from: %w", err)
	}
	o.since, o.places = snowflakeAt(since), map[string]uint64{}
	for i, place := range places {
		o.places[channelID(place)] = uint64(i + 1)
	}
	return nil
}

// restart notes a new session. Gaps that the last one left open keep their beginnings.
func (o *outage) restart(guilds []guild, dms []string) {
	after := cmp.Or(o.since, o.newest)
	if after == 0 {
		return
	}
	away := map[string]uint64{}
	for _, g := range guilds {
		away[g.ID] = cmp.Or(o.guilds[g.ID], after)
	}
	o.guilds = away
	for _, id := range slices.AppendSeq(dms, maps.Keys(o.places)) {
		o.owed[id] = cmp.Or(o.owed[id], after)
	}
}

// guildBack returns the gaps in a guild's channels.
func (o *outage) guildBack(guild string, channels []channel) (gaps []arrival) {
	after, missed := o.guilds[guild]
	delete(o.guilds, guild)
	for _, c := range channels {
		last := snowflake(c.LastMessageID)
		o.newest = max(o.newest, last)
		if missed {
			delete(o.owed, c.ID)
			if last > after {
				kind := unfamiliar
				if o.places[c.ID] > 0 || o.places[c.place().Channel] > 0 {
					kind = written
				}
				gaps = append(gaps, arrival{gap: &gap{c.ID, after, turn{kind, math.MaxUint64 - last}}})
			}
		}
	}
	return gaps
}

// take returns a channel's gap, if it is still owed.
func (o *outage) take(channel string) []arrival {
	after, owed := o.owed[channel]
	if !owed {
		return nil
	}
	delete(o.owed, channel)
	return []arrival{{gap: &gap{channel, after, turn{possible, cmp.Or(o.places[channel], math.MaxUint64)}}}}
}

// settle returns all the gaps that are owed, the most recently active first. A mark follows, unless a guild is still away.
func (o *outage) settle(mark time.Time) (arrivals []arrival) {
	for id := range o.owed {
		arrivals = append(arrivals, o.take(id)...)
	}
	slices.SortFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.gap.turn.order, b.gap.turn.order) })
	if len(o.guilds) == 0 && mark.After(o.heard) {
		o.heard, arrivals = mark, append(arrivals, arrival{mark: mark})
	}
	return arrivals
}
