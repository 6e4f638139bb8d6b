package admit

import (
	"context"
	"time"

	"deputy/core/chat"
	"deputy/storage"
)

// Adapters find the cursor by its methods, and would do without one in silence.
var _ chat.Cursor = (*Inbox)(nil)

// clockSkew is how far the platform's clock may be from the gateway's.
const clockSkew = time.Minute

// Missed returns from when and where to read again after an outage. See [chat.Cursor].
func (in *Inbox) Missed(ctx context.Context, limit int) (since time.Time, places []chat.Place, err error) {
	err = in.host.Store.Do(ctx, func(tx *storage.Tx) error {
		heard, err := tx.Cursor(in.connection)
		if err != nil || heard.IsZero() {
			return err
		}
		since = time.Now().Add(-min(time.Since(heard)+clockSkew, storage.MaxCatchUp))
		places, err = tx.ActivePlaces(in.connection, limit)
		return err
	})
	return since, places, err
}

// Paced reports the connection's pacing, which a reload may change.
func (in *Inbox) Paced() bool { return in.host.Setup().Connections[in.connection].Pacing }

// Heard records that all that was said before this time is committed.
func (in *Inbox) Heard(ctx context.Context, until time.Time) error {
	return in.host.Store.Do(ctx, func(tx *storage.Tx) error {
		tx.Heard(in.connection, until)
		return nil
	})
}
