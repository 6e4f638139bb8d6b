package discord

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"deputy/core/chat"
)

// Recent returns the last messages of a thread or a channel.
func (a *Adapter) Recent(ctx context.Context, place chat.Place, since time.Time, limit int) (said []chat.Said, err error) {
	if err := a.identity(ctx); err != nil {
		return nil, err
	}
	for before := uint64(math.MaxInt64); len(said) < limit && before > snowflakeAt(since); {
		page, err := a.page(ctx, channelID(place), "before", before)
		if err != nil {
			return nil, fmt.Errorf("read a Discord channel's history: %w", err)
		}
		for i, m := range slices.Backward(page) {
			at, _ := discordgo.SnowflakeTimestamp(m.ID) // What is not an id is too old.
			for _, quote := range a.quote(page[i : i+1]) {
				if !at.Before(since) && len(said) < limit {
					said = append(said, chat.Said{Quote: quote, At: at})
				}
			}
		}
		if len(page) < historyPage {
			break
		}
		before = snowflake(page[0].ID)
	}
	slices.Reverse(said)
	return said, nil
}
