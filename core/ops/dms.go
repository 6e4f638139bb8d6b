package ops

import (
	"context"
	"errors"
	"time"

	"deputy/core/host"
	"deputy/core/say"
	"deputy/storage"
)

const dmLimit = 10 * time.Second

// OpenDMs returns one DM for each wanted person who can be reached, with their language.
func OpenDMs(ctx context.Context, setup *host.Setup, people []storage.Person, wanted func(storage.Person) bool) (_ map[storage.Target]say.Lang, failed error) {
	dms, reached := map[storage.Target]say.Lang{}, map[storage.PersonID]bool{}
	for _, p := range people {
		platform, user := p.Account.Split()
		connection, ok := setup.Reach(platform, "")
		if !ok || reached[p.ID] || !wanted(p) {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, dmLimit)
		channel, err := setup.Connections[connection].OpenDM(limited, user)
		cancel()
		if failed = errors.Join(failed, err); err == nil {
			reached[p.ID], dms[storage.Target{Address: connection.Address(channel), Direct: true}] = true, host.Language(&p, nil, "")
		}
	}
	return dms, failed
}
