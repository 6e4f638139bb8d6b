package storage

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5"
)

// SeatFilter picks served channels. A zero field matches all.
type SeatFilter struct {
	// Among, unless it is nil, holds the only channels to look at.
	Among []ChannelID
	Bot   BotID
	// Text is part of a channel's name or address, or of the name of a DM's person. A search may read every channel.
	Text string
	// After is the last channel of the page before.
	After ChannelID
}

const (
	channelColumns = `id, address, name, model, declared, enabled, disabled`
	// servedBy is the key of the index channels_served: the id of the bot that a channel's own settings name, or else its "connection:*".
	servedBy = `coalesce(coalesce(declared, enabled)->>'bot', split_part(address, ':', 1) || ':*')`
	// hasText is the condition that SeatFilter.Text, which is $2, puts on a channel of workspace $1.
	hasText = `($2 = '' OR strpos(lower(name || ' ' || address), lower($2)) > 0 OR direct AND channels.id IN
		(SELECT channel_id FROM speakers JOIN account_holders h USING (workspace_id, account) WHERE workspace_id = $1 AND speakers.direct AND strpos(lower(h.name), lower($2)) > 0))`
)

// Seats returns the first that match: groups and then DMs, each by address.
func (tx *Tx) Seats(f SeatFilter, limit int) ([]*Seat, error) {
	const wanted = `SELECT ` + channelColumns + `, direct FROM channels WHERE workspace_id = $1 AND NOT disabled AND ` + hasText + `
		AND (direct, address) > (coalesce((SELECT direct FROM channels WHERE id = $3), false), coalesce((SELECT address FROM channels WHERE id = $3), ''))`
	return tx.seats(f, limit, func(after ChannelID) *pgx.QueuedQuery {
		if f.Among != nil {
			return tx.query(`SELECT `+channelColumns+` FROM unnest($5::bigint[]) among, LATERAL (`+wanted+` AND id = among LIMIT 1) c ORDER BY direct, address LIMIT $4`,
				tx.store.workspace, f.Text, after, limit, f.Among)
		}
		// A channel is served by its own settings, by a "connection:*" entry, or as a room.
		return tx.query(`SELECT `+channelColumns+` FROM (SELECT c.* FROM (
					SELECT id::text FROM bots WHERE workspace_id = $1 AND active AND $5::bigint IN (0, id)
					UNION ALL SELECT address FROM channels WHERE workspace_id = $1 AND address LIKE '%:*' AND NOT disabled
						AND declared IS NOT NULL AND $5 IN (0, (declared->>'bot')::bigint)) entries (entry),
				LATERAL (`+wanted+` AND `+servedBy+` = entry ORDER BY direct, address LIMIT $4) c
			UNION SELECT c.* FROM rooms, LATERAL (`+wanted+` AND id = rooms.channel_id LIMIT 1) c WHERE rooms.workspace_id = $1 AND $5 IN (0, bot_id)) c
			ORDER BY direct, address LIMIT $4`, tx.store.workspace, f.Text, after, limit, f.Bot)
	})
}

// RememberingGroups is Seats for the groups that have memory, in an order of its own. Of the filter it takes Text and After.
func (tx *Tx) RememberingGroups(f SeatFilter, limit int) ([]*Seat, error) {
	return tx.seats(f, limit, func(after ChannelID) *pgx.QueuedQuery {
		// Either the groups or the partitions may be the few, and only a fresh plan knows which to start from.
		tx.query(`SELECT set_config('plan_cache_mode', 'force_custom_plan', true)`)
		defer tx.query(`SELECT set_config('plan_cache_mode', 'force_generic_plan', true)`)
		return tx.query(`SELECT `+channelColumns+` FROM channels WHERE workspace_id = $1 AND NOT direct AND NOT disabled AND `+hasText+` AND id::text COLLATE "C" > $3
			AND id::text COLLATE "C" IN (SELECT key FROM memory_partitions WHERE workspace_id = $1 AND kind = 'channel' AND key > $3 AND entries > 0)
			ORDER BY id::text COLLATE "C" LIMIT $4`, tx.store.workspace, f.Text, decimalKey(after), limit)
	})
}

// seats reads candidates, limit at a time, until it has that many seats. Seat alone says which of them are served.
func (tx *Tx) seats(f SeatFilter, limit int, candidates func(after ChannelID) *pgx.QueuedQuery) (seats []*Seat, err error) {
	for after := f.After; ; {
		var channels []Channel
		candidates(after).Query(appendRows(&channels))
		if err := tx.Flush(); err != nil {
			return nil, err
		}
		for _, c := range channels {
			seat, err := tx.Seat(&c)
			if err != nil {
				return nil, err
			}
			if after = c.ID; seat != nil && seat.Bot.ID == cmp.Or(f.Bot, seat.Bot.ID) {
				seats = append(seats, seat)
			}
		}
		if len(seats) >= limit || len(channels) < limit {
			return seats[:min(len(seats), limit)], nil
		}
	}
}

// ChannelsAmong returns those of some channels that the workspace has, in one round trip.
func (tx *Tx) ChannelsAmong(ids []ChannelID) (map[ChannelID]*Channel, error) {
	var channels []Channel
	if len(ids) > 0 {
		tx.query(`SELECT c.* FROM unnest($2::bigint[]) among, LATERAL (SELECT `+channelColumns+` FROM channels WHERE id = among AND workspace_id = $1 LIMIT 1) c`,
			tx.store.workspace, slices.Compact(slices.Sorted(slices.Values(ids)))).Query(appendRows(&channels))
	}
	err, found := tx.Flush(), map[ChannelID]*Channel{}
	for _, c := range channels {
		found[c.ID] = &c
	}
	return found, err
}
