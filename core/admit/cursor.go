package admit

import (
	"context"
	"time"

	"deputy/core/chat"
	"deputy/storage"
)

const (
	// clockSkew is how far the platform's clock may be from the gateway's.
	clockSkew = time.Minute
	// A platform catches up on at most maxPlaces. Discord repeats nothing by itself, and allows many more reads.
	maxPlaces, maxDiscordPlaces = 100, 2000
)

// Missed returns from when and where to read again after an outage. See [chat.Cursor].
func (in *Inbox) Missed(ctx context.Context) (since time.Time, places []chat.Place, err error) {
	err = in.host.Store.Do(ctx, func(tx *storage.Tx) error {
		heard, err := tx.Cursor(in.connection)
		if err != nil || heard.IsZero() {
			return err
		}
		since = time.Now().Add(-min(time.Since(heard)+clockSkew, storage.MaxCatchUp))
		limit := maxPlaces
		if in.platform == chat.Discord {
			limit = maxDiscordPlaces
		}
		places, err = tx.ActivePlaces(in.connection, limit)
		return err
	})
	return since, places, err
}

// Heard records that all that was said before this time is committed.
func (in *Inbox) Heard(ctx context.Context, until time.Time) error {
	return in.host.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.Heard(in.connection, until)
		return nil
	})
}
