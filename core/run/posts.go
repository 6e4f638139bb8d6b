package run

import (
	"cmp"
	"fmt"

	"deputy/core/chat"
	"deputy/core/tool"
	"deputy/storage"
)

// postElsewhere puts a call's posts in the outbox. They keep the run's origin, for when someone there quotes them.
func (t *turn) postElsewhere(tx *storage.Tx, posts []tool.Post) error {
	for _, post := range posts {
		channel, err := tx.ChannelAt(chat.Address(post.Channel))
		if channel == nil {
			return cmp.Or(err, fmt.Errorf("post to %s: %w", post.Channel, storage.ErrNotFound))
		}
		tx.NoteShown(channel.ID, t.Origin)
		tx.Send(storage.Target{Address: channel.Address}, post.Text)
	}
	return nil
}
